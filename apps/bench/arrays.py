"""The benchmarks shared by the array interfaces of Python and the C++ library."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import sleepecg

from .models import Floats
from .recordings import RATE, load_ecg
from .timing import Implementation, Limit, Row, compare_throughput, measure_medians

BLOCK = 32

#: Maps a signal to its beats' sample indices, on one thread.
Detect = Callable[[Floats], np.ndarray]


def have_matching_beats(ours: np.ndarray, theirs: np.ndarray, rate: int = RATE) -> bool:
    """The detectors differ, so 97% of each one's beats must be within 150 ms of the other's."""

    def compute_matched_fraction(beats: np.ndarray, reference: np.ndarray) -> float:
        first, last = (np.searchsorted(reference, beats + sign * 0.15 * rate) for sign in (-1, 1))
        return float(np.mean(last > first))

    return (
        min(compute_matched_fraction(ours, theirs), compute_matched_fraction(theirs, ours)) > 0.97
    )


def create_segmented_run(name: str, detect: Detect, segments: np.ndarray) -> Implementation:
    starts = segments.shape[1] * np.arange(len(segments))
    return Implementation(
        name,
        lambda: [detect(segment) for segment in segments],
        lambda detections: np.concatenate([a + b for a, b in zip(starts, detections, strict=True)]),
    )


def benchmark_interface(interface: str, detect: Detect, stream: Detect) -> Iterator[Row | Limit]:
    """`stream` pushes a block at a time."""
    signal = load_ecg(30 * 60 * RATE)
    peer = functools.partial(sleepecg.detect_heartbeats, fs=RATE)
    for length, seconds, target in (("30 minutes", 1800, 3), ("10 seconds", 10, 2)):
        segments = signal.reshape(-1, seconds * RATE)
        ours = create_segmented_run("avrflow", detect, segments)
        theirs = create_segmented_run("sleepecg", peer, segments.astype(np.float64))
        workload = f"{interface}: `detect` on {length} of ECG"
        yield compare_throughput(
            workload,
            ours,
            [theirs],
            len(signal),
            "samples",
            target,
            results_match=have_matching_beats,
        )

    if not np.array_equal(stream(signal), detect(signal)):
        raise RuntimeError(f"{interface}: the stream and detect give different beats")
    (elapsed,) = measure_medians([Implementation("avrflow", lambda: stream(signal))], 5)
    yield Limit(
        f"{interface}: `push` of {BLOCK} samples", 1e6 * elapsed * BLOCK / len(signal), 20, "µs"
    )
