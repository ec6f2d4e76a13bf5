"""`detect ecg` on edge-case signals, against a clean one of the same length."""

import functools
from collections.abc import Iterator

import numpy as np

from .. import native
from ..models import Floats
from ..recordings import create_ecg_file, load_ecg, run_detect, save_signal
from ..timing import Implementation, Row, format_rate, measure_medians

SAMPLES = 2**23


def generate_edge_cases(clean: Floats) -> Iterator[tuple[str, Floats]]:
    indices = np.arange(SAMPLES)
    yield "A flat line", np.full_like(clean, 0.25)
    yield "A signal that drops to 0", np.where(indices < 3600, clean, 0)
    yield "Denormals", clean * np.float32(1e-39)
    yield "White noise", np.random.default_rng(0).standard_normal(SAMPLES, np.float32)
    yield "A gap of 1 s in every 10 s", np.where(indices % 3600 < 360, np.nan, clean)
    beat = native.parse_event_samples(run_detect(create_ecg_file(3600)))[3]
    yield "Dense beats, 216 per minute", np.resize(clean[beat - 40 : beat + 60], SAMPLES)


def run() -> Iterator[Row]:
    clean = Implementation("A clean ECG", functools.partial(run_detect, create_ecg_file(SAMPLES)))
    for name, signal in generate_edge_cases(load_ecg(SAMPLES)):
        implementation = Implementation(
            name, functools.partial(run_detect, save_signal("awkward", signal))
        )
        ours, baseline = (
            SAMPLES / seconds for seconds in measure_medians([implementation, clean], 7)
        )
        yield Row(
            name,
            format_rate(ours, "samples"),
            format_rate(baseline, "samples"),
            ours / baseline,
            0.8,
            clean.name,
        )
