"""Default models on noise without events, and after a much larger signal."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..datasets import RECORDED, SEEDS, Dataset, format_header, format_row, read_events
from ..recordings import load_recording, save_signal
from ..trained import train_default_model

MAX_RECORD_COUNT = 40
MAX_TOLERANCE_COUNT = 6000  # The length used of each recording, in tolerances.
MIN_HIT_COUNT = 20
LARGE_GAIN = 30
RECOVERY_SECONDS = 2


@dataclass(frozen=True)
class Example:
    signal: np.ndarray
    labels: np.ndarray


def load_examples(data: Dataset) -> Iterator[Example]:
    length = MAX_TOLERANCE_COUNT * max(data.tolerance, 10)
    for record in data.list_records("test")[:MAX_RECORD_COUNT]:
        labels = data.read_label_samples(record)
        signal = load_recording(record, *data.get_signal_options())
        yield Example(signal[:length], labels[labels < length])


def detect_events(data: Dataset, models: list[Path], signal: np.ndarray) -> list[np.ndarray]:
    path = save_signal("robustness", signal.astype(np.float32))
    return [read_events(model, path, "--rate", data.rate)["sample"] for model in models]


def generate_noise(like: np.ndarray, exponent: float, random: np.random.Generator) -> np.ndarray:
    """Zero-mean noise with the shape and the deviations of `like`, and power f^-`exponent`."""
    spectrum = np.fft.rfft(random.normal(size=like.shape), axis=0)
    spectrum *= np.r_[0, np.arange(1, len(spectrum)) ** (-exponent / 2)][:, None]
    noise = np.fft.irfft(spectrum, len(like), axis=0)
    return noise / noise.std(0) * np.nanstd(like, 0)


def count_noise_events(
    data: Dataset, models: list[Path], example: Example, random: np.random.Generator
) -> list[int]:
    """The events in the signal, in white noise, in pink noise, and in noise after the signal."""
    x = example.signal
    white, pink = (generate_noise(x, exponent, random) for exponent in (0, 1))
    offset = np.nanmedian(x, 0)
    detections = [
        np.concatenate(detect_events(data, models, signal))
        for signal in (x, offset + white, offset + pink, np.r_[x, offset + white / 20])
    ]
    detections[-1] = detections[-1][detections[-1] > len(x) + 4 * data.tolerance]
    return [len(events) for events in detections]


def count_hits(data: Dataset, models: list[Path], signal: np.ndarray, labels: np.ndarray) -> int:
    return sum(
        bool(np.any(np.abs(events - label) <= data.get_scoring_tolerance()))
        for events in detect_events(data, models, signal)
        for label in labels
    )


def get_pause_length(data: Dataset) -> int:
    return max(round(RECOVERY_SECONDS * data.rate), 4 * data.tolerance)


def count_hits_after_recording(data: Dataset, models: list[Path], example: Example) -> list[int]:
    """Returns the hits from 2 s on, without and with an amplified copy of the recording before."""
    x, labels = example.signal, example.labels[example.labels >= get_pause_length(data)]
    offset = np.nanmedian(x, 0)
    y = np.r_[offset + LARGE_GAIN * (x - offset), x]
    return [count_hits(data, models, x, labels), count_hits(data, models, y, labels + len(x))]


def count_hits_after_burst(data: Dataset, models: list[Path], example: Example) -> list[int]:
    """Adds an amplified copy of the first event before some labels. Returns the hits among those
    labels without it and with it."""
    tolerance, x, pause = data.tolerance, example.signal, get_pause_length(data)
    start = max(0, example.labels[0] - 10 * tolerance)
    large = np.nan_to_num(x[start : start + 50 * tolerance] - np.nanmedian(x, 0))
    large = LARGE_GAIN * (large - np.linspace(large[0], large[-1], len(large)))
    y = x.copy()
    targets: list[int] = []
    for label in example.labels[example.labels > len(large) + pause]:
        if not targets or label > targets[-1] + 4 * (len(large) + pause):
            y[label - pause - len(large) : label - pause] += large
            targets.append(label)
    return [count_hits(data, models, signal, np.array(targets)) for signal in (x, y)]


def format_recall(usual_count: float, hit_count: float) -> str:
    return f"{hit_count / usual_count:.0%}" if usual_count >= MIN_HIT_COUNT else "Too few"


def run() -> Iterator[str]:
    yield format_header(
        "Set", "White noise", "Pink noise", "Noise after the signal", "From 2 s on", "At 2 s"
    )
    for data in RECORDED:
        models = [train_default_model(data, seed).path for seed in SEEDS]
        random = np.random.default_rng(1)
        event_counts, hit_counts = np.zeros(4), np.zeros((2, 2))
        for example in load_examples(data):
            event_counts += count_noise_events(data, models, example, random)
            if len(example.labels):
                hit_counts[0] += count_hits_after_recording(data, models, example)
                hit_counts[1] += count_hits_after_burst(data, models, example)
        yield format_row(
            data.title,
            *(f"{count / event_counts[0]:.1%}" for count in event_counts[1:]),
            *(format_recall(*counts) for counts in hit_counts),
        )
