"""Two threads against one, in wall-clock time. Their outputs must be byte-identical."""

import operator
import os
import time
from collections.abc import Iterator

from ..native import run_command
from ..recordings import (
    RATE,
    create_ecg_file,
    get_temporary_path,
    list_mitdb_records,
    load_first_leads,
    save_bumps,
)
from ..timing import Implementation, Row, Unavailable, compare_throughput

LONG_SAMPLE_COUNT, STEPS = 50_000_000, 2000


def compare_thread_counts(
    workload: str, job: list[object], amount: int, unit: str, rounds: int = 9
) -> Row:
    two = Implementation("2 threads", lambda: run_command(*job, "--threads", 2))
    one = Implementation("1 thread", lambda: run_command(*job, "--threads", 1))
    workload = f"On 2 threads: {workload}"
    return compare_throughput(
        workload,
        two,
        [one],
        amount,
        unit,
        1.6,
        results_match=operator.eq,
        rounds=rounds,
        clock=time.monotonic,
    )


def run() -> Iterator[Row]:
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("2 cores are required, but only 1 is available")
    for channel_count in (1, 16, 256):
        model, length = get_temporary_path(f"bumps{channel_count}.yaml"), 2**25 // channel_count
        options = "--tolerance", 10, "--effort", 0.005, "-o", model
        run_command("train", save_bumps("short", 5000, channel_count), *options)
        job = ["detect", model, save_bumps("long", length, channel_count)]
        yield compare_thread_counts(
            f"a stream of {channel_count} channels", job, length, "frames", 7
        )
    yield compare_thread_counts(
        "`detect ecg`",
        ["detect", "ecg", create_ecg_file(LONG_SAMPLE_COUNT), "--rate", RATE],
        LONG_SAMPLE_COUNT,
        "samples",
    )
    yield compare_thread_counts(
        f"{len(list_mitdb_records())} files",
        ["detect", "ecg", *list_mitdb_records()],
        len(load_first_leads()),
        "samples",
    )
    train = ["train", *list_mitdb_records()[:4], "--channels", 0, "--tolerance", "50ms", "-o", "-"]
    yield compare_thread_counts(
        "a full training run", [*train, "--set", f"learn.steps={STEPS}"], STEPS, "steps", 3
    )
