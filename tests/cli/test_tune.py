"""avrflow tune, checked against grid searches and against avrflow score."""

import numpy as np
import pytest

RISK_OPTIONS = ("--tolerance", 3, "--cost", "displacement=0.3,0.6,0.9")
GRAPH_WITHOUT_PARAMS = """
inputs: {signal: {}}
nodes:
  response: {use: edge, in: signal, operator: canny, scale: 12}
  steps: {use: threshold, in: response}
outputs: [steps]
"""


@pytest.fixture
def step_runner(avrflow):
    avrflow("generate", "steps", "--length", 30000, "--seed", 3, "-o", "x.npy")
    return avrflow


def run_tune(avrflow, graph, *extra_arguments, output="tuned.yaml"):
    return avrflow.read_json("tune", graph, "x.npy", *RISK_OPTIONS, "-o", output, *extra_arguments)


def compute_risk(avrflow, graph, **settings):
    set_options = [
        word for name, value in settings.items() for word in ("--set", f"{name}={value}")
    ]
    return avrflow.read_json("score", graph, "x.npy", *RISK_OPTIONS, *set_options)["avr"]


def test_tune_matches_grid_search_and_saves_best_values(step_runner):
    tuned = run_tune(step_runner, "step_operator", "--set", "scale=9", "--set", "level=3")
    grid = [
        compute_risk(step_runner, "step_operator", scale=scale, level=level)
        for scale in (1, 1.5, 2, 3, 5)
        for level in (0.3, 0.45, 0.6, 0.8, 1.1)
    ]
    assert tuned["avr"] <= min(grid) + 0.003
    assert tuned["before"]["avr"] == compute_risk(step_runner, "step_operator", scale=9, level=3)
    assert compute_risk(step_runner, "tuned.yaml") == tuned["avr"]
    assert isinstance(tuned["values"]["spacing"], int)


@pytest.mark.parametrize("gain", [1e-5, 1e5])
def test_tune_is_invariant_to_signal_scale(step_runner, gain):
    baseline = run_tune(step_runner, "step_operator")
    np.save(step_runner.directory / "x.npy", gain * np.load(step_runner.directory / "x.npy"))
    scaled = run_tune(step_runner, "step_operator")
    assert scaled["avr"] == pytest.approx(baseline["avr"], abs=0.01)
    assert scaled["values"]["level"] == pytest.approx(gain * baseline["values"]["level"], rel=0.2)


def test_tune_varies_node_parameters_when_graph_has_none(step_runner):
    (step_runner.directory / "mine.yaml").write_text(GRAPH_WITHOUT_PARAMS)
    tuned = run_tune(step_runner, "mine.yaml")
    assert set(tuned["values"]) == {"response.scale", "steps.level"}
    assert compute_risk(step_runner, "tuned.yaml") == tuned["avr"] < 0.48 < tuned["before"]["avr"]


def test_vary_accepts_choices_and_ranges(step_runner):
    vary = ("--vary", "scale=3:8", "--vary", "level")
    risk_by_operator = {
        name: run_tune(step_runner, "step_operator", "--set", f"operator={name}", *vary)["avr"]
        for name in ("canny", "spacek", "sarkar_boyer")
    }
    tuned = run_tune(
        step_runner, "step_operator", "--vary", "operator=" + ",".join(risk_by_operator), *vary
    )
    assert tuned["values"]["operator"] == min(risk_by_operator, key=risk_by_operator.get)
    assert tuned["avr"] == min(risk_by_operator.values())
    assert 3 <= tuned["values"]["scale"] <= 8
    assert "spacing" not in tuned["values"]


def test_tuned_duration_keeps_its_unit(step_runner):
    extra_arguments = ("--rate", 1000, "--set", "scale=10ms")
    scale = run_tune(step_runner, "step_operator", *extra_arguments)["values"]["scale"]
    assert scale.endswith("s") and 0.001 < float(scale[:-1]) < 0.003


def test_costs_shift_tuned_model_threshold(step_runner):
    def tune_with_cost(cost):
        return step_runner.read_json(
            "tune", "step", "x.npy", "--tolerance", 3, "--cost", cost, "-o", "m.yaml"
        )

    high_miss_cost, high_false_alarm_cost = (
        tune_with_cost("miss=5"),
        tune_with_cost("false_alarm=5"),
    )
    assert high_miss_cost["values"]["level"] < high_false_alarm_cost["values"]["level"]
    assert high_miss_cost["misses"] < high_false_alarm_cost["misses"]
    assert (
        step_runner.read_json("score", "m.yaml", "x.npy")["misses"]
        == high_false_alarm_cost["misses"]
    )


def test_tune_supports_multi_file_graph_with_score_and_write_nodes(step_runner):
    (step_runner.directory / "mine.yaml").write_text(GRAPH_WITHOUT_PARAMS)
    (step_runner.directory / "outer.yaml").write_text("""
inputs: {signal: {}, truth: {kind: events}}
params: {width: 12, height: 0.1}
nodes:
  found: {use: mine.yaml, in: signal, response: {scale: $width}, steps: {level: $height}}
  log: {use: write, in: found, path: found.csv}
  risk: {use: avr, in: [found, truth], tolerance: 3, displacement: [0.3, 0.6, 0.9]}
outputs: [risk]
""")
    (step_runner.directory / "elsewhere").mkdir()
    tuned = run_tune(step_runner, "outer.yaml", output="elsewhere/tuned.yaml")
    assert not (step_runner.directory / "found.csv").exists()
    [row] = step_runner.read_rows("run", "elsewhere/tuned.yaml", "x.npy")
    assert float(row["avr"]) == pytest.approx(tuned["avr"]) and tuned["avr"] < 0.48
    assert (step_runner.directory / "found.csv").exists()


def test_tune_is_independent_of_thread_count_and_block_size(step_runner):
    single_threaded = run_tune(step_runner, "step_operator", "--threads", 1)
    assert run_tune(step_runner, "step_operator", "--threads", 2, "--block", 999) == single_threaded


@pytest.mark.parametrize(
    ("graph", "extra_arguments", "status", "message"),
    [
        ("step_operator", ("--vary", "levl"), 2, 'did you mean "level"'),
        ("step_operator", ("--set", "levl=1"), 2, 'did you mean "level"'),
        ("step_operator", ("--vary", "level=2:1"), 2, "expected LOW:HIGH"),
        ("step_operator", ("--vary", "operator"), 2, "no numeric initial value"),
        ("step_operator", ("--vary", "operator=canny,sobel"), 2, "sobel"),
        ("waveform", (), 1, "must output events"),
    ],
)
def test_tune_reports_untunable_parameters(step_runner, graph, extra_arguments, status, message):
    arguments = ("tune", graph, "x.npy", *RISK_OPTIONS, "-o", "tuned.yaml", *extra_arguments)
    assert message in step_runner.expect_error(*arguments, status=status)
    assert not (step_runner.directory / "tuned.yaml").exists()


def test_tune_rejects_pipe(avrflow):
    stream = avrflow("generate", "steps", "--length", 500)
    arguments = ("tune", "step_operator", "-", *RISK_OPTIONS, "-o", "tuned.yaml")
    assert "must be a file" in avrflow.expect_error(*arguments, stdin=stream)
