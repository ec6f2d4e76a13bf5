"""Threshold curves, confusion matrices, confidence intervals and sliding windows of score."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

PEAKS = """{inputs: {x: {}}, params: {level: 0.5}, outputs: [n],
  nodes: {n: {use: threshold, in: x, level: $level}}}"""
OPTIONS = ("--rate", 100, "--tolerance", 2)


def write_recording(avrflow, name, seed, event_count=400, spacing=20):
    """Return a row per event: its true class, and the class and height of its peak."""
    random = np.random.default_rng(seed)
    events = pd.DataFrame({"sample": spacing // 2 + spacing * np.arange(event_count)})
    events["label"] = random.choice(["P", "S", "none"], event_count, p=[0.5, 0.4, 0.1])
    is_wrong = random.random(event_count) < 0.1 * seed
    events["found"] = events["label"].mask(is_wrong, random.choice(["P", "S", "none"], event_count))
    events["height"] = random.integers(10, 100, event_count) / 100 + 0.005
    signal = pd.DataFrame(
        random.uniform(-0.2, -0.1, (spacing * event_count, 2)), columns=["P", "S"]
    )
    for channel, peaks in events.query("found != 'none'").groupby("found"):
        signal.loc[peaks["sample"] + 1, channel] = peaks["height"].to_numpy()
    avrflow.write_file(f"{name}.csv", signal.round(3).to_csv(index=False))
    avrflow.write_file(
        f"{name}.events.csv",
        events.query("label != 'none'")[["sample", "label"]].to_csv(index=False),
    )
    avrflow.write_file("peaks.yaml", PEAKS)
    return events


@pytest.fixture
def events(avrflow):
    return pd.concat(
        [write_recording(avrflow, f"data/r{seed}", seed).assign(seed=seed) for seed in (1, 2, 3)],
        ignore_index=True,
    )


def apply_threshold(events, threshold):
    return events["found"].mask(events["height"] < threshold, "none")


def list_scorers(avrflow, level):
    """The arguments of score for a model, and for each form of its stored detections."""
    for output in ("found.csv", "found/"):
        avrflow(
            "detect", "peaks.yaml", "data", "--rate", 100, "--set", f"level={level}", "-o", output
        )
    return [
        ["peaks.yaml"],
        ["--found", "found.csv", "--classes"],
        ["--found", "found", "--classes"],
    ]


def test_threshold_curve_counts_each_class(avrflow, events, tmp_path):
    for i, scorer in enumerate(list_scorers(avrflow, 0.01)):
        avrflow(
            "score", *scorer, "data", *OPTIONS, "--cost", "miss=3", "--threshold-curve", f"{i}.csv"
        )
        curve = pd.read_csv(tmp_path / f"{i}.csv")
        assert list(curve) == [
            "label",
            "threshold",
            "precision",
            "recall",
            "false_alarms_per_hour",
            "avr",
        ]
        assert list(curve["threshold"]) == [k / 100 for k in range(1, 101)] * 2
        for row in curve.itertuples():
            is_found, is_true = (
                apply_threshold(events, row.threshold) == row.label,
                events["label"] == row.label,
            )
            hits, extras = (is_found & is_true).sum(), (is_found & ~is_true).sum()
            risk = (3 * (is_true.sum() - hits) + extras) / is_true.sum()
            expected = [
                hits / is_found.sum() if is_found.any() else np.nan,
                hits / is_true.sum(),
                extras * 3600 / 240,
                risk,
            ]
            np.testing.assert_allclose(row[3:], expected)


@pytest.mark.parametrize("kind", ["pulses", "bursts"])
def test_threshold_curve_agrees_with_setting_the_level(avrflow, tmp_path, request, kind):
    directory = request.getfixturevalue(kind)
    arguments = ("score", directory / "model.yaml", directory / "test.npy", "--rate", 100)
    avrflow(*arguments, "--threshold-curve", "curve.csv")
    for row in pd.read_csv(tmp_path / "curve.csv").dropna()[::37].itertuples():
        score = avrflow.read_json(*arguments, "--set", f"level={row.threshold}")
        score = score.get("classes", {}).get(row.label, score)
        assert [row.precision, row.recall, row.avr] == pytest.approx(
            [score[key] for key in ("precision", "recall", "avr")]
        )


def tabulate_confusion(events):
    order = ["P", "S", "none"]
    matrix = pd.crosstab(events["label"], apply_threshold(events, 0.5)).loc[order, order]
    matrix.loc["none", "none"] = 0
    return matrix.to_numpy().tolist()


def test_confusion_matrix(avrflow, events):
    expected = tabulate_confusion(events)
    for scorer in list_scorers(avrflow, 0.5):
        assert avrflow.read_json("score", *scorer, "data", *OPTIONS)["confusion"] == expected
    text = avrflow("score", "peaks.yaml", "data", *OPTIONS)
    assert ["S", *map(str, expected[1])] in [line.split() for line in text.splitlines()]


def test_confusion_matrix_of_a_long_recording(avrflow):
    events = write_recording(avrflow, "long", 5, event_count=25_000, spacing=6)
    matrix = np.array(avrflow.read_json("score", "peaks.yaml", "long.csv", *OPTIONS)["confusion"])
    assert matrix.tolist() == tabulate_confusion(events)


def test_confidence_interval_resamples_recordings(avrflow):
    for i in range(24):
        write_recording(avrflow, f"data/r{i}", 1 + i % 8, event_count=100 + i)
    score = avrflow.read_json("score", "peaks.yaml", "data", *OPTIONS)
    hits, errors, labels = (
        np.array([part[key] for part in score["recordings"]])
        for key in ("hits", "errors", "labels")
    )
    metrics = {
        "f1": lambda i: 2 * hits[i].sum() / (2 * hits[i].sum() + errors[i].sum()),
        "avr": lambda i: errors[i].sum() / labels[i].sum(),
    }
    for name, metric in metrics.items():
        low, high = stats.bootstrap(
            [np.arange(24)], metric, confidence_level=0.9, n_resamples=2000, random_state=1
        ).confidence_interval
        assert score["confidence"][name] == pytest.approx([low, high], abs=0.2 * (high - low))
    assert "90% confidence interval over the 24 recordings" in avrflow(
        "score", "peaks.yaml", "data", *OPTIONS
    )
    assert "confidence" not in avrflow.read_json("score", "peaks.yaml", "data/r0.csv", *OPTIONS)


@pytest.mark.parametrize("window", [500, 1300])
def test_window_counts_only_recent_outcomes(avrflow, window):
    events = write_recording(avrflow, "x", 3)
    text = avrflow("score", "peaks.yaml", "x.csv", *OPTIONS, "--every", "5s", "--window", window)
    rows = pd.read_csv(io.StringIO(text))
    assert list(rows["sample"]) == list(range(500, 8001, 500))
    is_hit = events["label"] == apply_threshold(events, 0.5)
    for row in rows.itertuples():
        is_recent = events["sample"].between(row.sample - window, row.sample) & (
            events["label"] != "none"
        )
        assert (row.samples, row.hits, row.misses) == (
            min(window, row.sample),
            sum(is_recent & is_hit),
            sum(is_recent & ~is_hit),
        )


def test_found_names_a_recording_without_a_result(avrflow, events, tmp_path):
    list_scorers(avrflow, 0.5)
    (tmp_path / "found" / "r2.found.csv").unlink()
    assert "no result for the recording r2" in avrflow.expect_error(
        "score", "--found", "found", "data", *OPTIONS
    )
    assert (
        "r2, r3 are not scored"
        in avrflow.run_command("score", "--found", "found.csv", "data/r1.csv", *OPTIONS).stderr
    )
