"""Bundles, inputs with their own files, and the agreement of check with run."""

import json
import shutil
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml

FORMAT_1 = Path(__file__).parent / "format1"
PAIR = """inputs: {first: {channels: 1}, second: {channels: 1}}
nodes:
  a: {use: threshold, in: first}
  b: {use: threshold, in: second}
  both: {use: gate, in: {events: a, by: b}, within: 20ms}
outputs: [both]"""
SCORER = """inputs: {found: {kind: events}, truth: {kind: events}}
nodes: {risk: {use: avr, in: [found, truth], tolerance: 20ms}}
outputs: [risk]"""


def write_peaks(avrflow, name, samples, rate=100):
    x = np.random.default_rng(1).uniform(0, 0.1, 1000) + np.isin(np.arange(1000), samples)
    return avrflow.write_file(
        name, f"# sample rate: {rate} Hz\nx\n" + "".join(f"{v:.3f}\n" for v in x)
    )


@pytest.fixture
def pair(avrflow):
    write_peaks(avrflow, "a.csv", [100, 200, 300])
    write_peaks(avrflow, "b.csv", [101, 250, 298])
    return avrflow.write_file("pair.yaml", PAIR)


@pytest.mark.parametrize(
    "sources",
    [
        ["--input", "first=a.csv", "--input", "second=b.csv"],
        ["a.csv", "--input", "second=b.csv"],
        ["b.csv", "--input", "first=a.csv"],
        ["--input", "first=a.csv", "--input", "second=-"],
    ],
)
def test_each_input_reads_its_own_recording(avrflow, pair, tmp_path, sources):
    stdin = (tmp_path / "b.csv").read_text()
    assert avrflow.read_event_samples("run", pair, *sources, stdin=stdin) == [100, 300]
    avrflow("check", pair, *sources, stdin=stdin)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ("a.csv b.csv", "--input second=FILE"),
        ("--input second=b.csv", 'the input "first" is unbound'),
        ("--input first=a.csv --input secnd=b.csv", 'did you mean "second"'),
        ("a.csv --input second=a.csv --input second=b.csv", "bound twice"),
        ("--input first=- --input second=-", "only once"),
        ("a.csv --input first=a.csv --input second=b.csv", "would not be used"),
        ("a.csv b.csv --input second=b.csv", "takes one recording"),
        ("--input a.csv", "expected name=file"),
    ],
)
@pytest.mark.parametrize("command", ["run", "check"])
def test_wrong_binding_is_an_error(avrflow, pair, command, sources, message):
    assert message in avrflow.expect_error(command, pair, *sources.split(), status=2)


def test_inputs_at_different_rates_cannot_be_joined(avrflow, pair):
    write_peaks(avrflow, "b.csv", [100], rate=200)
    assert "different sample rates" in avrflow.expect_error(
        "run", pair, "a.csv", "--input", "second=b.csv"
    )


@pytest.mark.parametrize(
    "sources",
    [
        "a.csv --input found=found.csv",
        "--input found=found.csv --input truth=a.events.csv --rate 100",
    ],
)
def test_each_input_reads_its_own_labels(avrflow, pair, sources):
    avrflow.write_file("a.events.csv", "sample\n100\n200\n300\n")
    avrflow.write_file("found.csv", "time_s\n1.01\n2.5\n2.99\n9\n")
    score = avrflow.read_json("run", avrflow.write_file("g.yaml", SCORER), *sources.split())
    assert [score[key] for key in ("hits", "misses", "false_alarms")] == [2, 1, 2]


@pytest.mark.parametrize(
    "node",
    [
        "use: select, channels: [Z]",
        "use: select, channels: [2]",
        "use: threshold, level: [1, 2, 3]",
        "use: iir, high: 4000",
    ],
)
def test_check_accepts_a_graph_that_some_recording_fits(avrflow, node):
    avrflow.write_file(
        "g.yaml", f"{{inputs: {{x: {{}}}}, nodes: {{n: {{in: x, {node}}}}}, outputs: [n]}}"
    )
    avrflow("run", "g.yaml", avrflow.write_file("x.csv", "E,N,Z\n1,2,3\n4,5,6\n"), "--rate", 16000)
    avrflow("check", "g.yaml")
    avrflow("check", "g.yaml", avrflow.write_file("y.csv", "E\n1\n4\n"), "--rate", 100, status=1)


@pytest.mark.parametrize("output", ["events", "scores", "features"])
def test_nested_model_without_declared_outputs_has_all_three(avrflow, tmp_path, output):
    model = FORMAT_1 / "waveform.yaml"
    assert isinstance((document := yaml.safe_load(model.read_text()))["outputs"], list)
    np.save(
        tmp_path / "x.npy",
        np.random.default_rng(1).normal(size=(500, document["inputs"]["signal"]["channels"])),
    )
    options = ("x.npy", "--rate", document["inputs"]["signal"].get("rate") or 100)
    graph = (
        f"{{inputs: {{x: {{}}}}, nodes: {{m: {{use: '{model}', in: x}}}}, outputs: [m.{output}]}}"
    )
    expected = avrflow("detect", model, *options, "--give", output)
    assert avrflow("run", avrflow.write_file("g.yaml", graph), *options) == expected


@pytest.fixture
def nested(avrflow, pulses, tmp_path):
    """A graph in a directory of parts. Two levels down, a parameter names its model."""
    avrflow.write_file(
        "parts/inner.yaml",
        """inputs: {x: {}}
params: {model: {type: path}, level: 0.5}
nodes:
  scaled: {use: map, in: x, gain: 2}
  found: {use: $model, in: scaled, level: $level}
outputs: [found]""",
    )
    shutil.copy(pulses / "model.yaml", tmp_path / "parts")
    return avrflow.write_file(
        "parts/outer.yaml",
        """inputs: {signal: {}}
params: {model: {type: path, default: model.yaml}, level: 0.4}
nodes: {inner: {use: inner.yaml, in: signal, model: $model, level: $level}}
outputs: [inner]""",
    )


def test_bundle_needs_no_other_file(avrflow, nested, pulses, tmp_path):
    recording = pulses / "test.npy"
    expected = [
        avrflow("run", nested, recording, "--set", f"level={level}") for level in (0.4, 0.99)
    ]
    assert expected[0] != expected[1]
    assert "avrflow bundle" in avrflow.expect_error("detect", nested, recording)
    avrflow("bundle", nested, "-o", "one.yaml")
    shutil.rmtree(tmp_path / "parts")
    avrflow("bundle", "one.yaml", "-o", "again.yaml")
    for model in ("one.yaml", "again.yaml"):
        assert avrflow("detect", model, recording) == expected[0]
        assert avrflow("detect", model, recording, "--set", "level=0.99") == expected[1]
    assert 'no parameter "model"' in avrflow.expect_error(
        "detect", "one.yaml", recording, "--set", "model=pulse", status=2
    )
    score = avrflow.read_json("score", "one.yaml", recording)
    assert score["tolerance_samples"] == 2 and score["f1"] > 0.8
    avrflow("detect", "one.yaml", pulses, "-o", "found/")
    assert (tmp_path / "found" / "test.found.csv").read_text() == expected[0]
    schema = json.loads(avrflow("nodes", "--schema"))
    assert jsonschema.Draft7Validator(schema).is_valid(
        yaml.safe_load((tmp_path / "one.yaml").read_text())
    )


def test_bundled_ensemble_thresholds_the_mean_score(avrflow, pulses, tmp_path):
    recording, models = pulses / "test.npy", [pulses / "model.yaml", "pulse"]
    avrflow(
        "bundle",
        "ensemble",
        "--set",
        f"first={models[0]}",
        "--set",
        "second=pulse",
        "-o",
        "both.yaml",
    )
    scores = []
    for i, model in enumerate([*models, "both.yaml"]):
        avrflow("detect", model, recording, "--give", "scores", "-o", f"{i}.npy")
        scores.append(np.load(tmp_path / f"{i}.npy"))
    np.testing.assert_allclose(scores[2], np.mean(scores[:2], 0), atol=1e-7)
    assert avrflow.read_json("score", "both.yaml", recording, "--tolerance", 2)["f1"] > 0.8
    avrflow("report", "both.yaml", recording, "--tolerance", 2, "-o", "report.html")


def test_bundle_selects_the_channel_that_its_model_identifies(avrflow):
    beats = np.exp(-((np.arange(5000) % 200 - 100) ** 2) / 12) + np.random.default_rng(1).normal(
        0, 0.01, 5000
    )
    avrflow.write_file(
        "x.csv",
        "resp,ecg\n" + "".join(f"{np.sin(i / 150):.3f},{v:.3f}\n" for i, v in enumerate(beats)),
    )
    graph = "{inputs: {x: {}}, nodes: {beats: {use: ecg, in: x}}, outputs: [beats]}"
    avrflow("bundle", avrflow.write_file("g.yaml", graph), "-o", "m.yaml")
    assert avrflow.read_event_samples("detect", "m.yaml", "x.csv", "--rate", 250) == list(
        range(100, 5000, 200)
    )


def test_model_cannot_use_files_through_an_inline_graph(avrflow, tmp_path):
    inner = "{inputs: {y: {}}, nodes: {w: {use: write, in: y, path: out.csv}}, outputs: [y]}"
    graph = f"inputs: {{x: {{}}}}\nnodes: {{n: {{use: {inner}, in: x}}}}\noutputs: [n]\n"
    avrflow("check", avrflow.write_file("g.yaml", graph))
    assert "not allowed" in avrflow.expect_error("bundle", "g.yaml", "-o", "m.yaml")
    assert not (tmp_path / "m.yaml").exists()
    assert "not allowed" in avrflow.expect_error(
        "check", avrflow.write_file("m.yaml", graph + "format: 1")
    )
