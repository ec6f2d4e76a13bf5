"""A model's declared outputs, and tasks on graphs that do not end in a threshold."""

import io
import json
import re

import numpy as np
import pytest
import yaml


@pytest.fixture
def gated(avrflow, pulses):
    """The trained model with a gate after its decoder, which passes every event."""
    model = yaml.safe_load((pulses / "model.yaml").read_text())
    model["nodes"]["any"] = {"use": "threshold", "in": "network", "level": 0.01}
    model["nodes"]["gated"] = {"use": "gate", "in": ["events", "any"], "within": 3}
    model["outputs"] = ["gated"]
    return avrflow.write_file("gated.yaml", yaml.safe_dump(model, sort_keys=False))


def test_trained_model_declares_its_outputs(pulses):
    outputs = yaml.safe_load((pulses / "model.yaml").read_text())["outputs"]
    assert list(outputs) == ["events", "scores", "features"]


def test_run_gives_events_of_model_by_default(avrflow, pulses):
    job = pulses / "model.yaml", pulses / "test.npy"
    assert avrflow("run", *job) == avrflow("detect", *job)


@pytest.mark.parametrize("name", ["features", "scores"])
def test_declared_output_equals_inferred_output(avrflow, pulses, gated, name):
    def load_output(*arguments):
        done = avrflow.run_command(*arguments, pulses / "test.npy", "--to", "npy")
        return np.load(io.BytesIO(done.stdout))

    user = (
        "inputs: {signal: {}}\n"
        f"nodes: {{model: {{use: {pulses}/model.yaml, in: signal}}}}\n"
        f"outputs: [model.{name}]"
    )
    inferred = load_output("detect", gated, "--give", name)
    assert inferred.shape == (20000, 2 if name == "features" else 1)
    for declared in (
        load_output("detect", pulses / "model.yaml", "--give", name),
        load_output("run", pulses / "model.yaml", "--show", name),
        load_output("run", avrflow.write_file("user.yaml", user)),
    ):
        np.testing.assert_array_equal(declared, inferred)


def test_report_sweeps_threshold_through_gate(avrflow, pulses, gated):
    def load_sweep(model):
        page = avrflow("report", model, pulses / "test.npy", "-o", "-")
        return json.loads(re.search(r'"sweep":(\[\[.*?\]\])', page)[1])

    sweep = load_sweep(gated)
    assert len(sweep) > 50
    assert sweep[10:] == load_sweep(pulses / "model.yaml")[10:]


def test_repair_tune_and_export_accept_gated_model(avrflow, pulses, gated):
    recording = pulses / "train.npy"
    expected = avrflow("repair", pulses / "model.yaml", recording, "-o", "-")
    assert avrflow("repair", gated, recording, "-o", "-") == expected
    tuned = avrflow.read_json("tune", gated, recording, "--set", "level=1.5", "-o", "tuned.yaml")
    assert tuned["avr"] < tuned["before"]["avr"] / 2
    facts = avrflow.read_json("export", gated, "-o", "gated.onnx")
    assert facts["decoding"][-1]["use"] == "gate"


def test_report_and_repair_accept_graph_without_single_decoder(avrflow, pulses):
    graph = avrflow.write_file(
        "merged.yaml",
        "inputs: {signal: {}}\n"
        "nodes:\n"
        "  learned: {use: pulse, in: signal}\n"
        "  high: {use: threshold, in: signal, level: 0.8}\n"
        "  either: {use: merge, in: [learned, high], within: 1}\n"
        "outputs: [either]",
    )
    job = graph, pulses / "test.npy", "--tolerance", 2
    hit_count = avrflow.read_json("score", *job)["hits"]
    assert f'"hits":{hit_count}' in avrflow("report", *job, "-o", "-")
    assert f"{hit_count} labels matched" in avrflow.run_command("repair", *job, "-o", "-").stderr
