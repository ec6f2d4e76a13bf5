"""Training, scoring, reading, graphs, reports and the export."""

import re
import signal
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import wfdb

import avrflow

pytestmark = pytest.mark.filterwarnings("ignore::avrflow.Warning")


def test_train_matches_command(pulses, tmp_path):
    recording = avrflow.read(pulses / "train.npy")
    model = avrflow.train(
        [recording.samples[:, 0]],
        [recording.labels["sample"]],
        tolerance=2,
        effort=0.1,
        settings={"candidate": {}},
    )
    model.save(tmp_path / "model.yaml")
    assert (tmp_path / "model.yaml").read_text() == (pulses / "model.yaml").read_text()
    assert "false alarms" in model.describe()


def test_train_holds_out_whole_groups(x, labels):
    options = {"tolerance": 2, "effort": 0.01}
    model = avrflow.train([x] * 3, [labels] * 3, groups=["a", "b", "a"], **options)
    assert "2 folds of 2 groups" in model.describe()
    with pytest.raises(avrflow.UsageError, match="one name for each of the 3"):
        avrflow.train([x] * 3, [labels] * 3, groups=["a"], **options)


def test_train_supports_classes_and_fine_tuning(x, labels):
    both_polarities = np.concatenate([x, -x])
    reference_labels = {"up": labels, "down": labels + len(x)}
    model = avrflow.train(
        both_polarities,
        reference_labels,
        rate=100,
        tolerance="20ms",
        classes=True,
        effort=0.1,
        settings={"candidate": {}},
    )
    assert (model.rate, model.channels, model.classes) == (100, 1, ["down", "up"])
    events = model.detect(both_polarities, rate=100)
    assert set(events["label"]) == {"down", "up"}
    stream = model.stream(100)
    assert np.array_equal(np.concatenate([stream.push(both_polarities), stream.finish()]), events)
    model_score = model.score(both_polarities, reference_labels, rate=100)
    event_score = avrflow.score(events, reference_labels, tolerance=2, classes=True)
    assert [model_score["classes"][c]["hits"] for c in reference_labels] == [
        event_score["classes"][c]["hits"] for c in reference_labels
    ]
    tuned = avrflow.train(
        both_polarities, reference_labels, rate=100, tolerance=2, start_from=model, effort=0.02
    )
    assert tuned.classes == model.classes
    assert not np.array_equal(tuned.scores(x, 100), model.scores(x, 100))


def test_sigint_interrupts_training_and_leaves_package_usable(pulses):
    script = f"""
import avrflow, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    print("training", flush=True)
    avrflow.train({str(pulses / "train.npy")!r}, tolerance=2, effort=10000)
except KeyboardInterrupt:
    print(len(avrflow.load({str(pulses / "model.yaml")!r}).detect({str(pulses / "test.npy")!r})))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert int(process.communicate(timeout=30)[0]) > 100
        finally:
            process.kill()


def test_score_matches_command(command, pulses, model, x, labels):
    options = ("--tolerance", 1, "--cost", "miss=3,displacement=0.5")
    score_options = {"tolerance": 1, "cost": {"miss": 3, "displacement": [0.5]}}
    command_score = command.read_json("score", pulses / "model.yaml", pulses / "test.npy", *options)
    assert model.score(pulses / "test.npy", **score_options) == command_score
    assert model.score(x, labels, **score_options)["avr"] == command_score["avr"]

    command("detect", pulses / "model.yaml", pulses / "test.npy", "-o", "found.csv")
    expected = command.read_json(
        "score", "--found", "found.csv", "--labels", pulses / "test.events.csv", *options
    )
    mask = np.isin(np.arange(len(x)), labels)
    events = model.detect(x)
    label_variants = (labels[::-1], list(labels), labels.astype(float), mask, mask.astype(int))
    for label_variant in (
        *label_variants,
        pd.DataFrame({"sample": labels}),
        pulses / "test.events.csv",
    ):
        assert avrflow.score(events, label_variant, **score_options) == expected
    assert avrflow.score(events["sample"], labels, **score_options) == expected
    score_options["tolerance"] = timedelta(milliseconds=10)
    assert avrflow.score(events, labels, rate=100, **score_options) == expected


def test_score_counts_match_known_example():
    score = avrflow.score([10, 10, 22, 50], [10, 20, 30], tolerance="20ms", rate=100)
    assert [score[key] for key in ("hits", "misses", "multiples", "false_alarms")] == [2, 1, 1, 1]
    assert avrflow.score([], [], tolerance=1)["f1"] is None


def test_invalid_labels_are_reported(model, x, labels):
    with pytest.raises(avrflow.UsageError, match="seconds"):
        avrflow.score([1], labels / 360, tolerance=1)
    with pytest.raises(avrflow.Error, match="rate="):
        avrflow.score([1], [1], tolerance="1s")
    with pytest.raises(avrflow.UsageError, match="2 recordings"):
        avrflow.train([x, x], [labels], tolerance=2)
    with pytest.raises(avrflow.Error, match="no labels"):
        avrflow.train(x, tolerance=2)


def test_merged_scores_equal_combined_score(command, pulses, model):
    paths = [pulses / "test.npy", pulses / "train.npy"]
    merged = avrflow.merge_scores(model.score(path) for path in reversed(paths))
    assert merged == model.score(paths) == model.score(pulses)
    assert merged == command.read_json("score", pulses / "model.yaml", pulses)


def test_read_agrees_with_wfdb(data_directory):
    path = data_directory / "ecg_mitdb" / "101"
    expected, actual = wfdb.rdrecord(path), avrflow.read(path.with_suffix(".hea"), only="N")
    np.testing.assert_allclose(actual.samples, expected.p_signal, atol=1e-6)
    assert (actual.rate, actual.channels, actual.units) == (
        expected.fs,
        expected.sig_name,
        expected.units,
    )
    annotations = wfdb.rdann(str(path), "atr")
    assert list(actual.labels["sample"]) == list(
        annotations.sample[np.array(annotations.symbol) == "N"]
    )
    assert len(avrflow.read_labels(path.with_suffix(".atr"), only="N")) == len(actual.labels)


def test_read_finds_labels_in_column(tmp_path):
    (tmp_path / "x.csv").write_text("x,label\n0.5,0\n1.5,1\n2.5,0\n")
    recording = avrflow.read(tmp_path / "x.csv", rate=10)
    assert recording.samples.tolist() == [[0.5], [1.5], [2.5]]
    assert list(recording.labels["sample"]) == [1]


def test_run_returns_signals_events_and_records(x, labels):
    graph = """
inputs: {signal: {}, truth: {kind: events}}
params: {gain: 1}
nodes:
  scaled: {use: map, in: signal, gain: $gain}
  found: {use: threshold, in: scaled}
  risk: {use: avr, in: [found, truth], tolerance: 2}
outputs: [scaled, found, risk]
"""
    outputs = avrflow.run(graph, x, labels, settings={"gain": 2, "found.level": 1.5})
    assert np.array_equal(outputs["scaled"], 2 * x[:, None])
    assert np.array_equal(outputs["found"]["score"], 2 * x[outputs["found"]["sample"]])
    assert outputs["found"]["score"].min() >= 1.5
    assert (
        outputs["risk"]["hits"][-1] == avrflow.score(outputs["found"], labels, tolerance=2)["hits"]
    )


def test_report_matches_command(command, pulses, model, x, tmp_path):
    avrflow.report(model, pulses / "test.npy", output=tmp_path / "ours.html")
    expected = command("report", pulses / "model.yaml", pulses / "test.npy", "-o", "-")
    assert (tmp_path / "ours.html").read_text() == expected
    avrflow.report(model, x, output=tmp_path / "unlabelled.html")
    assert "<html" in (tmp_path / "unlabelled.html").read_text()


def test_exported_model_reproduces_scores_from_features(model, x, tmp_path):
    model.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (scores,) = session.run(None, {"features": model.features(x)})
    np.testing.assert_allclose(scores, model.scores(x), rtol=0, atol=1e-5, strict=True)


@pytest.mark.parametrize("page", ["python.md", "onnx.md"])
def test_manual_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    (example,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    exec(example, {})
    assert list(tmp_path.iterdir())
