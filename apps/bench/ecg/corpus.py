"""The public ECG recordings, as single leads with their beats."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from ..datasets import DATA, list_records, read_label_samples
from ..recordings import RATE, load_recording

NOISES = {"em": "electrode motion", "ma": "muscle noise", "bw": "baseline wander"}
LUDB_RATE = 500


@dataclass(frozen=True)
class Lead:
    signal: np.ndarray
    beats: np.ndarray  # Positions in samples, which may be fractional.
    rate: int = RATE
    ignored: list[tuple[int, int]] = field(default_factory=list)  # Ranges without labels.

    def resample(self, rate: int) -> "Lead":
        factor = rate / self.rate
        return Lead(
            resample_poly(self.signal, rate, self.rate, padtype="edge"),
            self.beats * factor,
            rate,
            [(round(start * factor), round(end * factor)) for start, end in self.ignored],
        )

    def slice_seconds(self, start: float, end: float) -> "Lead":
        first, last = round(start * self.rate), round(end * self.rate)
        return Lead(
            self.signal[first:last],
            self.beats[(self.beats >= first) & (self.beats < last)] - first,
            self.rate,
            [(max(a - first, 0), b - first) for a, b in self.ignored if a < last and b > first],
        )

    def is_labelled(self, position: float) -> bool:
        return not any(start <= position < end for start, end in self.ignored)

    def measure_height(self) -> float:
        """The median peak-to-peak amplitude within 50 ms of a beat."""
        radius = self.rate // 20
        windows = (self.signal[max(0, b - radius) : b + radius] for b in self.beats.astype(int))
        return float(np.median([np.ptp(window) for window in windows]))


@dataclass(frozen=True)
class Corpus:
    mitdb: list[Path]
    cpsc: list[Path]
    ludb: list[Path]
    noise_minutes: tuple[int, int]  # Of the 20 in each noise recording.

    @staticmethod
    def select_splits(*splits: str) -> "Corpus":
        """The last five minutes of each noise recording belong to the test split."""
        names = "ecg_mitdb", "ecg_cpsc2021", "waves_ludb"
        mitdb, cpsc, ludb = (list_records(name, *splits) for name in names)
        minutes = 0 if "train" in splits else 15, 20 if "test" in splits else 15
        return Corpus(mitdb, cpsc, ludb, minutes)

    def load_noise(self, name: str) -> np.ndarray:
        start, end = (60 * RATE * minute for minute in self.noise_minutes)
        return load_recording(DATA / "ecg_noise" / f"{name}.hea")[start:end]


def load_leads(record: Path, rate: int, weights: list[tuple[float, float]]) -> list[Lead]:
    """Returns one linear combination of a WFDB record's two leads for each pair of `weights`."""
    signals, beats = load_recording(record), read_label_samples(record)
    flutter = read_label_samples(record, brackets=True).reshape(-1, 2)
    ignored = [(start, end + 1) for start, end in flutter]
    return [Lead(signals @ np.array(pair, float), beats, rate, ignored) for pair in weights]


def read_ludb_waves(record: Path, label: str) -> list[tuple[int, int]]:
    rows = np.loadtxt(record.with_suffix(".events.csv"), str, delimiter=",", skiprows=1)
    return [(int(start), int(end)) for start, end, name in rows if name == label]


def load_ludb_lead(record: Path) -> Lead:
    """A beat is placed at the centre of its QRS complex."""
    beats = np.array([(start + end) / 2 for start, end in read_ludb_waves(record, "QRS")])
    signal = np.load(record)[:, 0].astype(float)
    return Lead(signal, beats, LUDB_RATE, read_ludb_waves(record, "ignored"))
