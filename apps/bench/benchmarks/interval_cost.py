"""Detection and scoring of intervals, against a model of points with the same layers."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml

from ..datasets import INTERVALS, Dataset
from ..native import run_command
from ..recordings import save_signal
from ..timing import Implementation, Limit, measure_medians
from ..trained import train_default_model

QUICK_OPTIONS = "--classes", "--effort", 0.15, "--set", "candidate={}"


def train_models(data: Dataset) -> list[Path]:
    """Returns a model of intervals, and one of their starts."""
    intervals = train_default_model(data, 1, "--intervals", *QUICK_OPTIONS).path
    layers = json.dumps(yaml.safe_load(intervals.read_text())["nodes"]["network"]["layers"])
    points = train_default_model(data, 1, *QUICK_OPTIONS, "--set", f"learn.network.layers={layers}")
    return [intervals, points.path]


def run() -> Iterator[Limit]:
    for data in INTERVALS[:2]:
        models = train_models(data)
        samples = np.concatenate([np.load(path) for path in data.list_records("test")])
        for count in (5_000, 5_000_000):
            signal = save_signal("intervals", np.resize(samples, (count, *samples.shape[1:])))
            options = signal, "--rate", data.rate, "--threads", 1
            labels = run_command("detect", models[0], *options)
            signal.with_suffix(".events.csv").write_bytes(labels)
            for command in ("detect", "score"):
                runs = [functools.partial(run_command, command, path, *options) for path in models]
                ours, baseline = measure_medians([Implementation("", run) for run in runs], 5)
                title = f"{data.title}, {count:,} samples: `{command}`, intervals against points"
                yield Limit(title, ours / baseline, 1.5, "times", "points", 1)
