"""Models from default training. They are cached for each build, since several studies use them."""

import hashlib
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from .datasets import CACHE, Dataset
from .native import COMMAND


@dataclass(frozen=True)
class TrainedModel:
    path: Path
    summary: dict[str, Any]  # What `train --json` prints.
    seconds: float
    peak_megabytes: float


def train_cached_model(*arguments: object) -> TrainedModel:
    """Runs `avrflow train` with `arguments`, unless this build has done so before."""
    key = hashlib.sha256(COMMAND.read_bytes() + repr(arguments).encode()).hexdigest()[:16]
    model, summary, usage = (CACHE / f"{key}.{suffix}" for suffix in ("yaml", "json", "usage"))
    if not summary.exists():
        CACHE.mkdir(exist_ok=True)
        command = ["time", "-f", "%e %M", "-o", usage, COMMAND, "train", *arguments]
        command += ["--json", "--force", "-o", model]
        summary.write_bytes(
            subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout
        )
    seconds, kilobytes = map(float, usage.read_text().split())
    return TrainedModel(model, json.loads(summary.read_text()), seconds, kilobytes / 1024)


def train_default_model(data: Dataset, seed: int, *options: object) -> TrainedModel:
    options += "--tolerance", data.tolerance, "--seed", seed
    return train_cached_model(*data.get_arguments("train"), *options)


F1_TITLES = "Mean F1", "F1 by seed", "`expect`"


def format_f1_cells(models: list[TrainedModel], scores: list[dict[str, Any]]) -> list[str]:
    """The cells under F1_TITLES. `scores` has each model's score on the test split."""
    return [
        f"{mean(score['f1'] for score in scores):.3f}",
        ", ".join(f"{score['f1']:.3f}" for score in scores),
        f"{mean(model.summary['validation']['f1'] for model in models):.3f}",
    ]
