"""Reading files: a whole `avrflow convert` process that discards the samples, against one call."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas
import pyedflib
import wfdb

from .. import native
from ..recordings import RATE, get_temporary_path, load_ecg, load_recording
from ..timing import Implementation, Row, compare_throughput

NAMES = ["I", "II"]


def load_two_leads(frames: int) -> np.ndarray:
    return load_ecg(2 * frames).reshape(2, frames).T.astype(np.float64).round(3)


def compare_reader(workload: str, path: Path, peer: Implementation, target: float) -> Row:
    discard = "-o", os.devnull, "--to", "f32le", "--threads", 1
    ours = Implementation(
        "avrflow",
        lambda: native.run_command("convert", path, *discard),
        lambda _: load_recording(path),
    )
    size = path.with_suffix(".dat" if path.suffix == ".hea" else path.suffix).stat().st_size
    return compare_throughput(workload, ours, [peer], size, "bytes", target, rounds=5)


def benchmark_csv() -> Iterator[Row]:
    with contextlib.suppress(KeyError):  # Older versions have only one thread.
        pandas.set_option("mode.max_threads", 1)
    path = get_temporary_path("table.csv")
    short = load_two_leads(2**21)
    long = np.random.default_rng(0).standard_normal((2**17, 8))
    for workload, table in (("2 columns of 3 decimals", short), ("8 columns of 17 digits", long)):
        pandas.DataFrame(table).add_prefix("lead").to_csv(path, index=False)
        peer = Implementation("pandas.read_csv", lambda: pandas.read_csv(path, dtype=np.float32))
        yield compare_reader(f"Reading CSV, {workload}", path, peer, 3)


def benchmark_wfdb() -> Iterator[Row]:
    path = get_temporary_path("record.hea")
    record = str(path.with_suffix(""))
    digital = np.clip(load_two_leads(2**23) * 200, -2000, 2000).round().astype(np.int16)
    for sample_format in ("212", "16"):
        channel_fields = {"units": "mV", "fmt": sample_format, "adc_gain": 200.0, "baseline": 0}
        record_fields = {key: [value, value] for key, value in channel_fields.items()}
        wfdb.wrsamp(
            path.stem,
            RATE,
            sig_name=NAMES,
            d_signal=digital,
            write_dir=path.parent,
            **record_fields,
        )
        peer = Implementation(
            "wfdb.rdrecord", lambda: wfdb.rdrecord(record, return_res=32).p_signal
        )
        yield compare_reader(f"Reading WFDB, format {sample_format}", path, peer, 2)


def benchmark_edf() -> Row:
    path = get_temporary_path("night.edf")
    headers = pyedflib.highlevel.make_signal_headers(
        NAMES, "mV", RATE, physical_min=-16, physical_max=16
    )
    leads = np.ascontiguousarray(load_two_leads(6 * 3600 * RATE).T)
    pyedflib.highlevel.write_edf(str(path), leads, headers)

    def read_edf() -> list[np.ndarray]:
        with pyedflib.EdfReader(str(path), pyedflib.DO_NOT_READ_ANNOTATIONS) as file:
            return [file.readSignal(channel) for channel in range(len(NAMES))]

    return compare_reader(
        "Reading EDF", path, Implementation("pyedflib", read_edf, np.transpose), 2
    )


def run() -> Iterator[Row]:
    yield from benchmark_csv()
    yield from benchmark_wfdb()
    yield benchmark_edf()
