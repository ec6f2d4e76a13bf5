"""Detection on arrays and streams through the Python package."""

import ast
import copy
import multiprocessing
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.test_signals import generate_ecg

import avrflow


def is_bit_identical(a, b):
    return len(a) > 0 and a.dtype == b.dtype and a.tobytes() == b.tobytes()


def test_detect_matches_command(command, pulses, model, x):
    rows = command.read_rows("detect", pulses / "model.yaml", pulses / "test.npy", "--rate", 100)
    events = model.detect(x, rate=100)
    assert events.dtype.names == ("sample", "time_s", "score")
    assert len(events) > 100
    for name in events.dtype.names:
        assert list(events[name]) == [events.dtype[name].type(row[name]) for row in rows]
    assert is_bit_identical(model.detect(pulses / "test.npy", rate=100), events)
    assert np.isnan(model.detect(x)["time_s"]).all()


def test_shipped_model_matches_command_on_real_recording(command, data_directory):
    path = data_directory / "ecg_cpsc2021" / "data_21_7.hea"
    recording, ecg_model = avrflow.read(path), avrflow.load("ecg")
    events = ecg_model.detect(recording.samples[:, 0].astype(float), rate=recording.rate)
    assert list(events["sample"]) == command.read_event_samples("detect", "ecg", path)
    assert is_bit_identical(ecg_model.detect(recording), events)
    assert ecg_model.score(recording, tolerance="150ms") == command.read_json(
        "score", "ecg", path, "--tolerance", "150ms"
    )
    assert avrflow.score(events, recording.labels, tolerance="150ms")["f1"] > 0.95
    with pytest.raises(avrflow.Error, match="rate"):
        ecg_model.detect(recording.samples, channels=0)
    with pytest.raises(avrflow.Error, match="200 Hz"):
        ecg_model.detect(recording, rate=360)


@pytest.mark.parametrize(
    "dtype",
    [
        "f2",
        "f4",
        "f8",
        "g",
        "i1",
        "i2",
        "i4",
        "i8",
        "u1",
        "u2",
        "u4",
        "u8",
        ">f4",
        ">f8",
        ">i2",
        "O",
        "?",
    ],
)
def test_detect_accepts_any_real_dtype_and_stride(model, x, dtype):
    values = x > np.quantile(x, 0.95) if dtype == "?" else np.rint(100 * (x - x.min()) / np.ptp(x))
    expected = model.detect(values.astype(np.float32))
    typed = values.astype(dtype)
    unaligned = np.zeros(len(x), [("pad", "u1"), ("x", dtype)])
    unaligned["x"] = typed
    two_channels = np.stack([typed, typed[::-1]], axis=1)
    for array in (
        typed,
        two_channels[:, 0],
        two_channels[::-1, 1],
        two_channels,
        np.asfortranarray(two_channels),
        unaligned["x"],
    ):
        assert is_bit_identical(model.detect(array, channels=0), expected)


def test_detect_accepts_lists_dataframes_and_masked_arrays(model, x):
    events = model.detect(x)
    assert is_bit_identical(model.detect(x.tolist()), events)
    assert is_bit_identical(model.detect(pd.Series(x)), events)
    assert is_bit_identical(model.detect(pd.DataFrame({"a": 0 * x, "b": x}), channels="b"), events)
    gap = (np.arange(len(x)) // 1000) == 3
    with pytest.warns(avrflow.Warning, match="1000 missing samples") as warned:
        masked = model.detect(np.ma.array(x, mask=gap))
        assert is_bit_identical(masked, model.detect(np.where(gap, np.inf, x)))
    assert [item.filename for item in warned] == [__file__] * 2
    assert not gap[masked["sample"]].any()
    assert len(model.detect([])) == 0


def test_detect_does_not_copy_array(command):
    if command.sanitised:
        pytest.skip("the sanitisers add memory overhead")
    script = """
import re, numpy as np, avrflow
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
model, x = avrflow.load("ecg"), np.random.default_rng(1).random(1 << 23, np.float32)
before = peak()
model.detect(x, 360), model.detect(x.reshape(-1, 2), 360, channels=0), model.stream(360).push(x)
print(peak() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 14 << 10  # x is 32 MiB.


def test_detect_releases_array_reference(model, x):
    array = x.copy()
    reference_count = sys.getrefcount(array)
    model.detect(array), model.stream().push(array), model.score(array, [5])
    assert sys.getrefcount(array) == reference_count


def test_invalid_input_raises_exceptions(model, x, tmp_path):
    for invalid_input in (x[None], np.stack([x, x])[:, :500], x.reshape(2, 2, -1)):
        with pytest.raises(avrflow.UsageError, match=r"\(samples, channels\)"):
            model.detect(invalid_input)
    for invalid_input in (x.astype(complex), ["a"]):
        with pytest.raises(TypeError, match="real numbers"):
            model.detect(invalid_input)
    with pytest.raises(avrflow.UsageError, match='did you mean "channels"'):
        model.detect(x, chanels=0)
    for rate in (0, -1, float("nan")):
        with pytest.raises(ValueError):
            model.detect(x, rate=rate)
        with pytest.raises(ValueError):
            model.stream(rate=rate)
    (tmp_path / "bad.csv").write_text("1\n2\n3\noops\n5\n")
    with pytest.raises(avrflow.Error, match="bad.csv:4"):
        model.detect(tmp_path / "bad.csv")
    with pytest.raises(avrflow.Error, match="no such file") as caught:
        avrflow.load(tmp_path / "none.yaml")
    assert type(pickle.loads(pickle.dumps(caught.value))) is avrflow.Error


@pytest.mark.parametrize("rate", [128, 250, 360, 500, 1000])
def test_stream_latency_is_within_reported_delay(rate):
    model = avrflow.load("ecg")
    stream = model.stream(rate=rate)
    x = np.float32(generate_ecg(rate)[: 30 * rate])
    delays = [
        i - position for i in range(len(x)) for position in stream.push(x[i : i + 1])["sample"]
    ]
    assert len(delays) > 30 and max(delays) <= model.delay(rate)
    assert model.delay(rate) / rate <= 0.6 + (rate != 360) * 7 / min(rate, 360)


def test_describe_reports_network_of_shipped_model():
    lines = avrflow.load("ecg").describe().splitlines()
    assert "stride        6 samples (50 ms)" in lines
    assert "network       16 layers, 510 multiply-adds per sample" in lines


@pytest.mark.parametrize("seed", range(3))
def test_stream_matches_detect_for_any_chunk_sizes(model, x, seed):
    split_indices = np.sort(np.random.default_rng(seed).integers(0, len(x), 50**seed - 1))
    stream, pushed_count, event_chunks = model.stream(rate=100), 0, []
    events = model.detect(x, rate=100)
    for chunk in np.split(x.astype(float), split_indices):
        event_chunks.append(stream.push(chunk))
        assert (event_chunks[-1]["sample"] + model.delay() + 1 >= pushed_count).all()
        pushed_count += len(chunk)
    assert is_bit_identical(np.concatenate([*event_chunks, stream.finish()]), events)
    with pytest.raises(avrflow.Error, match="finished"):
        stream.push(x)


def test_stream_accepts_multiple_columns(model, x):
    two_channels = np.stack([x, -x], axis=1)
    with pytest.raises(avrflow.Error, match="choose with channels="):
        model.stream(columns=2)
    stream = model.stream(columns=2, channels=0)
    with pytest.raises(avrflow.Error, match="2 channels"):
        stream.push(x)
    assert is_bit_identical(
        np.concatenate([stream.push(two_channels), stream.finish()]), model.detect(x)
    )


def test_modified_model_survives_save_copy_and_pickle(command, pulses, model, x, tmp_path):
    strict = avrflow.load(pulses / "model.yaml", level=0.9).changed({"events.spacing": 40})
    events = strict.detect(x)
    changes = ("--set", "level=0.9", "--set", "events.spacing=40")
    assert list(events["sample"]) == command.read_event_samples(
        "detect", pulses / "model.yaml", pulses / "test.npy", *changes
    )
    assert len(events) < len(model.detect(x))
    strict.save(tmp_path / "strict.yaml")
    for other in (
        avrflow.load(tmp_path / "strict.yaml"),
        copy.deepcopy(strict),
        pickle.loads(pickle.dumps(strict)),
    ):
        assert is_bit_identical(other.detect(x), events)


def test_threads_and_forked_processes_share_model(model, x):
    long_signal = np.tile(x, 20)
    events = model.detect(long_signal)
    forked = ProcessPoolExecutor(2, multiprocessing.get_context("fork"))
    for pool in (ThreadPoolExecutor(4), forked):
        with pool:
            assert all(
                is_bit_identical(item, events)
                for item in pool.map(model.detect, [long_signal] * 4, timeout=120)
            )


@pytest.mark.parametrize("repeat_count", [150, 300])
def test_detect_releases_gil(x, repeat_count):
    model, long_signal, ticks, stop_event = (
        avrflow.load("ecg"),
        np.tile(x, repeat_count),
        [],
        threading.Event(),
    )

    def record_ticks():
        while not stop_event.wait(0.0002):
            ticks.append(1)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread then runs only if the GIL is released.
    try:
        threading.Thread(target=record_ticks).start()
        time.sleep(0.01)
        before = len(ticks)
        model.detect(long_signal, 360, threads=1)
        assert len(ticks) > before
    finally:
        stop_event.set()
        sys.setswitchinterval(interval)


def test_stub_and_docstrings_are_complete():
    stub = ast.parse((Path(avrflow.__file__).parent / "_core.pyi").read_text())

    def filter_public_names(names):
        return {name for name in names if not name.startswith("_")}

    declared = {getattr(item, "name", "_"): item for item in stub.body}
    assert filter_public_names(declared) | {"version"} == filter_public_names(vars(avrflow._core))
    for name in ("Labels", "Recording", "Detector", "Stream"):
        methods = [method.name for method in declared[name].body]
        assert filter_public_names(methods) == filter_public_names(
            vars(getattr(avrflow._core, name))
        )
    for owner in (avrflow, avrflow.Model, avrflow.Stream):
        assert all(
            getattr(owner, name).__doc__
            for name in filter_public_names(getattr(owner, "__all__", vars(owner)))
        )


def test_version_matches_pyproject():
    project = (Path(__file__).parents[2] / "pyproject.toml").read_text()
    assert f'version = "{avrflow.__version__}"' in project


@pytest.mark.parametrize("chunk_size", [1, 100, 5000])
def test_large_offset_loses_no_precision(model, x, tmp_path, chunk_size):
    shifted = x[:3000].astype(float) + 1e9
    expected = model.detect(x[:3000])["sample"]
    stream = model.stream()
    event_chunks = [stream.push(shifted[i : i + chunk_size]) for i in range(0, 3000, chunk_size)]
    np.save(tmp_path / "x.npy", shifted)
    for events in (
        np.concatenate([*event_chunks, stream.finish()]),
        model.detect(shifted),
        model.detect(avrflow.read(tmp_path / "x.npy")),
    ):
        np.testing.assert_array_equal(events["sample"], expected)


@pytest.mark.parametrize("length", [360_000, 5_000_000])
def test_interpreter_exits_while_daemon_thread_detects(length):
    script = f"""
import threading, time, numpy as np, avrflow
model, x = avrflow.load("ecg"), np.random.default_rng(1).standard_normal({length})
def detect_forever():
    while True: model.detect(x, 360)
threading.Thread(target=detect_forever, daemon=True).start()
time.sleep(0.2)
"""
    result = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", script], capture_output=True, timeout=60
    )
    assert (result.returncode, result.stderr) == (0, b"")
