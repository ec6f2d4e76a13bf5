"""`detect ecg` on a pipe that delivers one line of text per millisecond."""

import os
import select
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from .. import native
from ..recordings import RATE, load_ecg
from ..timing import Limit

SAMPLES, PERIOD = 30_000, 0.001
DETECT = [str(native.COMMAND), "detect", "ecg", "-", "--rate", str(RATE)]


class PipedProcess:
    """A subprocess whose input is written one line at a time."""

    def __init__(self, command: Sequence[str]) -> None:
        (child_input, self.input), (self.output, child_output) = os.pipe(), os.pipe()
        self.process = subprocess.Popen(command, stdin=child_input, stdout=child_output)
        os.close(child_input)
        os.close(child_output)
        self.wait_until_idle()

    def wait_until_idle(self) -> None:
        """Returns once the process is blocked on input or has exited."""
        while Path(f"/proc/{self.process.pid}/stat").read_text().split()[2] not in "SZ":
            os.sched_yield()

    def read_output_times(self, deadline: float) -> Iterator[float]:
        """Yields the arrival time of each data line, up to the monotonic time `deadline`."""
        while select.select([self.output], [], [], max(0, deadline - time.monotonic()))[0]:
            text, now = os.read(self.output, 1 << 16), time.monotonic()
            if not text:
                raise RuntimeError("the process ended early")
            yield from (now for line in text.splitlines() if not line[:1].isalpha())

    def close_and_wait(self) -> float:
        """Returns the CPU seconds of the process."""
        os.close(self.input)
        usage = os.wait4(self.process.pid, 0)[2]
        os.close(self.output)
        return usage.ru_utime + usage.ru_stime


def find_trigger_samples(lines: Sequence[bytes]) -> list[int]:
    """Returns the index of the sample that triggers each event, by writing only while idle."""
    pipe = PipedProcess(DETECT)
    trigger_samples = []
    for sample, line in enumerate(lines):
        os.write(pipe.input, line)
        pipe.wait_until_idle()
        trigger_samples += [sample for _ in pipe.read_output_times(0)]
    pipe.close_and_wait()
    return trigger_samples


def measure_latency(
    command: Sequence[str], lines: Sequence[bytes], trigger_samples: Sequence[int]
) -> tuple[np.ndarray, float]:
    """Returns the microseconds from each trigger sample to its output, and the CPU utilisation."""
    pipe = PipedProcess(command)
    start, sent, received = time.monotonic(), [], []
    for count, line in enumerate(lines, 1):
        sent.append(time.monotonic())
        os.write(pipe.input, line)
        received += list(pipe.read_output_times(start + count * PERIOD))
    seconds = time.monotonic() - start
    received += list(pipe.read_output_times(time.monotonic() + 0.1))
    utilisation = pipe.close_and_wait() / seconds
    return 1e6 * (np.array(received) - np.array(sent)[list(trigger_samples)]), utilisation


def run() -> Iterator[Limit]:
    lines = [b"%.3f\n" % x for x in load_ecg(SAMPLES)]
    trigger_samples = find_trigger_samples(lines)
    ours, our_utilisation = measure_latency(DETECT, lines, trigger_samples)
    baseline, baseline_utilisation = measure_latency(["cat"], lines[:3000], range(3000))
    workload = "A live pipe at 1 kHz"
    for name, percentile, upper_bound in (("median", 50, 100), ("99th percentile", 99, 1000)):
        delay, baseline_delay = (
            float(np.percentile(delays, percentile)) for delays in (ours, baseline)
        )
        yield Limit(
            f"{workload}: {name} delay of {len(ours)} events",
            delay,
            upper_bound,
            "µs",
            "`cat`",
            baseline_delay,
        )
    yield Limit(
        f"{workload}: CPU utilisation",
        100 * our_utilisation,
        5,
        "%",
        "`cat`",
        100 * baseline_utilisation,
    )
