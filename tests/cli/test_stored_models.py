"""Models that release 0.1.0 saved, in format 1, give the events that it stored beside them."""

import csv
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "format1"
each_model = pytest.mark.parametrize("name", ["classes", "spectrum", "waveform"])


def create_signal():
    """Two channels at 1 kHz, with a decaying burst of alternating sign every 0.7 s."""
    time = np.arange(30000)
    starts = np.arange(350, 29500, 700)
    signal = 0.05 * np.stack([np.sin(time**2 / 97), np.cos(time**2 / 53)], axis=1)
    burst = np.exp(-np.arange(200) / 40) * np.cos(np.arange(200) / 3)
    for index, start in enumerate(starts):
        signal[start : start + 200] += (-1) ** index * np.outer(burst, [1, 0.5])
    return signal.astype(np.float32), starts


@pytest.fixture
def recording(tmp_path):
    signal, starts = create_signal()
    np.save(tmp_path / "x.npy", signal)
    rows = [f"{start},{'down' if index % 2 else 'up'}\n" for index, start in enumerate(starts)]
    (tmp_path / "x.events.csv").write_text("".join(["sample,label\n", *rows]))
    return "x.npy", "--rate", 1000


@each_model
def test_stored_model_gives_stored_events(avrflow, recording, name):
    expected = list(csv.DictReader((FIXTURES / f"{name}.found.csv").read_text().splitlines()))
    actual = avrflow.read_rows("detect", FIXTURES / f"{name}.yaml", *recording)
    assert len(expected) > 30
    scores = [[float(row.pop("score")) for row in rows] for rows in (actual, expected)]
    assert actual == expected
    np.testing.assert_allclose(*scores, atol=0.001)


@each_model
def test_stored_model_works_in_other_tasks(avrflow, recording, name):
    model = FIXTURES / f"{name}.yaml"
    assert avrflow.read_json("score", model, *recording)["f1"] > 0.9
    assert avrflow.read_json("export", model, "-o", "m.onnx")["output"]["name"] == "scores"
    options = "--from", model, "--tolerance", "100ms", "--effort", 0.01
    assert avrflow.read_json("train", *recording, *options, "-o", "tuned.yaml")["fit"]["f1"] > 0.9
