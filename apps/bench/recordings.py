"""The recordings for end-to-end benchmarks, in a temporary directory."""

import functools
import tempfile
from pathlib import Path

import numpy as np

from .datasets import DATA
from .models import Floats
from .native import run_command
from .timing import Unavailable

RATE = 360


@functools.cache
def get_temporary_directory() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="avrflow-bench-")


def get_temporary_path(name: str) -> Path:
    return Path(get_temporary_directory().name) / name


def save_signal(name: str, samples: Floats) -> Path:
    np.save(get_temporary_path(f"{name}.npy"), samples)
    return get_temporary_path(f"{name}.npy")


def save_bumps(name: str, length: int, channel_count: int = 1, seed: int = 0) -> Path:
    """Saves white noise, with a labelled bump in the last channel about every 100 samples."""
    random = np.random.default_rng(seed)
    labels = np.cumsum(random.integers(60, 140, length // 60))
    labels = labels[labels < length - 10]
    samples = random.standard_normal((length, channel_count), np.float32)
    samples[:, -1] += np.convolve(np.bincount(labels, minlength=length), 6 * np.hanning(11), "same")
    path = save_signal(name, samples)
    np.savetxt(path.with_suffix(".events.csv"), labels, "%d", header="sample", comments="")
    return path


def load_recording(recording: Path, *options: object) -> Floats:
    """Returns the samples as avrflow reads them, shaped (samples, channels)."""
    run_command("convert", recording, *options, "-o", get_temporary_path("converted.npy"))
    return np.load(get_temporary_path("converted.npy"))


def list_mitdb_records() -> list[Path]:
    """The headers of the MIT-BIH Arrhythmia Database."""
    headers = sorted((DATA / "ecg_mitdb").glob("*.hea"))
    if not headers:
        raise Unavailable(f"no ecg_mitdb/*.hea files found in AVRFLOW_DATA ({DATA})")
    return headers


@functools.cache
def load_first_leads() -> Floats:
    return np.concatenate(
        [load_recording(record, "--channels", 0)[:, 0] for record in list_mitdb_records()]
    )


def load_ecg(samples: int) -> Floats:
    """Returns the records' first leads, concatenated and repeated to length `samples`."""
    return np.resize(load_first_leads(), samples)


@functools.cache
def create_ecg_file(samples: int) -> Path:
    return save_signal(f"ecg{samples}", load_ecg(samples))


def run_detect(recording: Path, *options: object, threads: int = 1) -> bytes:
    return run_command("detect", "ecg", recording, "--rate", RATE, "--threads", threads, *options)
