"""Default training on ECG, cross-validated over the patients of MIT-BIH's DS1, and its peers."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np

from ..datasets import ECG, SEEDS, format_header, format_row, list_records, run_score
from ..ecg.conditions import Detector
from ..ecg.peers import PEERS
from ..recordings import RATE, get_temporary_path, load_recording
from ..trained import train_cached_model

FOLD_COUNT = 3
TOLERANCE = "150ms"


def count_model_errors(records: list[Path], *options: object) -> list[int]:
    """Returns the errors in each record, of a model trained on the other folds."""
    errors = [0] * len(records)
    for fold in range(FOLD_COUNT):
        training = [record for i, record in enumerate(records) if i % FOLD_COUNT != fold]
        reading_options = ECG.get_reading_options()
        model = train_cached_model(*training, *reading_options, "--tolerance", "50ms", *options)
        errors[fold::FOLD_COUNT] = [
            run_score(model.path, record, *reading_options, "--tolerance", TOLERANCE)["errors"]
            for record in records[fold::FOLD_COUNT]
        ]
    return errors


def count_peer_errors(detect_beats: Detector, record: Path) -> int:
    """Scores against the annotation file, so that flutter is excluded as it is for a model."""
    path = get_temporary_path("found.csv")
    detections = detect_beats(load_recording(record)[:, 0].astype(float), RATE)
    np.savetxt(path, detections, "%d", header="sample", comments="")
    files = "--found", path, "--labels", record.with_suffix(".atr")
    return run_score(*files, "--rate", RATE, "--tolerance", TOLERANCE)["errors"]


def format_errors(name: str, records: list[Path], errors_by_seed: list[list[int]]) -> str:
    record_errors = [mean(errors) for errors in zip(*errors_by_seed, strict=True)]
    worst = sorted(zip(record_errors, records, strict=True), reverse=True)[:3]
    return format_row(
        name,
        f"{sum(record_errors):.0f}",
        ", ".join(str(sum(errors)) for errors in errors_by_seed),
        ", ".join(f"{record.stem}: {errors:.0f}" for errors, record in worst),
    )


def run() -> Iterator[str]:
    records = list_records(ECG.directory, "train", "test")
    yield format_header("Detector", "Errors", "By seed", "Records with most errors")
    for name, options in {"Default": (), "`--look-ahead 200ms`": ("--look-ahead", "200ms")}.items():
        errors = [count_model_errors(records, "--seed", seed, *options) for seed in SEEDS]
        yield format_errors(name, records, errors)
    for name, detect_beats in PEERS.items():
        errors = [[count_peer_errors(detect_beats, record) for record in records]]
        yield format_errors(name, records, errors)
