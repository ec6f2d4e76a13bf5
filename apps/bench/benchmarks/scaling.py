"""`train` and `report` with many channels, many files and a wide tolerance."""

import functools
import os
from collections.abc import Iterator

from ..native import run_command
from ..recordings import get_temporary_path, list_mitdb_records, save_bumps
from ..timing import Implementation, Limit, measure_medians
from ..trained import train_cached_model
from .lengths import measure_peak_megabytes

FILE_COUNT = 10_000


def measure_channels() -> Iterator[Limit]:
    few, some, many = (
        train_cached_model(save_bumps(f"channels{count}", 60_000, count), "--tolerance", 5)
        for count in (8, 64, 384)
    )
    yield Limit("Training, 64 over 8 channels", some.seconds / few.seconds, 64 / 8, "times")
    yield Limit("Training, 384 over 64 channels", many.seconds / some.seconds, 384 / 64, "times")
    yield Limit("Training on 384 channels", many.peak_megabytes, 1000, "MB")


def measure_files() -> Iterator[Limit]:
    directory = get_temporary_path("files")
    directory.mkdir()
    for seed in range(FILE_COUNT):
        save_bumps(f"files/{seed}", 1000, seed=seed)
    model = train_cached_model(directory, "--tolerance", 5)
    yield Limit(f"`train` on {FILE_COUNT} files", model.peak_megabytes, 400, "MB")
    megabytes = measure_peak_megabytes("report", model.path, directory, "-o", os.devnull)
    yield Limit(f"`report` on {FILE_COUNT} files", megabytes, 400, "MB")


def measure_tolerance() -> Limit:
    job = "report", "ecg", *list_mitdb_records(), "-o", os.devnull, "--tolerance"
    narrow, wide = measure_medians(
        [Implementation("", functools.partial(run_command, *job, t)) for t in ("150ms", "600s")], 3
    )
    return Limit("`report`, a tolerance of 600 s over 150 ms", wide / narrow, 1.5, "times")


def run() -> Iterator[Limit]:
    yield from measure_channels()
    yield from measure_files()
    yield measure_tolerance()
