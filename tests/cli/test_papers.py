"""The papers' findings, each from one or two seeds, and the shipped models."""

from xml.etree import ElementTree

import numpy as np
import pytest

OPERATORS = ["canny", "sarkar_boyer", "boie_cox", "petrou_kittler", "spacek", "shen_castan"]
SVG = "{http://www.w3.org/2000/svg}"


def read_figure_texts(directory):
    """Return the text of each SVG file. Assert that it is well formed, with no NaN or inf point."""
    texts = {}
    for file in directory.glob("*.svg"):
        root = ElementTree.parse(file).getroot()
        for path in root.iter(SVG + "path"):
            assert path.get("d") and "n" not in path.get("d")
        texts[file.stem] = [text.text for text in root.iter(SVG + "text")]
    return texts


def write_graph_with_outputs(avrflow, graph, rows):
    """Write a copy of `graph` whose outputs are `rows`, and return the option that selects it."""
    text = avrflow("nodes", graph).split("outputs:")[0] + f"outputs: {rows}\n"
    (avrflow.directory / "mine.yaml").write_text(text)
    return "--graph", "mine.yaml"


@pytest.mark.heavy
def test_reproduce_pulse_matches_paper(avrflow):
    table = avrflow.read_json("reproduce", "pulse", "--seeds", 1, "-o", "figures")
    risk = {name: row["avr_per_event"] for name, row in table.items()}
    assert table["sqe"]["miss_rate"] >= 0.9
    for net in ("avr_sum", "avr_product"):
        assert risk[net] <= 0.13
        assert table["sqe"]["sqe"] < table[net]["sqe"]
        assert risk[net] < risk["sqe_tuned"] < 0.7
    assert risk["adam_product"] <= 0.05
    controls = [risk[name] for name in ("control_sqe", "control_sum", "control_product")]
    assert max(controls) - min(controls) < 0.015 and max(controls) < 0.13
    figure_texts = read_figure_texts(avrflow.directory / "figures")
    assert "The output of avr_product" in figure_texts["pulse_outputs"]
    assert {"sqe", "avr_sum", "avr_product"} <= set(figure_texts["pulse_learning"])


@pytest.mark.heavy
def test_reproduce_step_matches_paper(avrflow):
    table = avrflow.read_json("reproduce", "step", "--seeds", 1, "-o", "figures")
    operators = [table[name]["avr"] for name in OPERATORS]
    assert min(operators) >= 0.0205 and max(operators) <= 0.025
    assert table["nn_avr"]["avr"] < min(operators)
    # No detector can go below the Bayes risk of this signal.
    assert 0.0155 < table["nn_best"]["avr"] <= min(0.0185, 0.87 * min(operators))
    costs = {"missed": 1, "false_alarms": 1, "multiples": 1}
    costs |= {"displaced_1": 0.3, "displaced_2": 0.6, "displaced_3": 0.9}
    for row in table.values():
        assert row["avr"] == pytest.approx(sum(row[name] * cost for name, cost in costs.items()))
        if paper := row.get("paper"):
            total = sum(paper[name] * cost for name, cost in costs.items())
            assert paper["avr"] == pytest.approx(total, abs=0.0004)
    assert set(read_figure_texts(avrflow.directory / "figures")) == {"step_outputs"}


def compute_mean_negative_gradient(inputs):
    """Return the analytic negative gradient, averaged over initial weights in [-1, 1]^2."""
    x = np.array(inputs)[:, None, None]
    w, b = np.meshgrid(*[np.linspace(-1, 1, 11)] * 2)
    y = np.tanh(w * x + b)
    delta = 2 * (np.sign(x) - y) * (1 - y**2)
    return {"downhill_weight": (delta * x).mean(), "downhill_bias": delta.mean()}


def test_reproduce_balance_matches_paper(avrflow):
    results = avrflow.read_json("reproduce", "balance", "--seeds", 3, "-o", "figures")
    paper = {"one_n": {"0.0": 9639, "0.5": 4513}, "n_n": {"0.0": 444, "0.5": 248}}
    for name, cells in paper.items():
        for momentum, mean in cells.items():
            assert results[name][momentum]["mean"] == pytest.approx(mean, rel=0.25)
            assert 0 < results[name][momentum]["sd"] < mean / 3
    for name, inputs in {"one_n": [-0.1, 0.1, 1, 2], "n_n": [-2, -1, -0.1, 0.1, 1, 2]}.items():
        assert results["surfaces"][name] == pytest.approx(
            compute_mean_negative_gradient(inputs), abs=0.002
        )
    rare = results["rare_events"]
    assert rare["speed_up"] >= 10
    assert rare["balanced"]["avr_per_event"] <= 0.15
    # Without the correction for class balancing, a threshold of 0.5 gives many false alarms.
    assert rare["balanced"]["avr_at_half"] <= 0.15
    figure_texts = read_figure_texts(avrflow.directory / "figures")
    assert set(figure_texts) == {"balance_surfaces", "balance_learning", "balance_rare_events"}
    assert "solutions" in figure_texts["balance_surfaces"]


@pytest.mark.heavy
def test_edited_graph_changes_experiment(avrflow):
    graph = write_graph_with_outputs(avrflow, "step_paper", "[canny]")
    arguments = ("reproduce", "step", *graph, "--seeds", 2, "--set", "test_length=50000")
    baseline = avrflow.read_json(*arguments)
    assert list(baseline) == ["canny"] and baseline["canny"]["avr_sd"] > 0
    assert (
        avrflow.read_json(*arguments, "--set", "noise=0.1")["canny"]["avr"]
        < 0.75 * baseline["canny"]["avr"]
    )
    assert f"{baseline['canny']['avr']:.4f}" in avrflow(*arguments)


def test_reproduce_is_deterministic_and_escapes_names(avrflow):
    graph = write_graph_with_outputs(avrflow, "pulse_paper", '{"<a&b>": avr_sum, other: sqe}')
    arguments = ("reproduce", "pulse", *graph, "--seeds", 2, "--set", "cycles=100", "-o", "figures")
    first_output = avrflow(*arguments, "--json", "--threads", 1)
    assert avrflow(*arguments, "--json", "--threads", 2) == first_output
    assert avrflow(*arguments, "--json", "--seed", 5) != first_output
    assert "<a&b>" in read_figure_texts(avrflow.directory / "figures")["pulse_learning"]


def test_reproduce_rejects_invalid_arguments(avrflow):
    assert 'did you mean "pulse"' in avrflow.expect_error("reproduce", "pulses", status=2)
    assert '"cycles"' in avrflow.expect_error("reproduce", "pulse", "--set", "cycle=1", status=2)
    assert "no outputs" in avrflow.expect_error(
        "reproduce", "pulse", *write_graph_with_outputs(avrflow, "pulse_paper", "[]")
    )


@pytest.mark.parametrize(
    ("model", "shape", "risk", "max_risk"),
    [
        ("pulse", "pulses", ("--tolerance", 0), 0.03),
        ("step", "steps", ("--tolerance", 3, "--cost", "displacement=0.3,0.6,0.9"), 0.37),
    ],
)
def test_shipped_models_are_invariant_to_offset(avrflow, model, shape, risk, max_risk):
    avrflow("generate", shape, "--length", 300000, "--seed", 8, "-o", "x.npy")
    baseline_risk = avrflow.read_json("score", model, "x.npy", *risk)["avr"]
    assert baseline_risk <= max_risk
    np.save(avrflow.directory / "x.npy", np.load(avrflow.directory / "x.npy") + 100)
    assert avrflow.read_json("score", model, "x.npy", *risk)["avr"] == pytest.approx(
        baseline_risk, abs=0.001
    )
