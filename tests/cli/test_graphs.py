"""Graph files: their features, limits and error messages."""

import resource
import shutil

import numpy as np
import pytest

GRAPH_HEADER = "inputs: {signal: {}}\noutputs: [a]\nnodes:\n"


def test_model_saved_by_graph_is_usable_twice_in_another_graph(avrflow, tmp_path, pulses):
    (tmp_path / "learn.yaml").write_text("""
nodes:
  demo: {use: generate, shape: pulses, length: 10000, jitter: 1, seed: 7}
  clean: {use: normalise, in: demo.signal, span: 200}
  windows: {use: window, in: clean, before: 3, after: 3}
  learn:
    use: train
    in: {windows: windows, truth: demo.truth}
    network: {hidden: [4]}
    risk: {tolerance: 1}
    steps: 500
    save: pulse.yaml
outputs: [learn.progress]
""")
    (tmp_path / "compare.yaml").write_text("""
inputs: {signal: {channels: 1}, truth: {kind: events}}
params: {model: {type: path, default: pulse.yaml}}
nodes:
  strict: {use: $model, in: signal, level: 0.9}
  lenient: {use: $model, in: signal, level: 0.3}
  strict_risk: {use: avr, in: {found: strict, truth: truth}, tolerance: 1}
  lenient_risk: {use: avr, in: {found: lenient, truth: truth}, tolerance: 1}
outputs: [strict_risk, lenient_risk]
""")
    progress = avrflow.read_rows("run", "learn.yaml")
    assert float(progress[-1]["loss"]) < float(progress[0]["loss"]) / 2
    arguments = ("run", "compare.yaml", pulses / "test.npy")
    strict, lenient = (
        avrflow.read_rows(*arguments, "--show", f"{x}_risk")[0] for x in ("strict", "lenient")
    )
    assert int(strict["misses"]) > int(lenient["misses"])
    avrflow(*arguments, "-o", "out.csv")
    assert (tmp_path / "out.strict_risk.csv").read_text() in avrflow(*arguments)


def test_set_option_overrides_graph_and_node_parameters(avrflow, tmp_path):
    graph = "params: {gain: 2}\n" + GRAPH_HEADER + "  a: {use: map, in: signal, gain: $gain}"
    (tmp_path / "g.yaml").write_text(graph)
    settings = ("--set", "gain=3", "--set", "a.offset=1")
    avrflow("run", "g.yaml", "-", *settings, "-o", "y.npy", stdin="1\n2\n")
    assert np.load(tmp_path / "y.npy").ravel().tolist() == [4, 7]


def test_missing_parameter_is_reported_once(avrflow):
    errors = avrflow.expect_error("check", "detect", status=2)
    assert "--set model=" in errors and errors.count("\n") == 1


def test_check_reports_all_errors_with_source_locations(avrflow, tmp_path):
    (tmp_path / "inner.yaml").write_text(
        GRAPH_HEADER + "  a: {use: threshold, in: signal, levl: 1}"
    )
    (tmp_path / "g.yaml").write_text(
        GRAPH_HEADER + "  a: {use: inner.yaml, in: signal}\n  b: {use: normalize, in: signal}\n"
    )
    errors = avrflow.expect_error("check", "g.yaml")
    assert (
        'inner.yaml:4:35: a/a: threshold has no parameter "levl"; did you mean "level"?' in errors
    )
    assert "used from g.yaml:4" in errors
    assert "g.yaml:5:12" in errors and 'did you mean "normalise"' in errors


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("a: {use: map, in: b}\n  b: {use: map, in: a}", "cycle"),
        ("a: {use: g.yaml, in: signal}", "uses itself"),
        ("a: {use: map, in: signl}", 'did you mean "signal"'),
        ("a: {use: map, in: signal, gain: 1, gain: 2}", "given twice"),
        ("a: {use: map, in: signal, gain: $gain}", 'no parameter "gain"'),
        ('a: {use: map, in: signal, gain: "1,5"}', "decimals take a point"),
        ("a: {use: avr, in: [signal, signal], tolerance: 1}", "takes events"),
        ("a: {use: network, in: signal, weights: 1}", "2 weights"),
        ("a: {use: map, in: signal", "not valid YAML"),
    ],
)
def test_invalid_graph_is_rejected_with_source_location(avrflow, tmp_path, nodes, message):
    (tmp_path / "g.yaml").write_text(GRAPH_HEADER + "  " + nodes)
    errors = avrflow.expect_error("run", "g.yaml", "-", "-o", "out.csv", stdin="1\n")
    assert message in errors and "g.yaml:" in errors
    assert not (tmp_path / "out.csv").exists()


def limit_memory_and_cpu():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60)
)


@pytest.mark.parametrize(
    "text",
    [
        ALIAS_BOMB,
        "nodes: " + "[" * 100000,
        "nodes: " + "[" * 40 + "]" * 40,
        "about: " + "x" * 2**25,
        GRAPH_HEADER + "".join(f"  n{i}: {{use: map, in: signal}}\n" for i in range(2000)),
        GRAPH_HEADER + "  a: {use: window, in: signal, before: 1e12}",
        GRAPH_HEADER + "  a: {use: threshold, in: signal, spacing: 1e12}",
        GRAPH_HEADER + "  a: {use: network, in: signal, hidden: [4096, 4096, 4096], weights: 1}",
    ],
    ids=["aliases", "brackets", "nesting", "bytes", "nodes", "window", "spacing", "weights"],
)
def test_graph_exceeding_limit_is_rejected(avrflow, tmp_path, text):
    (tmp_path / "g.yaml").write_text(text)
    set_limits = None if avrflow.sanitised else limit_memory_and_cpu
    assert "limit" in avrflow.expect_error("check", "g.yaml", preexec_fn=set_limits)


@pytest.mark.parametrize(
    "node",
    [
        "{use: write, in: signal, path: stolen.csv}",
        "{use: read, path: test.npy}",
        "{use: other.yaml, in: signal}",
        "{use: train, in: [signal, events], risk: {tolerance: 1}, save: stolen.csv}",
        "{use: augment, in: [signal, events], noise: 1, noise_files: test.npy}",
    ],
)
@pytest.mark.parametrize("format_line", ["format: 1\n", ""])
def test_model_cannot_access_other_files(avrflow, tmp_path, pulses, node, format_line):
    shutil.copy(pulses / "test.npy", tmp_path)
    shutil.copy(pulses / "model.yaml", tmp_path / "other.yaml")
    text = (pulses / "model.yaml").read_text().replace("format: 1\n", format_line)
    (tmp_path / "m.yaml").write_text(text.replace("\nnodes:\n", f"\nnodes:\n  extra: {node}\n"))
    assert "a model" in avrflow.expect_error("detect", "m.yaml", "test.npy")
    assert not (tmp_path / "stolen.csv").exists()


def test_model_with_newer_format_is_rejected(avrflow, tmp_path, pulses):
    text = (pulses / "model.yaml").read_text().replace("format: 1", "format: 99")
    (tmp_path / "m.yaml").write_text(text)
    assert "newer avrflow" in avrflow.expect_error("detect", "m.yaml", pulses / "test.npy")


def test_truncated_model_is_rejected(avrflow, tmp_path, pulses):
    text = (pulses / "model.yaml").read_text()
    for fraction in (0.1, 0.5, 0.99):
        (tmp_path / "m.yaml").write_text(text[: int(fraction * len(text))])
        assert "m.yaml" in avrflow.expect_error("detect", "m.yaml", pulses / "test.npy")
