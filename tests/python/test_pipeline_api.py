"""Bundles, bound inputs, records with classes and threshold curves in the package."""

import pickle

import numpy as np
import pandas as pd

import avrflow

GRAPH = """
inputs: {first: {}, second: {}, marks: {kind: events}}
nodes:
  sum: {use: combine, in: [first, second], operation: sum}
  values: {use: measure_events, in: [marks, sum], statistics: value}
outputs: [values]
"""


def test_run_binds_arrays_and_files_to_inputs(tmp_path):
    first, second = np.random.default_rng(1).normal(size=(2, 100)).astype(np.float32)
    np.save(tmp_path / "second.npy", second)
    inputs = {"first": first, "second": tmp_path / "second.npy", "marks": {"P": [3], "S": [50, 99]}}
    rows = avrflow.run(GRAPH, inputs=inputs, rate=10)["values"]
    assert list(rows["label"]) == ["P", "S", "S"] and list(rows["time_s"]) == [0.3, 5, 9.9]
    assert np.array_equal(rows["value"], (first + second)[[3, 50, 99]])


def test_bundle_is_a_model(pulses):
    x = np.load(pulses / "test.npy")
    settings = {"first": pulses / "model.yaml", "second": "pulse"}
    expected = avrflow.run("ensemble", x, settings=settings)["events"]
    model = pickle.loads(pickle.dumps(avrflow.bundle("ensemble", settings)))
    stream = model.stream()
    for events in (model.detect(x), np.concatenate([stream.push(x), stream.finish()])):
        assert len(events) > 100 and np.array_equal(events["sample"], expected["sample"])


def test_threshold_curve_matches_the_command(command, pulses):
    model, recording = avrflow.load(pulses / "model.yaml"), pulses / "test.npy"
    command("score", pulses / "model.yaml", recording, "--threshold-curve", "curve.csv")
    expected = pd.read_csv(command.directory / "curve.csv")
    events = model.changed(level=0.01).detect(recording)
    for score in (
        model.score(recording, threshold_curve=True),
        avrflow.score(
            events, pulses / "test.events.csv", tolerance=2, threshold_curve=expected["threshold"]
        ),
    ):
        pd.testing.assert_frame_equal(pd.DataFrame(score["threshold_curve"]), expected)
