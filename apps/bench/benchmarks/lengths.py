"""`detect ecg` start-up time, and the scaling of time and memory with recording length."""

import functools
import subprocess
import time
from collections.abc import Iterator

from .. import native
from ..recordings import RATE, create_ecg_file, run_detect
from ..timing import Implementation, Limit, measure_medians

LONG_SAMPLE_COUNT = 50_000_000


def measure_peak_megabytes(*arguments: object) -> float:
    """Uses GNU time, since a direct child would inherit this process's peak RSS."""
    job = map(str, [native.COMMAND, *arguments])
    completed = subprocess.run(["time", "-f", "%M", *job], check=True, capture_output=True)
    return int(completed.stderr.split()[-1]) * 1024 / 1e6


def run() -> Iterator[Limit]:
    short = Implementation(
        "avrflow", functools.partial(run_detect, create_ecg_file(10 * RATE), threads=0)
    )
    idle = Implementation("`true`", lambda: subprocess.run(["true"], capture_output=True))
    ours, baseline = measure_medians([short, idle], 51, time.monotonic)
    yield Limit(
        "A 10-second recording, start to exit", 1e3 * ours, 10, "ms", idle.name, 1e3 * baseline
    )

    sizes = LONG_SAMPLE_COUNT // 10, LONG_SAMPLE_COUNT
    short_seconds, long_seconds = measure_medians(
        [Implementation("", functools.partial(run_detect, create_ecg_file(n))) for n in sizes], 5
    )
    yield Limit("Ten times the length: time", long_seconds / short_seconds, 11, "times")
    short_megabytes, long_megabytes = (
        measure_peak_megabytes("detect", "ecg", create_ecg_file(n), "--rate", RATE) for n in sizes
    )
    yield Limit(
        "Ten times the length: memory",
        long_megabytes,
        64,
        "MB",
        "A tenth of the length",
        short_megabytes,
    )
