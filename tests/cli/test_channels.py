"""Channel selection in detection and in training."""

import numpy as np
import pytest
import yaml
from synthetic import CLEAN, RATE, assert_beats, format_table

SAMPLE_COUNT = len(CLEAN)
NOISE = np.random.default_rng(3).normal(0, 0.3, SAMPLE_COUNT)
QUICK = ("--tolerance", 2, "--effort", 0.03, "--set", "varied.flip=0")


@pytest.mark.parametrize(
    ("header", "other", "name"),
    [
        ("acc_z,ECG", NOISE, "ECG"),
        ("V,chest_ekg", NOISE, "chest_ekg"),
        ("Resp,MLII", NOISE, "MLII"),
        ("a (g),b (mV)", NOISE, "b (mV)"),
        ("a,b", np.full(SAMPLE_COUNT, 7), "b"),
        ("packet,b", np.arange(SAMPLE_COUNT) % 256, "b"),
        ("when,b", 1e9 + np.arange(SAMPLE_COUNT) * 2.5, "b"),
        ("ECG1,ECG2", np.zeros(SAMPLE_COUNT), "ECG2"),
    ],
)
def test_ecg_selects_identified_channel_and_reports_it(avrflow, header, other, name):
    path = avrflow.write_file("x.csv", format_table(header, other, CLEAN))
    for command in (("detect", "ecg"), ("run", "heart_rate")):
        beats, stderr = avrflow.run_events(*command, path, "--rate", RATE)
        assert_beats(beats)
        assert f"using the channel {name} of" in stderr


def test_ecg_selects_channel_by_sensor_metadata(avrflow):
    header = '# {"sensor": ["EDA", "ECG"], "label": ["A1", "A2"], "column": ["A1", "A2"]}\n# End'
    text = format_table(header, NOISE, CLEAN)
    assert_beats(avrflow.read_event_samples("detect", "ecg", "-", "--rate", RATE, stdin=text))


@pytest.mark.parametrize("header", ["a,b", "a (mV),b (mV)"])
def test_ambiguous_channel_error_lists_channels(avrflow, header):
    path = avrflow.write_file("x.csv", format_table(header, NOISE, CLEAN))
    message = avrflow.expect_error("detect", "ecg", path, "--rate", RATE)
    assert header.replace(",", ", ") in message and "--channels" in message
    assert_beats(avrflow.read_event_samples("detect", "ecg", path, "--rate", RATE, "--channels", 1))


def test_selecting_duplicate_channel_name_is_rejected(avrflow):
    path = avrflow.write_file("x.csv", format_table("EMG,EMG", NOISE, CLEAN))
    assert "by index" in avrflow.expect_error("convert", path, "--channels", "EMG")


@pytest.fixture
def save_pulse_table(avrflow, pulses):
    """A function that saves a table with columns in `order`: p(ulses), n(oise) or c(ounter)."""
    signal = np.load(pulses / "test.npy").ravel()[:4000].astype(float)
    labels = np.loadtxt(pulses / "test.events.csv", int, delimiter=",", skiprows=1, usecols=0)
    columns = {"p": signal, "n": NOISE[:4000], "c": np.arange(4000)}

    def save_table(name, header, order):
        avrflow.write_file(f"{name}.events.csv", format_table("sample", labels[labels < 4000]))
        return avrflow.write_file(f"{name}.csv", format_table(header, *map(columns.get, order)))

    return save_table


def test_train_and_detect_match_channel_names_in_any_order_and_case(avrflow, save_pulse_table):
    first, swapped = (
        save_pulse_table("a", "left,right", "pn"),
        save_pulse_table("b", "RIGHT,Left", "np"),
    )
    model = avrflow("train", first, save_pulse_table("c", "left,right", "pn"), *QUICK, "-o", "-")
    assert avrflow("train", first, swapped, *QUICK, "-o", "-") == model
    avrflow.write_file("m.yaml", model)
    assert avrflow("detect", "m.yaml", swapped) == avrflow("detect", "m.yaml", first)
    other = save_pulse_table("d", "right,up", "np")
    assert "left, right" in avrflow.expect_error("detect", "m.yaml", other)
    assert "--channels" in avrflow.expect_error("train", first, other, *QUICK, "-o", "-")


def test_duplicate_channel_names_are_matched_by_index(avrflow, save_pulse_table):
    path = save_pulse_table("a", "EMG,EMG", "np")
    avrflow("train", path, *QUICK, "-o", "m.yaml")
    expected = avrflow("detect", "m.yaml", path, "--channels", "0,1")
    assert avrflow("detect", "m.yaml", path) == expected and expected.count("\n") > 100


def test_train_excludes_counter_column(avrflow, save_pulse_table):
    result = avrflow.run_command(
        "train", save_pulse_table("a", "x1,packet", "pc"), *QUICK, "-o", "-"
    )
    assert yaml.safe_load(result.stdout)["inputs"]["signal"]["select"] == ["x1"]
    assert "packet is a clock or a counter" in result.stderr


def test_model_with_unnamed_channel_requires_channel_selection(avrflow, pulses):
    np.save(avrflow.directory / "two.npy", np.c_[NOISE, CLEAN])
    assert "0, 1; choose with --channels" in avrflow.expect_error(
        "detect", pulses / "model.yaml", "two.npy"
    )
