"""Default training on each set's training split, scored on its test split."""

from collections.abc import Iterator
from statistics import mean

from ..calibration import MIN_SCORE, compute_calibration_gap, mark_hits
from ..datasets import (
    GENERATED,
    ION,
    RECORDED,
    SEEDS,
    SEISMIC,
    STEPS,
    Dataset,
    format_header,
    format_row,
    read_events,
)
from ..trained import F1_TITLES, TrainedModel, format_f1_cells, train_default_model


def measure_calibration_gap(data: Dataset, models: list[TrainedModel]) -> float:
    options = *data.get_signal_options(), "--set", f"level={MIN_SCORE}"
    pairs: list[tuple[float, bool]] = []
    for record in data.list_records("test"):
        labels = data.read_label_samples(record)
        for model in models:
            events = read_events(model.path, record, *options)
            pairs += zip(events["score"], mark_hits(events, labels, data.tolerance), strict=True)
    return compute_calibration_gap(pairs)


def evaluate_default_training() -> Iterator[str]:
    yield format_header("Set", *F1_TITLES, "Calibration gap", "Longest training", "Memory")
    for data in RECORDED + GENERATED:
        models = [train_default_model(data, seed) for seed in SEEDS]
        scores = [data.score_test_split(model.path) for model in models]
        yield format_row(
            data.title,
            *format_f1_cells(models, scores),
            f"{measure_calibration_gap(data, models):.2f}",
            f"{max(model.seconds for model in models):.0f} s",
            f"{max(model.peak_megabytes for model in models):.0f} MB",
        )


def evaluate_high_miss_cost() -> Iterator[str]:
    """Compares the thresholds that equal costs and `miss=5` give, both scored with `miss=5`."""
    yield format_header("Set", "Misses, 1/2", "Misses, 1/6", "Risk, 1/2", "Risk, 1/6")
    for data in (STEPS, SEISMIC, ION):
        models = [train_default_model(data, seed).path for seed in SEEDS]
        scores_by_threshold = [
            [data.score_test_split(m, "--cost", "miss=5", "--set", f"level={x}") for m in models]
            for x in (1 / 2, 1 / 6)
        ]
        cells = [
            f"{mean(result[key] for result in scores):{style}}"
            for key, style in (("misses", ".1f"), ("avr", ".3f"))
            for scores in scores_by_threshold
        ]
        yield format_row(data.title, *cells)


def run() -> Iterator[str]:
    yield from evaluate_default_training()
    yield ""
    yield from evaluate_high_miss_cost()
