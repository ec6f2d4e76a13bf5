"""The `ecg` model, retrained without the test splits, and its peers, in each test condition."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..calibration import MIN_SCORE, compute_calibration_gap, mark_hits
from ..datasets import format_header, format_row, read_events
from ..ecg.conditions import TOLERANCE, Condition, evaluate_detector, generate_conditions
from ..ecg.corpus import Corpus
from ..ecg.model import train_ecg_model
from ..ecg.peers import PEERS
from ..recordings import get_temporary_path, save_signal


def detect_events(
    model: Path, signal: np.ndarray, rate: int, *options: object
) -> dict[str, np.ndarray]:
    return read_events(model, save_signal("lead", signal), "--rate", rate, *options)


def measure_calibration_gap(model: Path, conditions: list[Condition]) -> float:
    pairs: list[tuple[float, bool]] = []
    for lead in (lead for condition in conditions for lead in condition.leads):
        events = detect_events(model, lead.signal, lead.rate, "--set", f"level={MIN_SCORE}")
        is_hit = mark_hits(events, lead.beats, round(TOLERANCE * lead.rate))
        is_labelled = list(map(lead.is_labelled, events["sample"]))
        pairs += zip(events["score"][is_labelled], is_hit[is_labelled], strict=True)
    return compute_calibration_gap(pairs)


def evaluate_model(model: Path) -> Iterator[str]:
    conditions = list(generate_conditions(Corpus.select_splits("test")))
    detectors = {
        "avrflow": lambda signal, rate: detect_events(model, signal, rate)["time_s"] * rate,
        **PEERS,
    }
    yield format_header("Condition", "Beats", "Measure", *detectors)
    for condition in conditions:
        beat_count = sum(len(lead.beats) for lead in condition.leads)
        results = [evaluate_detector(condition, detector) for detector in detectors.values()]
        for measure, *values in zip(condition.measures, *results, strict=True):
            cells = (f"{value:.0f}" if condition.is_summed else f"{value:.1f}" for value in values)
            yield format_row(condition.title, beat_count, measure, *cells)
    with_errors = [condition for condition in conditions if "Errors" in condition.measures]
    yield f"\nCalibration gap: {measure_calibration_gap(model, with_errors):.2f}"


def run() -> Iterator[str]:
    model = get_temporary_path("held_out.yaml")
    train_ecg_model(Corpus.select_splits("train", "extra"), model)
    yield from evaluate_model(model)
