"""The real labelled recordings, and command wrappers for the accuracy studies."""

import csv
import json
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .native import BUILD, run_command
from .timing import Unavailable

DATA = Path(os.environ.get("AVRFLOW_DATA", "")).resolve()
CACHE = BUILD / "studies"

T = TypeVar("T")


def run_avrflow(*arguments: object) -> str:
    return run_command(*arguments).decode()


def run_score(*arguments: object) -> dict[str, Any]:
    return json.loads(run_avrflow("score", *arguments, "--json"))


def read_labels(recording: Path, *options: object) -> list[dict[str, str]]:
    return list(
        csv.DictReader(run_avrflow("convert", recording, "--events", *options).splitlines())
    )


def read_label_samples(recording: Path, *options: object, brackets: bool = False) -> np.ndarray:
    """Returns the labels or, with `brackets`, the marks around ignored ranges such as flutter."""
    rows = read_labels(recording, *options)
    return np.array(
        [row["sample"] for row in rows if (row.get("label", "N") in "[]") == brackets], int
    )


def read_events(*arguments: object) -> dict[str, np.ndarray]:
    """Returns the columns `sample`, `time_s` and `score` of what `avrflow detect` writes."""
    rows = list(csv.DictReader(run_avrflow("detect", *arguments).splitlines()))
    keys = "sample", "time_s", "score"
    return {key: np.array([row[key] for row in rows], float) for key in keys}


def read_index(name: str, *splits: str, prefix: str = "") -> list[dict[str, str]]:
    if not (DATA / name).is_dir():
        raise Unavailable(f"directory {name} not found in AVRFLOW_DATA ({DATA})")
    with open(DATA / name / "index.csv") as index:
        rows = csv.DictReader(index)
        return [row for row in rows if row["split"] in splits and row["record"].startswith(prefix)]


def list_records(name: str, *splits: str, prefix: str = "") -> list[Path]:
    return [DATA / name / row["signal"] for row in read_index(name, *splits, prefix=prefix)]


def format_row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def format_header(*titles: object) -> str:
    return f"{format_row(*titles)}\n{'|---' * len(titles)}|"


def map_in_parallel(function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


@dataclass(frozen=True)
class Dataset:
    title: str
    directory: str
    rate: float
    tolerance: int  # In samples.
    channel: str = ""
    label_class: str = ""
    prefix: str = ""
    scoring_tolerance: int | None = None  # If it differs from `tolerance`.

    def list_records(self, split: str) -> list[Path]:
        return list_records(self.directory, split, prefix=self.prefix)

    def get_signal_options(self) -> list[object]:
        return ["--rate", self.rate, *(("--channels", self.channel) if self.channel else ())]

    def get_reading_options(self) -> list[object]:
        """The options for the signal and for its labels."""
        only = ("--only", self.label_class) if self.label_class else ()
        return [*self.get_signal_options(), *only]

    def get_scoring_tolerance(self) -> int:
        return self.scoring_tolerance or self.tolerance

    def get_arguments(self, split: str) -> list[object]:
        """Names the split through a manifest, so that training knows each recording's subject."""
        manifest = CACHE / f"{self.directory.replace('/', '_')}_{split}.csv"
        if not manifest.exists():
            manifest.parent.mkdir(parents=True, exist_ok=True)
            rows = [
                (DATA / self.directory / row["signal"], row.get("group", ""))
                for row in read_index(self.directory, split, prefix=self.prefix)
            ]
            with open(manifest, "w") as file:
                csv.writer(file).writerows([("path", "group"), *rows])
        return ["--manifest", manifest, *self.get_reading_options()]

    def score_test_split(self, model: Path, *options: object) -> dict[str, Any]:
        tolerance = self.get_scoring_tolerance()
        return run_score(model, *self.get_arguments("test"), "--tolerance", tolerance, *options)

    def read_label_samples(self, record: Path) -> np.ndarray:
        return read_label_samples(record, *self.get_reading_options())

    def create_jittered_arguments(self, directory: Path, seed: int) -> list[object]:
        """The training split, with each label moved uniformly by up to the tolerance."""
        random = np.random.default_rng(seed)
        path = directory / f"{self.directory}_{seed}.csv"
        with open(path, "w") as file:
            table = csv.writer(file)
            table.writerow(["record", "sample", "label"])
            for record in self.list_records("train"):
                for row in read_labels(record, *self.get_reading_options()):
                    shift = random.integers(-self.tolerance, self.tolerance + 1)
                    sample = max(0, int(row["sample"]) + shift)
                    table.writerow([record.stem, sample, row.get("label", "P")])
        return [*self.get_arguments("train"), "--labels", path]


ECG = Dataset("Heartbeats", "ecg_mitdb", 360, 18, channel="0", scoring_tolerance=54)
STEPS = Dataset("Walking steps", "steps_oxford", 100, 10)
SEISMIC = Dataset("Seismic P picks", "seismic_ncedc", 100, 10, label_class="P")
ION = Dataset("Ion channel", "ionchannel", 10000, 1, prefix="ch1")
BIRDSONG = Dataset("Birdsong", "birdsong_finch", 32000, 320)
RECORDED = (
    ECG,
    Dataset("Fetal heartbeats", "ecg_fetal", 1000, 50),
    Dataset("Saccades", "saccades_lund", 500, 5),
    Dataset("Calcium transients", "calcium_cascade", 60.06, 3),
    Dataset("Pump change points", "pump_skab", 1, 30),
    SEISMIC,
    STEPS,
    Dataset("Breaths", "breaths_bidmc", 125, 62),
    ION,
    BIRDSONG,
)
GENERATED = tuple(
    Dataset(f"Generated: {name}", f"made/{name}", 10, tolerance)
    for name, tolerance in {"level": 3, "drift": 10, "sign": 3, "edge": 70, "cue": 2}.items()
)
INTERVALS = (
    Dataset("ECG waves", "waves_ludb", 500, 5),
    Dataset("Eye movements", "gaze_lund", 500, 2),
    Dataset("Syllables", "syllables_finch", 32000, 160),
    Dataset("Atrial fibrillation", "fibrillation_afdb", 4, 16),
)
SEEDS = (1, 2, 3)
