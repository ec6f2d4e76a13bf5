"""Reading MAT, HDF5, NPZ, miniSEED, MP3 and gzip, against each format's usual library."""

import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import obspy
import pandas
import scipy.io
import soundfile

from ..recordings import RATE, get_temporary_path
from ..timing import Implementation, Limit, Row
from .lengths import measure_peak_megabytes
from .reading import compare_reader, load_two_leads

Writer = Callable[[Path, np.ndarray], object]
Reader = Callable[[Path], Any]


def write_hdf5(path: Path, x: np.ndarray, compression: str | None = None) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=x, compression=compression)


def read_hdf5(path: Path) -> np.ndarray:
    with h5py.File(path) as file:
        return file["x"][:]


def write_miniseed(path: Path, x: np.ndarray) -> None:
    traces = [
        obspy.Trace((1000 * lead).astype(np.int32), {"channel": name, "sampling_rate": RATE})
        for name, lead in zip(("HHN", "HHZ"), x.T.copy(), strict=True)
    ]
    obspy.Stream(traces).write(path, "MSEED", reclen=512)


def write_mat(path: Path, x: np.ndarray, is_compressed: bool = False) -> None:
    scipy.io.savemat(path, {"x": x}, do_compression=is_compressed)


def write_table(path: Path, x: np.ndarray) -> None:
    pandas.DataFrame(x, columns=["I", "II"]).to_csv(
        path, index=False, compression={"method": "gzip", "compresslevel": 3}
    )


READERS: dict[str, tuple[str, Reader]] = {
    ".mat": ("scipy.io.loadmat", lambda path: scipy.io.loadmat(path)["x"]),
    ".h5": ("h5py", read_hdf5),
    ".npz": ("numpy.load", lambda path: np.load(path)["x"]),
    ".mseed": (
        "obspy.read",
        lambda path: np.transpose([t.data for t in obspy.read(path, "MSEED")]),
    ),
    ".mp3": ("soundfile.read", lambda path: soundfile.read(path, dtype="float32")[0]),
    ".gz": ("pandas.read_csv", lambda path: pandas.read_csv(path, dtype=np.float32)),
}
#: The file's name, its writer, its frame count and the target.
FORMATS: list[tuple[str, Writer, int, float]] = [
    ("plain.mat", write_mat, 2**23, 2),
    ("compressed.mat", functools.partial(write_mat, is_compressed=True), 2**21, 1),
    ("plain.h5", write_hdf5, 2**23, 1),
    ("compressed.h5", functools.partial(write_hdf5, compression="gzip"), 2**21, 1),
    ("plain.npz", lambda path, x: np.savez(path, x=x), 2**23, 1),
    ("compressed.npz", lambda path, x: np.savez_compressed(path, x=x), 2**21, 1),
    ("steim2.mseed", write_miniseed, 2**23, 1),
    ("stereo.mp3", lambda path, x: soundfile.write(path, x / 8, 44_100), 2**22, 1),
    ("table.csv.gz", write_table, 2**21, 1),
]


def run() -> Iterator[Row | Limit]:
    for name, write_file, frame_count, target in FORMATS:
        path, megabytes = get_temporary_path(name), []
        for count in (frame_count // 10, frame_count):
            write_file(path, np.ascontiguousarray(load_two_leads(count)))
            megabytes.append(
                measure_peak_megabytes(
                    "convert", path, "-o", os.devnull, "--to", "f32le", "--threads", 1
                )
            )
        peer_name, read_file = READERS[path.suffix]
        yield compare_reader(
            f"Reading {name}",
            path,
            Implementation(peer_name, functools.partial(read_file, path)),
            target,
        )
        yield Limit(
            "Its memory",
            megabytes[1],
            1.2 * megabytes[0],
            "MB",
            "A tenth of the length",
            megabytes[0],
        )
