"""CPU time for a directory of day-long ECG recordings, extrapolated to 10,000 recordings."""

import shutil
from collections.abc import Iterator

import numpy as np

from .. import native
from ..recordings import RATE, get_temporary_path, load_ecg
from ..timing import Implementation, Row, measure_medians

DAY_COUNT = 4


def run() -> Iterator[Row]:
    directory, output_directory = get_temporary_path("archive"), get_temporary_path("found")
    directory.mkdir()
    lead = np.rint(200 * load_ecg(24 * 3600 * RATE)).astype("<i2")
    for day in range(DAY_COUNT):
        np.stack([np.roll(lead, day), lead], axis=1).tofile(directory / f"day{day}.dat")
        signals = f"day{day}.dat 16 200/mV 16 0 0 0 0 II\nday{day}.dat 16 200/mV 16 0 0 0 0 V5\n"
        (directory / f"day{day}.hea").write_text(f"day{day} 2 {RATE} {len(lead)}\n{signals}")

    def resume_detection() -> None:
        native.run_command("detect", "ecg", directory, "-o", f"{output_directory}/")

    def detect_from_scratch() -> None:
        shutil.rmtree(output_directory, ignore_errors=True)
        resume_detection()

    implementations = [
        Implementation("detected", detect_from_scratch),
        Implementation("checked on resuming", resume_detection),
    ]
    for implementation, seconds in zip(
        implementations, measure_medians(implementations, 3), strict=True
    ):
        workload = f"10,000 day-long two-lead ECG records {implementation.name}, "
        workload += f"extrapolated from {DAY_COUNT}"
        yield Row(workload, f"{seconds / DAY_COUNT * 10_000 / 3600:.2f} core-hours")
