"""The settings that `avrflow train` derives, and the effect of each option."""

import csv
import re
import signal
import time

import numpy as np
import pytest

# Model selection takes most of a short training's time, and has its own tests.
NO_SELECTION = ("--set", "candidate={}")
QUICK = (*NO_SELECTION, "--effort", 0.1, "-o", "m.yaml")


def save_recording(directory, name, x, events):
    np.save(directory / f"{name}.npy", np.float32(x))
    np.savetxt(directory / f"{name}.events.csv", events, "%d", header="sample", comments="")


def generate_bump_recording(directory, name, seed, height=4.0, length=20000, channel_count=1):
    """Save white noise with labelled Hann pulses in its last channel. Return (signal, labels)."""
    random = np.random.default_rng(seed)
    events = np.cumsum(random.integers(60, 140, length // 60))
    events = events[events < length]
    x = random.normal(size=(length, channel_count))
    x[:, -1] += np.convolve(np.bincount(events, minlength=length), height * np.hanning(11), "same")
    save_recording(directory, name, x, events)
    return x, events


def test_train_is_deterministic_for_any_thread_count_and_block_size(avrflow, pulses):
    def train_model(*options):
        common = ("--tolerance", 2, "--effort", 0.02, "-o", "-")
        return avrflow("train", pulses / "train.npy", pulses / "test.npy", *common, *options)

    assert (
        train_model("--threads", 1)
        == train_model("--threads", 2, "--block", 333)
        != train_model("--seed", 2)
    )


def test_train_reports_settings_and_validates_on_complete_recordings(avrflow, tmp_path):
    counts = [
        len(generate_bump_recording(tmp_path, name, seed, channel_count=3)[1])
        for seed, name in enumerate("abcd")
    ]
    output = avrflow("train", "a.npy", "b.npy", "c.npy", "--tolerance", 5, *QUICK)
    for line in ("front end", "stride", "context", "augmentation", "decoder", "delay"):
        assert line in output
    assert f"on {sum(counts[:3])} labels held out" in output and "3 folds of 3 recordings" in output
    assert avrflow.read_json("score", "m.yaml", "d.npy")["f1"] > 0.97


def test_train_warns_on_small_validation_set_and_low_recall(avrflow, tmp_path):
    save_recording(
        tmp_path, "a", np.random.default_rng(1).normal(size=50000), np.arange(1, 30) * 1700
    )
    output = avrflow.run_command(
        "train", "a.npy", "--tolerance", 2, "--effort", 0.02, "-o", "m.yaml"
    ).stderr
    assert "estimate is weak" in output and "training recall is at most 0.1" in output


def test_train_warns_on_drifting_detections(avrflow, tmp_path):
    x, events = generate_bump_recording(tmp_path, "a", 1)
    # With a narrow zone the detections follow most of the labels, and not their mean.
    events[::3] -= 14
    save_recording(tmp_path, "a", x, events)
    options = ("--tolerance", 16, *QUICK, "--set", "candidate.stride_factor=0.25")
    narrow_zone = ("--set", "learn.loss={form: log_single, radius: 2}")
    narrow_zone += ("--set", "learn.threshold={zone: 2, spacing: 30, ahead: 30}")
    assert "drift" in avrflow.run_command("train", "a.npy", *options, *narrow_zone).stderr
    assert "drift" not in avrflow.run_command("train", "a.npy", *options).stderr


def test_higher_miss_cost_reduces_misses_and_risk(avrflow, tmp_path):
    generate_bump_recording(tmp_path, "a", 1, height=1.4, length=100000)
    generate_bump_recording(tmp_path, "b", 2, height=1.4, length=100000)
    scores = []
    for cost in ("miss=1", "miss=5"):
        avrflow("train", "a.npy", "--tolerance", 5, "--cost", cost, *QUICK)
        scores.append(avrflow.read_json("score", "m.yaml", "b.npy", "--cost", "miss=5"))
    assert scores[1]["misses"] < scores[0]["misses"] and scores[1]["avr"] < scores[0]["avr"]


def test_train_learns_classes_and_disables_sign_flip(avrflow):
    for seed in (1, 2):
        steps = ("--length", 30000, "--noise", 0.05, "--directions", "--seed", seed)
        avrflow("generate", "steps", *steps, "-o", f"{seed}.npy")
    summary = avrflow.read_json(
        "train", "1.npy", "--tolerance", 2, "--classes", "--effort", 0.2, "-o", "m"
    )
    assert not summary["candidate"]["sign_flips"]
    assert {row["label"] for row in avrflow.read_rows("detect", "m", "2.npy")} == {"up", "down"}
    score = avrflow.read_json("score", "m", "2.npy")
    assert min(score["classes"][name]["f1"] for name in ("up", "down")) > 0.8


def test_train_excludes_gaps_and_ignored_ranges_from_loss(avrflow, tmp_path):
    x, events = generate_bump_recording(tmp_path, "a", 1, length=40000)
    generate_bump_recording(tmp_path, "b", 2)
    x[2000:4000] = np.nan
    np.save(tmp_path / "a.npy", x)
    with open(tmp_path / "a.events.csv", "w") as file:
        labelled = [(position, "", "bump") for position in events if not 5000 <= position < 30000]
        csv.writer(file).writerows([("sample", "end", "label"), (5000, 30000, "ignore"), *labelled])
    summary = avrflow.read_json("train", "a.npy", "--tolerance", 5, *QUICK)
    assert summary["fit"]["f1"] > 0.97
    assert avrflow.read_json("score", "m.yaml", "b.npy")["f1"] > 0.97


def test_train_accepts_mixed_units_and_rates(avrflow, tmp_path):
    for seed, (name, gain, decimation) in enumerate([("a", 1e-6, 1), ("b", 1e4, 1), ("c", 1, 2)]):
        x, events = generate_bump_recording(tmp_path, name, seed, height=8)
        table = np.c_[np.arange(len(x)) / 200, gain * (x + 50)][::decimation]
        np.savetxt(tmp_path / f"{name}.csv", table, delimiter=",", header="time_s,x", comments="")
        save_recording(tmp_path, name, x, events // decimation)
    avrflow("train", "a.csv", "b.csv", "c.csv", "--tolerance", "25ms", *QUICK)
    assert avrflow.read_json("score", "m.yaml", "a.csv", "b.csv", "c.csv")["f1"] > 0.97


def test_train_uses_band_energies_for_audio(avrflow, tmp_path):
    for seed, name in enumerate("ab"):
        random = np.random.default_rng(seed)
        onsets = np.cumsum(random.integers(2000, 4000, 60))
        x = random.normal(0, 0.1, onsets[-1] + 2000)
        for position in onsets:
            x[position : position + 900] += np.sin(np.arange(900) * random.uniform(0.3, 1))
        save_recording(tmp_path, name, x, onsets)
    assert "bands" in avrflow("train", "a.npy", "--rate", 16000, "--tolerance", "10ms", *QUICK)
    assert avrflow.read_json("score", "m.yaml", "b.npy", "--rate", 16000)["f1"] > 0.95


@pytest.mark.parametrize("max_look_ahead", [0, 7, 40])
def test_train_respects_look_ahead_limit(avrflow, tmp_path, max_look_ahead):
    generate_bump_recording(tmp_path, "a", 1)
    options = ("--tolerance", 5, "--look-ahead", max_look_ahead, "--effort", 0.01, "-o", "m.yaml")
    assert int(re.search(r"delay +(\d+)", avrflow("train", "a.npy", *options))[1]) <= max_look_ahead


def test_set_option_overrides_derived_settings(avrflow, tmp_path, pulses):
    layers = "learn.network.layers=[{channels: 3, kernel: 7}]"
    options = ("--set", layers, "--set", "learn.threshold.level=0.123", "--set", "prepared.span=99")
    avrflow("train", pulses / "train.npy", "--tolerance", 2, *options, *QUICK)
    model = (tmp_path / "m.yaml").read_text()
    assert all(text in model for text in ("channels: 3, kernel: 7", "[0.123]", "span: 99"))


@pytest.mark.parametrize(
    "loss",
    ["sum", "product", "log_product", "box,exact", "sqe", "box", "gaussian", "shift_tolerant"],
)
def test_train_converges_with_every_loss(avrflow, tmp_path, loss):
    generate_bump_recording(tmp_path, "a", 1, height=6)
    summary = avrflow.read_json("train", "a.npy", "--tolerance", 5, "--loss", loss, *QUICK)
    assert summary["validation"]["f1"] > 0.9


def test_fine_tuning_starts_from_given_model(avrflow, pulses):
    def train_and_get_f1(*options):
        short_training = ("--tolerance", 2, "--effort", 0.002, "-o", "m.yaml")
        avrflow("train", pulses / "train.npy", *short_training, *options)
        return avrflow.read_json("score", "m.yaml", pulses / "test.npy")["f1"]

    assert train_and_get_f1("--from", pulses / "model.yaml") > 0.95 > train_and_get_f1()


@pytest.mark.heavy
def test_noise_option_reduces_errors_on_that_noise(avrflow, tmp_path):
    generate_bump_recording(tmp_path, "a", 1)
    x, events = generate_bump_recording(tmp_path, "b", 2)
    # Clicks are narrower than the events. Only --noise gives training examples of them.
    clicks = np.convolve(np.random.default_rng(3).random(40000) < 0.01, [6, 9, 6], "same")
    np.save(tmp_path / "clicks.npy", clicks[:20000])
    save_recording(tmp_path, "b", x[:, 0] + clicks[20000:], events)
    errors = []
    for options in (NO_SELECTION, (*NO_SELECTION, "--noise", "clicks.npy")):
        avrflow("train", "a.npy", "--tolerance", 5, "--effort", 0.3, "-o", "m.yaml", *options)
        errors.append(avrflow.read_json("score", "m.yaml", "b.npy")["errors"])
    assert errors[1] < errors[0] / 2


def test_labelled_pipe_trains_in_one_pass(avrflow, pulses):
    stream = avrflow("generate", "pulses", "--length", 20000, "--jitter", 1)
    assert avrflow.read_json("train", "-", "--tolerance", 2, "-o", "m.yaml", stdin=stream)["online"]
    assert avrflow.read_json("score", "m.yaml", pulses / "test.npy")["f1"] > 0.9


def test_interrupted_training_preserves_existing_model_and_resumes(avrflow, tmp_path, pulses):
    (tmp_path / "m.yaml").write_text("the old model")
    command = ("train", pulses / "train.npy", "--tolerance", 2, "-o", "m.yaml")
    command += ("--set", "varied.flip=0", "--effort", 0.05, "--force")

    def read_checkpoint_step():
        checkpoint_path = tmp_path / "m.yaml.checkpoint"
        return (
            int(re.search(r"first_step: (\d+)", checkpoint_path.read_text())[1])
            if checkpoint_path.exists()
            else 0
        )

    with avrflow.start_process(*command, "--set", "learn={steps: 100000, passes: 1000}") as process:
        while process.poll() is None and read_checkpoint_step() < 400:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert b"--resume" in process.stderr.read()
    assert process.returncode == 130 and (tmp_path / "m.yaml").read_text() == "the old model"
    fewer_steps = f"steps: {read_checkpoint_step() + 2}"
    resume = (*command, "--resume", "--set", f"learn={{{fewer_steps}, passes: 2}}")
    assert "steps is 100000 in the checkpoint" in avrflow.expect_error(*resume, status=2)
    checkpoint = tmp_path / "m.yaml.checkpoint"
    text = checkpoint.read_text().replace("steps: 100000", fewer_steps)
    checkpoint.write_text(text.replace("passes: 1000", "passes: 2"))
    summary = avrflow.read_json(*resume)
    assert summary["fit"]["f1"] > 0.9
    assert not (tmp_path / "m.yaml.checkpoint").exists()


def test_diverging_training_fails_and_saves_nothing(avrflow, tmp_path, pulses):
    diverging_options = ("--set", "learn.optimiser={method: sgd, rate: 1e6, clip: 0}")
    assert "diverg" in avrflow.expect_error(
        "train", pulses / "train.npy", "--tolerance", 2, *diverging_options, *QUICK
    )
    assert not list(tmp_path.iterdir())


def test_train_rejects_missing_or_out_of_range_labels(avrflow, tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(100))
    assert "no labels" in avrflow.expect_error("train", "a.npy", "--tolerance", 2, *QUICK)
    save_recording(tmp_path, "a", np.zeros(100), [500])
    assert "no label lies inside" in avrflow.expect_error(
        "train", "a.npy", "--tolerance", 2, *QUICK
    )


@pytest.mark.heavy
def test_costs_do_not_affect_polarity_selection(avrflow, data_directory):
    walks = sorted((data_directory / "steps_oxford").glob("user1_*.npy"))
    options = ("--rate", 100, "--tolerance", 10, "--seed", 3, "--effort", 0.2, "-o", "m.yaml")
    summary = avrflow.read_json("train", *walks, *options, "--cost", "miss=20")
    assert summary["candidate"]["sign_flips"]


@pytest.mark.heavy
def test_short_training_on_real_ecg_meets_error_limit(avrflow, data_directory):
    with open(data_directory / "ecg_mitdb" / "index.csv") as index:
        rows = list(csv.DictReader(index))
    train, test = (
        [data_directory / "ecg_mitdb" / row["signal"] for row in rows if row["split"] == split]
        for split in ("train", "test")
    )
    options = ("--channels", 0, "--tolerance", "50ms", "--effort", 0.2, *NO_SELECTION)
    avrflow("train", *train, *options, "-o", "m.yaml")
    assert avrflow.read_json("score", "m.yaml", *test, "--tolerance", "150ms")["errors"] <= 160
