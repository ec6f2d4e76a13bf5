"""What `avrflow train` selects on held-out folds, and what it reports about them."""

import re

import numpy as np
import pytest
from test_train import NO_SELECTION, QUICK, generate_bump_recording, save_recording


def generate_pulses(seed, heights, length=20000):
    """Return noise with a Hann pulse about every 100 samples, the positions and the heights."""
    random = np.random.default_rng(seed)
    positions = np.cumsum(random.integers(60, 140, length // 60))
    positions = positions[positions < length - 10]
    chosen_heights = random.choice(heights, len(positions))
    impulses = np.bincount(positions, chosen_heights, minlength=length)
    x = random.normal(size=length) + np.convolve(impulses, np.hanning(11), "same")
    return x, positions, chosen_heights


def train_model(avrflow, *arguments, effort=0.2):
    options = ("--tolerance", 5, "--effort", effort, "-o", "m.yaml")
    return avrflow.read_json("train", *arguments, *options)


@pytest.mark.parametrize(("heights", "flips_sign"), [([8], False), ([8, 8, 8, -8], True)])
def test_sign_is_kept_unless_labels_have_both(avrflow, tmp_path, heights, flips_sign):
    save_recording(tmp_path, "a", *generate_pulses(1, heights)[:2])
    assert train_model(avrflow, "a.npy")["candidate"]["sign_flips"] == flips_sign
    x, positions, signs = generate_pulses(2, [8, -8])
    save_recording(tmp_path, "b", x, positions if flips_sign else positions[signs > 0])
    assert avrflow.read_json("score", "m.yaml", "b.npy")["f1"] > 0.95


def test_absolute_level_is_learned_and_other_units_are_reported(avrflow, tmp_path):
    for seed, name in enumerate("abc"):
        noise = np.random.default_rng(seed).normal(size=30000)
        x = np.convolve(noise, np.hanning(150), "same") / 7.5 + 4.5
        save_recording(tmp_path, name, x, np.flatnonzero((x[1:] >= 5) & (x[:-1] < 5)) + 1)
    summary = train_model(avrflow, "a.npy", "b.npy", effort=0.3)
    assert summary["candidate"]["front_end"] == "absolute"
    assert avrflow.read_json("score", "m.yaml", "c.npy")["f1"] > 0.9
    assert "absolute level" not in avrflow.run_command("detect", "m.yaml", "c.npy").stderr
    for gain in (1e-3, 1e3):
        np.save(tmp_path / "d.npy", gain * np.load(tmp_path / "c.npy"))
        assert "check its units" in avrflow.run_command("detect", "m.yaml", "d.npy").stderr


@pytest.mark.heavy
def test_long_context_learns_a_distant_cue(avrflow, tmp_path):
    for seed, name in enumerate("ab"):
        random = np.random.default_rng(seed)
        x = random.normal(0, 0.1, 150000)
        bumps = np.arange(600, 149000, 700) + random.integers(0, 100, 212)
        is_cued = random.random(len(bumps)) < 0.5
        x[bumps] += 2
        for cue in bumps[is_cued] - 300:
            x[cue : cue + 10] += 2 * (-1) ** np.arange(10)
        save_recording(tmp_path, name, x, bumps[is_cued])
    options = ("--set", "candidate.topology=long_context", "--effort", 0.5, "-o", "m.yaml")
    avrflow("train", "a.npy", "--tolerance", 2, *options)
    assert avrflow.read_json("score", "m.yaml", "b.npy")["f1"] > 0.9


def test_manifest_groups_are_held_out_whole(avrflow, tmp_path):
    # The subjects differ in the sign of a pulse and in the position of its label.
    rows = ["path,group"]
    for seed, subject in enumerate("aabb"):
        x, positions, _ = generate_pulses(seed, [8])
        save_recording(
            tmp_path,
            f"r{seed}",
            x * (1 if subject == "a" else -1),
            positions - 20 * (subject == "b"),
        )
        rows.append(f"r{seed}.npy,{subject}")
    avrflow.write_file("subjects.txt", "\n".join(rows))
    by_group = train_model(avrflow, "--manifest", "subjects.txt", *NO_SELECTION)["validation"]
    assert (by_group["unit"], by_group["unit_count"]) == ("group", 2) and by_group["f1"] < 0.2
    recordings = [f"r{seed}.npy" for seed in range(4)]
    by_recording = train_model(avrflow, *recordings, *NO_SELECTION)["validation"]
    assert by_recording["unit"] == "recording" and by_recording["f1"] > 0.9


def test_commands_take_directories_and_manifests(avrflow, tmp_path):
    (tmp_path / "data").mkdir()
    for seed, name in enumerate("ab"):
        generate_bump_recording(tmp_path / "data", name, seed, length=4000)
    avrflow.write_file("list.txt", "data/a.npy\ndata/b.npy\n")
    sources = (["data/a.npy", "data/b.npy"], ["data"], ["--manifest", "list.txt"])
    train_model(avrflow, "data", effort=0.03)
    for command in (
        ["train", "--tolerance", 5, "--effort", 0.01, "-o", "-"],
        ["tune", "m.yaml", "--vary", "level=0.3,0.6", "-o", "-"],
        ["report", "m.yaml", "-o", "-"],
        ["run", "m.yaml"],
    ):
        assert len({avrflow(*command, *source) for source in sources}) == 1
        if command[0] != "run":
            assert "no recordings" in avrflow.expect_error(*command, status=2)


def test_transient_at_a_gap_is_no_event(avrflow, tmp_path):
    for seed, name in enumerate("ab"):
        x, labels = generate_bump_recording(tmp_path, name, seed, height=8, length=60000)
    train_model(avrflow, "a.npy", *NO_SELECTION, effort=0.4)
    gap_starts = [label + 50 for label in labels[:-1][np.diff(labels) > 125]]
    for start in gap_starts:
        x[start - 8 : start, 0] += 20 * np.linspace(0, 1, 8) ** 3
        x[start : start + 40] = np.nan
    save_recording(tmp_path, "b", x, labels)
    assert avrflow.read_json("score", "m.yaml", "b.npy")["false_alarms"] < 0.1 * len(gap_starts)


@pytest.mark.parametrize(("floor", "is_distorted"), [(-0.8, True), (0.5, False)])
def test_only_a_mostly_constant_signal_is_not_distorted(avrflow, tmp_path, floor, is_distorted):
    x = np.maximum(np.cos(2 * np.pi * np.arange(20000) / 200), floor)
    save_recording(tmp_path, "a", x, np.arange(200, 20000, 200))
    summary = train_model(avrflow, "a.npy", *NO_SELECTION, effort=0.001)
    assert (summary["augment"]["gain"] > 0) == is_distorted


def test_scores_are_probabilities_and_costs_set_the_threshold(avrflow, tmp_path):
    generate_bump_recording(tmp_path, "a", 1, height=1.5, length=150000)
    _, labels = generate_bump_recording(tmp_path, "b", 2, height=1.5, length=300000)
    summary = train_model(avrflow, "a.npy", "--cost", "miss=4", "--set", "candidate.noise=false")
    assert "threshold 0.2," in avrflow(
        "train", "a.npy", "--tolerance", 5, "--cost", "miss=4", "--effort", 0.001, "-o", "n.yaml"
    )
    rows = avrflow.read_rows("detect", "m.yaml", "b.npy", "--set", "level=0.05")
    scores = np.array([float(row["score"]) for row in rows])
    is_hit = np.array([np.abs(labels - int(row["sample"])).min() <= 5 for row in rows])
    assert scores.max() <= 1
    bins = np.minimum(scores * 5, 4).astype(int)
    assert (
        np.mean([abs(scores[bins == i].mean() - is_hit[bins == i].mean()) for i in range(5)]) < 0.08
    )
    low, high = summary["validation"]["f1_interval"]
    assert low - 0.02 < avrflow.read_json("score", "m.yaml", "b.npy")["f1"] < high + 0.04


def test_noise_alone_gives_almost_no_events(avrflow, tmp_path):
    _, labels = generate_bump_recording(tmp_path, "a", 1, height=30)
    train_model(avrflow, "a.npy", *NO_SELECTION)
    noise = np.random.default_rng(2).normal(size=20000)
    for signal in (noise, 0.01 * np.convolve(noise, np.ones(3), "same")):
        np.save(tmp_path / "noise.npy", signal)
        assert len(avrflow.read_rows("detect", "m.yaml", "noise.npy")) <= 0.02 * len(labels)


def test_events_are_found_soon_after_a_much_larger_signal(avrflow, tmp_path):
    generate_bump_recording(tmp_path, "a", 1, height=6)
    train_model(avrflow, "a.npy", *NO_SELECTION)
    x, labels = generate_bump_recording(tmp_path, "b", 2, height=6, length=8000)
    x[:5000] = 100 * (x[:5000] - x.mean()) + x.mean()
    save_recording(tmp_path, "b", x, labels)
    detections = np.array(avrflow.read_event_samples("detect", "m.yaml", "b.npy"))
    assert np.mean([np.abs(detections - label).min() <= 5 for label in labels[labels > 5300]]) > 0.9


@pytest.mark.parametrize("has_events", [True, False])
def test_unlabelled_range_is_reported_only_if_it_has_events(avrflow, tmp_path, has_events):
    for seed, name in enumerate("abc"):
        x, labels = generate_bump_recording(tmp_path, name, seed, height=8)
        if not has_events:
            x[8000:] = np.random.default_rng(seed).normal(size=(12000, 1))
        save_recording(tmp_path, name, x, labels[labels < 7990])
    options = ("--tolerance", 5, *QUICK)
    warnings = avrflow.run_command("train", "a.npy", "b.npy", "c.npy", *options).stderr
    assert (
        len(re.findall(r"\.npy: samples 7\d{3} to 20000 seem unlabelled", warnings))
        == 3 * has_events
    )


def test_disagreeing_folds_are_reported(avrflow, tmp_path):
    for seed, (name, height) in enumerate(zip("abc", (8, 8, 0.5), strict=True)):
        generate_bump_recording(tmp_path, name, seed, height=height)
    options = ("--tolerance", 5, *QUICK)
    assert (
        "folds disagree" in avrflow.run_command("train", "a.npy", "b.npy", "c.npy", *options).stderr
    )
    assert "folds disagree" not in avrflow.run_command("train", "a.npy", "b.npy", *options).stderr


def test_look_ahead_limit_reports_its_cost(avrflow, tmp_path):
    x, labels = generate_bump_recording(tmp_path, "a", 1, height=8)
    save_recording(tmp_path, "a", x, labels - 30)
    options = ("--tolerance", 5, "--look-ahead", 10, "--effort", 0.05, "-o", "m.yaml")
    output = avrflow("train", "a.npy", *options)
    limited, unlimited = re.search(r"risk (\S+) with the limit, and (\S+) without", output).groups()
    assert float(limited) > 0.8 and float(unlimited) < 0.2


def test_settings_that_a_training_graph_states_are_not_derived(avrflow, tmp_path):
    save_recording(tmp_path, "a", *generate_pulses(1, [8])[:2])
    graph = """
        inputs: {signal: {rate: 50}, truth: {kind: events}}
        nodes:
          varied: {use: augment, in: {signal: signal, truth: truth}, stretch: 0.05, gain: 0.1}
          prepared: {use: normalise, in: varied.signal, span: 7s}
          learn: {use: train, in: {windows: prepared, truth: varied.truth}, optimiser: {decay: 0.2}}
    """
    options = ("--graph", avrflow.write_file("g.yaml", graph), "--set", "varied.gain=0.2")
    options += ("--rate", 100, "--tolerance", "50ms", "--effort", 0.05, *NO_SELECTION)
    summary = avrflow.read_json("train", "a.npy", *options, "-o", "m.yaml")
    assert (summary["augment"]["stretch"], summary["augment"]["gain"]) == (0.05, 0.2)
    assert (summary["optimiser"]["decay"], summary["optimiser"]["method"]) == (0.2, "soap")
    nodes = avrflow.read_json("explain", "m.yaml")["nodes"]
    # The stride of 2 follows from the tolerance at the graph's rate.
    assert [(node["use"], node["rate"]) for node in nodes[1:3]] == [
        ("normalise", 50),
        ("network", 25),
    ]
    assert avrflow.read_json("score", "m.yaml", "a.npy", "--rate", 100)["f1"] > 0.95
    message = avrflow.expect_error(
        "train", "a.npy", "--graph", "heart_rate", "--tolerance", 5, "-o", "n.yaml"
    )
    assert 'needs the node "varied"' in message
