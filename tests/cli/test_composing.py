"""The explain command, the generated reference docs, and the library's example graphs."""

import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import numpy as np
import pytest
import wfdb
import yaml

ROOT = Path(__file__).resolve().parents[2]
CHAIN = r"""
inputs: {x: {}}
nodes:
  'a "b" \N <c> &amp;': {use: fir, in: x, taps: [1, 2, 3, 4, 5], ahead: 3}
  slow: {use: decimate, in: 'a "b" \N <c> &amp;', factor: 4}
  peaks: {use: threshold, in: slow, spacing: 8}
outputs: [peaks]
"""


def test_explain_sums_delays_and_costs(avrflow, tmp_path):
    (tmp_path / "g.yaml").write_text(CHAIN)
    graph = avrflow.read_json("explain", "g.yaml", "--rate", 200)
    _, fir, slow, peaks = graph["nodes"]
    assert (fir["rate"], fir["delay_samples"], fir["multiply_adds"]) == (200, 3, 5)
    assert slow["rate"] == 50
    assert peaks["delay_samples"] == slow["delay_samples"] + 8 == graph["delay_samples"]
    assert graph["multiply_adds"] == pytest.approx(sum(n["multiply_adds"] for n in graph["nodes"]))
    assert f"{5 * graph['delay_samples']:g} ms" in avrflow("explain", "g.yaml", "--rate", 200)
    assert "--rate" in avrflow("explain", "g.yaml")


def test_explain_dot_output_escapes_node_names(avrflow, tmp_path):
    (tmp_path / "g.yaml").write_text(CHAIN)
    dot = avrflow.run_command("explain", "g.yaml", "--dot").stdout
    svg = ElementTree.fromstring(subprocess.check_output(["dot", "-Tsvg"], input=dot))
    assert r'a "b" \N <c> &amp;: fir' in svg.itertext()
    assert sum(element.get("class") == "edge" for element in svg.iter()) == 4


@pytest.mark.parametrize(
    ("option", "name"), [("--markdown", "nodes.md"), ("--schema", "graph.schema.json")]
)
def test_generated_docs_are_current(avrflow, option, name):
    is_current = avrflow("nodes", option) == (ROOT / "docs" / name).read_text()
    assert is_current, "run ./dev docs"


@pytest.fixture
def schema(avrflow):
    document = json.loads(avrflow("nodes", "--schema"))
    jsonschema.Draft7Validator.check_schema(document)
    return jsonschema.Draft7Validator(document)


def test_schema_accepts_shipped_graphs_and_trained_model(schema, pulses):
    for path in [*(ROOT / "graphs" / "library").rglob("*.yaml"), pulses / "model.yaml"]:
        schema.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    ("node", "is_valid"),
    [
        ("use: threshold, level: [0.5], spacing: 50ms", True),
        ("use: threshold, level: ~", True),
        ("use: waveform, span: 100", True),
        ("use: treshold", False),
        ("use: threshold, levl: 1", False),
        ("use: threshold, spacing: 5 parsecs", False),
        ("use: decimate", False),
        ("use: decimate, factor: 0", False),
        ("use: map, function: cube", False),
    ],
)
def test_schema_agrees_with_check(avrflow, schema, tmp_path, node, is_valid):
    text = f"inputs: {{x: {{}}}}\nnodes: {{n: {{in: x, {node}}}}}\noutputs: [n]\n"
    (tmp_path / "g.yaml").write_text(text)
    assert schema.is_valid(yaml.safe_load(text)) == is_valid
    avrflow("check", "g.yaml", status=0 if is_valid else 1)


def test_heart_rate_reads_stdin(avrflow, data_directory):
    record = str(data_directory / "ecg_mitdb" / "115")
    samples = wfdb.rdrecord(record, sampto=21600).p_signal[:, 0]
    annotations = wfdb.rdann(record, "atr", sampto=21600)
    beats = annotations.sample[np.array(annotations.symbol) == "N"]
    rows = avrflow.read_rows(
        "run", "heart_rate", "-", "--rate", 360, stdin="\n".join(map(str, samples))
    )
    rate = np.median([float(row["per_minute"]) for row in rows[1:]])
    assert rate == pytest.approx(60 * 360 / np.median(np.diff(beats)), rel=0.02)


def test_compare_graph_scores_each_model_separately(avrflow, pulses, tmp_path):
    (tmp_path / "peaks.yaml").write_text(
        "{inputs: {x: {}}, nodes: {peaks: {use: threshold, in: x}}, outputs: [peaks]}"
    )
    models = {"first": pulses / "model.yaml", "second": "peaks.yaml"}
    arguments = ["run", "compare", pulses / "test.npy", "--set", "tolerance=2"]
    for name, model in models.items():
        arguments += ["--set", f"{name}={model}"]
    for name, model in models.items():
        expected = avrflow.read_json("score", model, pulses / "test.npy", "--tolerance", 2)
        assert avrflow.read_json(*arguments, "--show", f"{name}_risk")["avr"] == expected["avr"]
    first, second = (
        avrflow.read_event_samples("detect", m, pulses / "test.npy") for m in models.values()
    )
    expected = [sample for sample in first if np.abs(np.array(second) - sample).min() > 2]
    assert expected and avrflow.read_event_samples(*arguments, "--show", "only_first") == expected


def test_gated_graph_keeps_only_large_steps(avrflow, tmp_path):
    levels = np.repeat(np.cumsum([0] + [1.5, -4, -1.5, 4] * 10), 50)
    np.save(tmp_path / "x.npy", levels + np.random.default_rng(1).normal(0, 0.1, len(levels)))
    assert len(avrflow.read_event_samples("detect", "step", "x.npy")) >= 40
    high = avrflow.read_event_samples("run", "gated", "x.npy", "--set", "height=3")
    assert high == list(range(100, len(levels), 100))


def test_online_learning_outperforms_frozen_model_on_drifting_signal(avrflow, pulses, tmp_path):
    avrflow("generate", "pulses", "--length", 200000, "--seed", 3, "-o", "x.npy")
    direct = np.load(tmp_path / "x.npy").ravel()
    echo = np.linspace(0, 1, len(direct))
    np.save(tmp_path / "x.npy", (1 - echo) * direct + echo * np.roll(direct, 5))
    arguments = ["run", "drift", "x.npy", "--set", f"frozen={pulses / 'model.yaml'}", "--show"]
    frozen, online = (
        avrflow.read_json(*arguments, f"{name}_risk")["avr"] for name in ("frozen", "online")
    )
    assert online < 0.7 * frozen
