"""The whole `avrflow detect` process on ECG, against peers that have the signal in memory."""

import functools
from collections.abc import Iterator

import numpy as np
import sleepecg
from scipy.signal import resample_poly

from .. import native
from ..arrays import create_segmented_run, have_matching_beats
from ..datasets import ECG
from ..exported import create_exported_variants
from ..models import Floats
from ..recordings import RATE, get_temporary_path, load_ecg, load_recording, save_signal
from ..timing import Implementation, Row, compare_throughput, select_fastest
from ..trained import train_default_model

SECONDS = 8 * 3600


@functools.cache
def load_signal(rate: int) -> Floats:
    return resample_poly(load_ecg(SECONDS * RATE), rate, RATE).astype(np.float32)


def create_detection(model: object, rate: int, *options: object) -> Implementation:
    job = "detect", model, save_signal(f"ecg_{rate}", load_signal(rate)), "--rate", rate, *options
    return Implementation(
        "avrflow", lambda: native.run_command(*job, "--threads", 1), native.parse_event_samples
    )


def compare_with_sleepecg(title: str, model: object, rate: int, target: float) -> Row:
    """sleepecg is faster on segments that fit the cache, so it gets its best length."""
    signal, detect = (
        load_signal(rate).astype(np.float64),
        functools.partial(sleepecg.detect_heartbeats, fs=rate),
    )
    variants = [
        create_segmented_run(
            f"sleepecg on {seconds} s at a time", detect, signal.reshape(-1, seconds * rate)
        )
        for seconds in (300, 1800, SECONDS)
    ]
    return compare_throughput(
        f"{title} at {rate} Hz",
        create_detection(model, rate),
        select_fastest(variants, 1),
        len(signal),
        "samples",
        target,
        results_match=functools.partial(have_matching_beats, rate=rate),
    )


def have_similar_scores(ours: Floats, theirs: Floats) -> bool:
    """A peer may use bfloat16."""
    return ours.shape == theirs.shape and np.nanmean(np.abs(ours - theirs) > 0.1) < 1e-3


def compare_with_exported(title: str, model: object, target: float) -> Row:
    def compute_stream(name: str) -> Floats:
        path = get_temporary_path("stream.npy")
        create_detection(model, RATE, "--give", name, "-o", path).run()
        return load_recording(path).T

    scores = compute_stream("scores")
    return compare_throughput(
        f"{title}, against its network alone",
        Implementation("avrflow", create_detection(model, RATE).run, lambda _: scores),
        select_fastest(create_exported_variants(model, compute_stream("features")[None]), 2),
        SECONDS * RATE,
        "samples",
        target,
        results_match=have_similar_scores,
    )


def run() -> Iterator[Row]:
    has_avx512 = native.has_avx512()
    for rate, targets in ((360, (4, 7)), (250, (3, 5)), (130, (2, 3))):
        yield compare_with_sleepecg("`detect ecg`", "ecg", rate, targets[has_avx512])
    yield compare_with_exported("`detect ecg`", "ecg", (2, 1.5)[has_avx512])
    title, model = "`detect` with a default model", train_default_model(ECG, 1).path
    yield compare_with_sleepecg(title, model, RATE, (2.5, 4)[has_avx512])
    yield compare_with_exported(title, model, (2, 1.5)[has_avx512])
