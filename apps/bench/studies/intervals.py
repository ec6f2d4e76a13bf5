"""Default training of intervals on each set's training split, scored on its test split."""

from collections.abc import Iterator
from statistics import mean

from ..datasets import INTERVALS, SEEDS, format_header, format_row
from ..trained import F1_TITLES, format_f1_cells, train_default_model


def run() -> Iterator[str]:
    yield format_header(
        "Set",
        *F1_TITLES,
        "Time F1",
        "Start error",
        "End error",
        "Longest training",
    )
    for data in INTERVALS:
        models = [train_default_model(data, seed, "--intervals", "--classes") for seed in SEEDS]
        scores = [data.score_test_split(model.path) for model in models]
        yield format_row(
            data.title,
            *format_f1_cells(models, scores),
            f"{mean(score['time_f1'] for score in scores):.3f}",
            *(
                f"{mean(score[key] for score in scores) / data.rate:.3g} s"
                for key in ("start_error", "end_error")
            ),
            f"{max(model.seconds for model in models):.0f} s",
        )
