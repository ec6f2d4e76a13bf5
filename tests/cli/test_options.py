"""Options and inputs without effect are errors, and a model's stored settings are applied."""

import numpy as np
import pytest
from synthetic import format_table

SCORE_DETECTIONS = "score --found x.events.csv --labels x.events.csv --tolerance 2"
TRAIN = "train x.npy --tolerance 2 -o m.yaml"
QUICK = ("--tolerance", 2, "--effort", 0.005)


@pytest.fixture(autouse=True)
def recording(avrflow):
    avrflow("generate", "steps", "--length", 8000, "--directions", "-o", "x.npy")


@pytest.mark.parametrize(
    ("command", "option"),
    [
        (SCORE_DETECTIONS, "--set level=0.5"),
        (SCORE_DETECTIONS, "--every 100"),
        (SCORE_DETECTIONS, "--channels 0"),
        (SCORE_DETECTIONS, "--shard 1/2"),
        ("score --merge a.json", "--tolerance 3"),
        ("score pulse x.npy", "--classes"),
        (f"{TRAIN} --from pulse", "--classes"),
        (f"{TRAIN} --from pulse", "--look-ahead 20"),
        (f"{TRAIN} --online", "--effort 2"),
        ("detect pulse x.npy", "--include *.npy"),
        ("detect pulse x.npy", "--separator tab"),
        ("detect pulse x.npy", "--raw-channels 2"),
        ("detect pulse x.npy --json", "--to tsv"),
        ("convert x.npy", "--only up"),
        ("run waveform x.npy", "--labels x.events.csv"),
    ],
)
def test_option_without_effect_is_rejected(avrflow, command, option):
    message = avrflow.expect_error(*command.split(), *option.split(), status=2)
    assert option.split()[0] in message and "no effect" in message


def test_table_option_may_apply_to_subset_of_files(avrflow):
    avrflow("convert", "x.npy", "-o", "y.csv")
    rows = avrflow.read_rows(
        "detect", "step", "x.npy", "y.csv", "--decimal", "point", "--skip-lines", 0
    )
    assert {row["record"] for row in rows} == {"x", "y"}


@pytest.mark.parametrize(
    "option",
    ["--tolerance 8", "--classes", "--look-ahead 9", "--seed 2", "--cost miss=3", "--only up"],
)
def test_resume_rejects_changed_options(avrflow, option):
    avrflow("train", "x.npy", *QUICK, "-o", "m.yaml")
    (avrflow.directory / "m.yaml").rename(avrflow.directory / "m.yaml.checkpoint")
    resume = ("train", "x.npy", *QUICK, "--resume", "-o", "m.yaml")
    assert "--resume needs" in avrflow.expect_error(*resume, *option.split(), status=2)
    avrflow(*resume)


def test_training_keeps_a_checkpoint_path_that_holds_no_model(avrflow):
    avrflow.write_file("m.yaml.checkpoint", "notes\n")
    assert "m.yaml.checkpoint" in avrflow.expect_error("train", "x.npy", *QUICK, "-o", "m.yaml")
    assert (avrflow.directory / "m.yaml.checkpoint").read_text() == "notes\n"


def test_completed_training_removes_stale_checkpoint(avrflow):
    avrflow("train", "x.npy", *QUICK, "--set", "candidate={}", "-o", "old.yaml")
    (avrflow.directory / "old.yaml").rename(avrflow.directory / "m.yaml.checkpoint")
    avrflow("train", "x.npy", *QUICK, "-o", "m.yaml")
    assert not (avrflow.directory / "m.yaml.checkpoint").exists()


@pytest.mark.parametrize(
    "inputs", ["{first: {}, second: {}}", "{first: {kind: events}, second: {kind: events}}"]
)
def test_second_input_of_same_kind_is_unbound(avrflow, inputs):
    graph = avrflow.write_file("g.yaml", f"inputs: {inputs}\noutputs: [first]")
    assert '"second" is unbound' in avrflow.expect_error("run", graph, "x.npy", status=2)


def test_training_graph_requires_output_or_save_path(avrflow):
    text = (
        "inputs: {signal: {}, truth: {kind: events}}\n"
        "nodes: {learn: {use: train, in: {windows: signal, truth: truth}, "
        "risk: {tolerance: 2}, validate: [1]}}\n"
    )
    avrflow.write_file("g.yaml", text)
    for command in (("run", "g.yaml", "x.npy"), ("check", "g.yaml")):
        assert "learn.save" in avrflow.expect_error(*command)
    avrflow("check", "g.yaml", "--set", "learn.save=m.yaml")


def test_score_tune_and_repair_use_model_classes_and_costs(avrflow):
    avrflow("train", "x.npy", *QUICK, "--only", "up", "--cost", "miss=4", "-o", "m.yaml")
    labels = [row["label"] for row in avrflow.read_rows("convert", "x.npy", "--events")]
    score = avrflow.read_json("score", "m.yaml", "x.npy")
    assert (score["labels"], score["costs"]["miss"]) == (labels.count("up"), 4)
    assert (
        avrflow.read_json("tune", "m.yaml", "x.npy", "-o", "t.yaml")["before"]["avr"]
        == score["avr"]
    )
    repaired = [row["label"] for row in avrflow.read_rows("repair", "m.yaml", "x.npy", "-o", "-")]
    assert sorted(repaired) == sorted(labels)


def test_saved_detections_are_matched_by_recording(avrflow):
    avrflow.write_file("found.csv", "sample,record\n100,a\n300,b\n500,b\n")
    avrflow.write_file("truth.csv", "sample,file\n100,a.wav\n500,a.wav\n300,b.wav\n")
    score = avrflow.read_json(
        "score", "--found", "found.csv", "--labels", "truth.csv", "--tolerance", 3
    )
    assert (score["hits"], score["misses"], score["false_alarms"]) == (2, 1, 1)


def test_merge_fuses_events_per_class(avrflow):
    signal = np.zeros((2, 200))
    signal[0, 50] = signal[1, 51] = 1
    avrflow.write_file("phases.csv", format_table("P,S", *signal))
    graph = (
        "inputs: {signal: {}}\noutputs: [fused]\nnodes:\n"
        "  a: &a {use: threshold, in: signal}\n  b: {<<: [*a, {level: 0.4}]}\n"
        "  fused: {use: merge, in: [a, b], within: 3}\n"
    )
    rows = avrflow.read_rows("run", avrflow.write_file("g.yaml", graph), "phases.csv")
    assert [(row["sample"], row["label"]) for row in rows] == [("50", "P"), ("51", "S")]
