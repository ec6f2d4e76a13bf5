"""Overloads, dropouts, a stuck sensor and large offsets; and constant runs that are not faults."""

import numpy as np
import pytest
from synthetic import BEATS, CLEAN, RATE, assert_beats, format_table

FAULT_RANGE = (BEATS[20] + 170, BEATS[30] + 170)


def detect_beats(avrflow, x, *options):
    np.save(avrflow.directory / "x.npy", x)
    return avrflow.run_events("detect", "ecg", "x.npy", "--rate", RATE, *options)


@pytest.mark.parametrize("value", [9.9e37, -9.91e37, 1e20, 2147483647, -9999])
@pytest.mark.parametrize("length", [1, 30])
def test_overload_is_reported_as_gap(avrflow, value, length):
    x = CLEAN.copy()
    x[FAULT_RANGE[0] :][:length] = value
    beats, stderr = detect_beats(avrflow, x)
    assert_beats(beats)
    assert f"1 overload is read as missing, at {FAULT_RANGE[0]}" in stderr


@pytest.mark.parametrize(
    ("value", "name"),
    [(0, "zero-filled"), (500, "stuck"), (-40, "stuck"), (5.5, "stuck"), (None, "stuck")],
)
@pytest.mark.parametrize("block", [1, 0])
def test_constant_run_is_reported_as_gap_without_boundary_events(avrflow, value, name, block):
    x = CLEAN + 5
    x[slice(*FAULT_RANGE)] = x[FAULT_RANGE[0]] if value is None else value
    beats, stderr = detect_beats(avrflow, x, "--block", block)
    assert_beats(beats, np.r_[BEATS[:21], BEATS[31:]])
    assert name in stderr and f"at {FAULT_RANGE[0]} to {FAULT_RANGE[1] - 1}" in stderr
    assert detect_beats(avrflow, x, "--keep-constant")[1] == ""


def test_convert_preserves_every_sample(avrflow):
    x = CLEAN.astype("f4") + 5
    x[slice(*FAULT_RANGE)], x[100] = 0, 9.9e37
    np.save(avrflow.directory / "x.npy", x)
    avrflow("convert", "x.npy", "-o", "copy.npy")
    np.testing.assert_array_equal(np.load(avrflow.directory / "copy.npy").ravel(), x)


@pytest.mark.parametrize("length", [8, 40, 3000])
@pytest.mark.parametrize("rate", [RATE, 250])
def test_no_interval_spans_gap(avrflow, length, rate):
    x = CLEAN.copy()
    x[FAULT_RANGE[0] :][:length] = np.nan
    np.save(avrflow.directory / "x.npy", x)
    rows = avrflow.read_rows("run", "heart_rate", "x.npy", "--rate", rate)
    first_after = next(row for row in rows if int(row["sample"]) > FAULT_RANGE[0])
    assert [row for row in rows if not row["interval"]] == [rows[0], first_after]


def test_labels_on_interpolated_samples_are_scored(avrflow):
    x = CLEAN.copy()
    x[BEATS[::2]] = x[BEATS[::2] + 1] = np.nan
    np.save(avrflow.directory / "x.npy", x)
    avrflow.write_file("x.events.csv", format_table("sample", BEATS))
    assert avrflow.read_json("score", "ecg", "x.npy", "--rate", RATE)["hits"] == len(BEATS)


@pytest.mark.parametrize(
    "x",
    [np.minimum(CLEAN, 0.4), np.round(CLEAN * 8), np.where(np.abs(CLEAN) < 0.05, 0, CLEAN)],
    ids=["clipped", "coarse", "gated"],
)
def test_valid_constant_runs_keep_their_events(avrflow, x):
    beats, stderr = detect_beats(avrflow, x)
    assert_beats(beats, tolerance=8)
    assert stderr == ""


def test_constant_run_at_turning_point_is_not_fault(avrflow):
    ramp = np.arange(300.0)
    x = np.r_[ramp * 5, ramp[::-1] + 900, np.full(20, 900), ramp + 901]
    assert detect_beats(avrflow, x)[1] == ""


def test_train_learns_that_signal_is_constant_between_events(avrflow):
    random = np.random.default_rng(5)
    for name in "abcd":
        x = np.zeros(12000)
        starts = np.arange(400 if name != "d" else 0, 11000, 900)
        for start in starts:
            x[start : start + 300] = random.normal(0, 1, 300)
        np.save(avrflow.directory / f"{name}.npy", x)
        avrflow.write_file(f"{name}.events.csv", format_table("sample", starts[starts > 0]))
    options = ("--tolerance", 10, "--effort", 0.3, "--set", "candidate={}")
    avrflow("train", "a.npy", "b.npy", "c.npy", *options, "-o", "m.yaml")
    assert avrflow.read_json("score", "m.yaml", "a.npy")["misses"] == 0
    # d.npy starts within an event, so its first constant run looks like a dropout.
    assert avrflow.read_json("score", "m.yaml", "d.npy")["misses"] == 0
    assert avrflow.run_command("detect", "m.yaml", "d.npy").stderr == ""


@pytest.mark.parametrize("offset", [1e5, -3e7, 4e9])
@pytest.mark.parametrize("name", ["x.npy", "x.csv", "-"])
def test_large_offset_loses_no_precision(avrflow, offset, name):
    x = np.round(CLEAN, 4)
    expected, _ = detect_beats(avrflow, x)
    np.save(avrflow.directory / "x.npy", x + offset)
    text = format_table("hz", x + offset)
    avrflow.write_file("x.csv", text)
    assert avrflow.read_event_samples("detect", "ecg", name, "--rate", RATE, stdin=text) == expected
    avrflow("convert", name, "-o", "copy.npy", stdin=text)
    np.testing.assert_allclose(
        np.load(avrflow.directory / "copy.npy").ravel() - offset, x, atol=1e-5
    )
    copied = np.array(avrflow("convert", name, stdin=text).split()[1:], float)
    np.testing.assert_allclose(copied - offset, x, atol=1e-5)


def test_offset_dependent_graph_keeps_offset_and_warns(avrflow):
    np.save(avrflow.directory / "x.npy", CLEAN + 1e5)
    graph = (
        "inputs: {signal: {}}\n"
        "nodes: {peaks: {use: threshold, in: signal, level: 100000.8, spacing: 50}}\n"
        "outputs: [peaks]"
    )
    beats, stderr = avrflow.run_events("run", avrflow.write_file("g.yaml", graph), "x.npy")
    assert_beats(beats)
    assert "offset of 100000" in stderr
