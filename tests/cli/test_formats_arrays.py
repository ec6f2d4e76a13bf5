"""MAT, HDF5, NWB and NPZ files, against the libraries that write them."""

import struct
import zipfile
from datetime import UTC, datetime

import h5py
import hdf5storage
import numpy as np
import pytest
import scipy.io
from signal_files import check_refusal, flip_bit, read_labels, read_samples


def save_hdf5(path, arrays, **options):
    with h5py.File(path, "w") as file:
        for name, value in arrays.items():
            array = np.asarray(value)
            array = array.astype(object) if array.dtype.kind == "U" else array
            file.create_dataset(name, data=array, **(options if array.size > 99 else {}))


WRITERS = {
    "plain.mat": scipy.io.savemat,
    "deflated.mat": lambda path, arrays: scipy.io.savemat(path, arrays, do_compression=True),
    "struct.mat": lambda path, arrays: scipy.io.savemat(
        path, {"a": {"b": arrays}}, do_compression=True
    ),
    "version73.mat": lambda path, arrays: hdf5storage.savemat(
        str(path),
        {
            k: v.astype(object) if np.ndim(v) and v.dtype.kind == "U" else v
            for k, v in arrays.items()
        },
        store_python_metadata=False,
    ),
    "plain.h5": save_hdf5,
    "deflated.h5": lambda path, arrays: save_hdf5(path, arrays, compression="gzip", shuffle=True),
    "plain.npz": lambda path, arrays: np.savez(path, **arrays),
    "deflated.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
}
each_format = pytest.mark.parametrize("name", WRITERS)
SIGNAL = np.random.default_rng(1).normal(size=(70_000, 3)) * 1000


def save_arrays(avrflow, name, **arrays):
    WRITERS[name](avrflow.directory / name, arrays)
    return name


@each_format
@pytest.mark.parametrize(
    ("dtype", "layout"), [("f8", "columns"), ("f4", "rows"), (">i2", "vector"), ("i4", "fortran")]
)
def test_signal_equals_the_saved_array(avrflow, name, dtype, layout):
    x = SIGNAL[:, : 1 if layout == "vector" else 3].astype(dtype)
    stored = {"columns": x, "rows": x.T.copy(), "vector": x[:, 0], "fortran": np.asfortranarray(x)}
    save_arrays(avrflow, name, x=stored[layout], Fs=250.0)
    assert np.array_equal(read_samples(avrflow, name), x.astype(np.float32))
    assert np.array_equal(
        read_samples(avrflow, name, "--channels", x.shape[1] - 1)[:, 0], x[:, -1].astype(np.float32)
    )
    assert avrflow.read_json("info", name)["rate"] == 250


@each_format
def test_metadata_and_large_offset(avrflow, name):
    x = SIGNAL[:500] / 1000 + [0, 1e9, 0]
    names = np.array(["I", "aVR", "V1"])
    save_arrays(
        avrflow,
        name,
        data=x,
        dt=0.004,
        channels=names,
        units="mV",
        start_time="2024-03-01T12:00:00Z",
        gains=np.ones(3),
    )
    info = avrflow.read_json("info", name)
    assert (info["rate"], info["channels"], info["start_time"]) == (
        250,
        list(names),
        "2024-03-01T12:00:00.000Z",
    )
    assert {channel["unit"] for channel in info["details"]} == {"mV"}
    np.testing.assert_allclose(read_samples(avrflow, name), x, atol=1e-6, rtol=0)


@each_format
def test_time_vector_gives_the_rate_and_the_gaps(avrflow, name):
    frames = np.r_[0:3000, 3500:5000, 5001:60_000]
    save_arrays(avrflow, name, ecg=SIGNAL[frames, 0], t=7 + frames / 360)
    expected = np.full(60_000, np.nan, np.float32)
    expected[frames] = SIGNAL[frames, 0]
    assert avrflow.read_json("info", name)["rate"] == 360
    assert np.array_equal(read_samples(avrflow, name)[:, 0], expected, equal_nan=True)


@each_format
def test_several_candidates_are_listed_with_their_shapes(avrflow, name):
    save_arrays(avrflow, name, ecg=SIGNAL[:400, :2], breath=SIGNAL[:200], ecg_fs=200.0, fs=50.0)
    error = avrflow.expect_error("info", name, status=2)
    assert all(part in error for part in ("ecg (400, 2)", "breath (200, 3)", "--variable"))
    assert [
        avrflow.read_json("info", name, "--variable", v)["rate"] for v in ("ecg", "breath")
    ] == [200, 50]
    assert "ecg (400, 2)" in avrflow.expect_error("info", name, "--variable", "eeg", status=2)


@each_format
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (np.array([150, 250]), [(150, "", ""), (250, "", "")]),
        (np.array([1.5, 2.0, 4.0]), [(150, "", ""), (200, "", ""), (400, "", "")]),
        (np.array([[1.5, 2], [3, 3.5]]), [(150, 200, ""), (300, 350, "")]),
        (np.array([[150, 0, 2], [250, 0, 7]]), [(150, "", "2"), (250, "", "7")]),
        (np.isin(np.arange(1000), [150, 250]), [(150, "", ""), (250, "", "")]),
    ],
)
def test_labels_beside_the_signal(avrflow, name, labels, expected):
    save_arrays(avrflow, name, x=SIGNAL[:1000, 0], fs=100.0, peaks=labels)
    assert read_labels(avrflow, name) == expected


@each_format
def test_label_variable_chooses_among_several(avrflow, name):
    save_arrays(
        avrflow,
        name,
        x=SIGNAL[:1000, 0],
        fs=100.0,
        first=np.array([5, 9]),
        second=np.array([7, 8, 90]),
    )
    assert "second (" in avrflow.expect_error(
        "convert", name, "--events", "--labels", name, status=2
    )
    assert [row[0] for row in read_labels(avrflow, name, "--label-variable", "second")] == [
        7,
        8,
        90,
    ]


@each_format
def test_truncated_file_is_refused(avrflow, tmp_path, name):
    content = (tmp_path / save_arrays(avrflow, name, x=SIGNAL)).read_bytes()
    for length in (len(content) // 2, len(content) - 9):
        check_refusal(avrflow, name, content[:length], "truncated")


@pytest.mark.parametrize(
    "name", [name for name in WRITERS if name not in ("plain.mat", "plain.h5")]
)
@pytest.mark.parametrize("x", [SIGNAL.round(1), SIGNAL.T.round(1).copy()])
def test_corrupt_values_are_refused(avrflow, tmp_path, name, x):
    content = (tmp_path / save_arrays(avrflow, name, x=x)).read_bytes()
    check_refusal(avrflow, name, flip_bit(content, len(content) // 2), "")


def test_oversized_arrays_are_refused(avrflow, tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", (10**13,), "f4", chunks=(1000,))
    assert "the limit is a factor of 200" in avrflow.expect_error("convert", "x.h5", "-o", "x.npy")
    np.savez_compressed(tmp_path / "x.npz", x=np.broadcast_to(np.uint8(0), 300 << 20))
    assert "the limit is a factor of 200" in avrflow.expect_error("info", "x.npz")


def test_npz_with_64_bit_sizes(avrflow, tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    np.savez(tmp_path / "x.npz", fs=5, x=SIGNAL[:50])
    assert b"PK\6\6" in (tmp_path / "x.npz").read_bytes()
    assert np.array_equal(read_samples(avrflow, "x.npz"), SIGNAL[:50].astype(np.float32))


def test_big_endian_mat_whose_doubles_are_stored_as_integers(avrflow, tmp_path):
    body = struct.pack(">4I4IHH4sII4h", 6, 8, 6, 0, 5, 8, 1, 4, 1, 1, b"x", 3, 8, 1, -2, 300, 4)
    header = b"MATLAB 5.0 MAT-file".ljust(124) + b"\1\0MI"
    (tmp_path / "x.mat").write_bytes(header + struct.pack(">II", 14, len(body)) + body)
    assert np.array_equal(
        read_samples(avrflow, "x.mat"), scipy.io.loadmat(tmp_path / "x.mat")["x"].T
    )


@pytest.mark.parametrize("kind", ["link", "soft link", "storage", "virtual"])
def test_hdf5_reads_no_other_file(avrflow, tmp_path, kind):
    other = str(tmp_path / save_arrays(avrflow, "plain.h5", secret=SIGNAL[:50, 0]))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        if kind == "storage":
            file.create_dataset("x", (50,), "u1", external=[(other, 0, 50)])
        elif kind == "virtual":
            layout = h5py.VirtualLayout((50,), "f8")
            layout[:] = h5py.VirtualSource(other, "secret", (50,))
            file.create_virtual_dataset("x", layout)
        else:
            file["x" if kind == "link" else "y"] = h5py.ExternalLink(other, "secret")
        if kind == "soft link":
            file["x"] = h5py.SoftLink("/y")
    assert "not followed" in avrflow.expect_error("convert", "x.h5", "-o", "x.csv")
    assert "not followed" in avrflow.expect_error("info", "x.h5", "--variable", "x", status=2)


def test_nwb_series_and_intervals(avrflow, tmp_path):
    import pynwb

    nwb = pynwb.NWBFile("", "x", datetime(2024, 3, 1, 12, tzinfo=UTC))
    counts = SIGNAL[:2000].astype(np.int16)
    series = pynwb.TimeSeries(
        name="probe",
        data=counts,
        unit="volts",
        conversion=0.25,
        offset=3.0,
        rate=100.0,
        starting_time=2.0,
    )
    first = pynwb.TimeSeries(
        name="first", data=counts[:90, 0], unit="m", timestamps=np.r_[0:50, 60:100] / 10
    )
    for item in (
        series,
        first,
        pynwb.TimeSeries(name="second", data=counts[:90, 1], unit="m", timestamps=first),
    ):
        nwb.add_acquisition(item)
    nwb.add_trial(start_time=3.0, stop_time=4.5)
    with pynwb.NWBHDF5IO(tmp_path / "x.nwb", "w") as file:
        file.write(nwb)
    assert "acquisition/probe/data (2000, 3)" in avrflow.expect_error("info", "x.nwb", status=2)
    probe = "x.nwb", "--variable", "acquisition/probe"
    assert np.array_equal(read_samples(avrflow, *probe), series.get_data_in_units())
    info = avrflow.read_json("info", *probe)
    assert (info["rate"], info["start_time"], info["details"][0]["unit"]) == (
        100,
        "2024-03-01T12:00:02.000Z",
        "volts",
    )
    assert read_labels(avrflow, *probe, "--label-variable", "trials") == [(100, 250, "")]
    samples = read_samples(avrflow, "x.nwb", "--variable", "second")[:, 0]
    assert np.array_equal(
        samples, np.insert(counts[:90, 1] * 1.0, [50] * 10, np.nan), equal_nan=True
    )


def test_hdf5_files_are_read_concurrently(avrflow, tmp_path):
    (tmp_path / "data").mkdir()
    for i in range(30):
        x = SIGNAL[i * 100 : i * 100 + 20_000, 0] / 3000
        save_hdf5(tmp_path / "data" / f"{i}.h5", {"x": x, "fs": 100}, compression="gzip")
    serial, parallel = (avrflow("detect", "pulse", "data", "--threads", n) for n in (1, 4))
    assert serial == parallel and serial.count("\n") > 1000
