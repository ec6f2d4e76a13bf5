"""Every loss on the same networks and data: the counted risk per label on the test split."""

import functools
import json
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..datasets import (
    BIRDSONG,
    ION,
    SEEDS,
    SEISMIC,
    STEPS,
    Dataset,
    format_header,
    format_row,
    map_in_parallel,
    run_avrflow,
    run_score,
)
from ..trained import train_default_model

DATASETS = (STEPS, SEISMIC, ION, BIRDSONG)
LOSSES = (
    "log_single",
    "log_product",
    "sum",
    "product",
    "box,exact",
    "sqe",
    "box",
    "gaussian",
    "shift_tolerant",
)
CASES = {"Clean labels": "miss=1", "Jittered labels": "miss=1", "A miss costs 5": "miss=5"}


def measure_risk(
    directory: Path, data: Dataset, recording_arguments: list[list[object]], options: list[object]
) -> str:
    model = Path(tempfile.mkdtemp(dir=directory)) / "model.yaml"
    costs = options[options.index("--cost") :][:2]
    risks = []
    for seed, recordings in zip(SEEDS, recording_arguments, strict=True):
        settings = "--tolerance", data.tolerance, "--effort", 0.15, "--threads", 1, "--seed", seed
        run_avrflow("train", *recordings, *settings, *options, "--force", "-o", model)
        risks.append(run_score(model, *data.get_arguments("test"), *costs, "--threads", 1)["avr"])
    return f"{statistics.mean(risks):.3f} ± {statistics.stdev(risks):.3f}"


def run() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        # Reuse the default training's candidate, so that only the loss differs.
        candidates = {
            data: "candidate=" + json.dumps(train_default_model(data, seed=1).summary["candidate"])
            for data in DATASETS
        }
        for case, cost in CASES.items():
            columns = []
            for data in DATASETS:
                recording_arguments = [
                    data.create_jittered_arguments(directory, seed)
                    if "Jitter" in case
                    else data.get_arguments("train")
                    for seed in SEEDS
                ]
                option_sets = [
                    ["--loss", loss, "--cost", cost, "--set", candidates[data]] for loss in LOSSES
                ]
                columns.append(
                    map_in_parallel(
                        functools.partial(measure_risk, directory, data, recording_arguments),
                        option_sets,
                    )
                )
            yield format_header(case, *(data.title for data in DATASETS))
            for loss, *cells in zip(LOSSES, *columns, strict=True):
                yield format_row(f"`{loss}`", *cells)
            yield ""
