"""The commands, their options, and their exit status."""

import select

import numpy as np
import pytest

COMMANDS = ["train", "detect", "score", "info", "convert", "generate", "run", "check", "nodes"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_examples(avrflow, command):
    assert f"  {command} " in avrflow("--help")
    assert f"avrflow {command}" in avrflow(command, "--help").split("Examples:")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("detcet", 'did you mean "detect"'),
        ("detect", "usage: avrflow detect MODEL"),
        ("detect ecg x.npy --rat 3", 'did you mean "--rate"'),
        ("detect ecg x.npy --rate", "--rate needs a value"),
        ("detect ecg x.npy --rate fast", "--rate: expected a number"),
        ("detect ecg x.npy --set levl=3", 'did you mean "level"'),
        ("train x.npy -o m.yaml", "needs --tolerance"),
        ("train x.npy -o m.yaml --tolerance 5parsecs", "expected a duration"),
        ("train x.npy -o m.yaml --tolerance 5 --cost mis=2", 'did you mean "miss"'),
        ("train x.npy -o m.yaml --tolerance 5 --loss prodcut", 'did you mean "product"'),
        ("score --found a.csv --tolerance 1", "needs --labels"),
        ("generate puls", "pulses"),
    ],
)
def test_usage_error_exits_with_status_2(avrflow, tmp_path, arguments, message):
    assert message in avrflow.expect_error(*arguments.split(), status=2)
    assert not list(tmp_path.iterdir())


def test_missing_file_is_reported_and_creates_no_output(avrflow, tmp_path):
    assert "gone.npy" in avrflow.expect_error("detect", "ecg", "gone.npy", "-o", "found.csv")
    assert not list(tmp_path.iterdir())


def test_detect_requires_rate_for_model_with_rate(avrflow, pulses):
    assert "--rate" in avrflow.run_command("detect", "ecg", pulses / "test.npy", status=1).stderr


def test_scoring_saved_detections_matches_scoring_model(avrflow, pulses):
    model_score = avrflow.read_json("score", pulses / "model.yaml", pulses / "test.npy")
    avrflow("detect", pulses / "model.yaml", pulses / "test.npy", "-o", "found.csv")
    labels = pulses / "test.events.csv"
    file_score = avrflow.read_json(
        "score", "--found", "found.csv", "--labels", labels, "--tolerance", 2
    )
    assert model_score["f1"] > 0.95
    for field in ("avr", "f1", "hits", "misses", "false_alarms", "multiples", "tolerance_samples"):
        assert model_score[field] == file_score[field]


def test_score_counts_each_error_type(avrflow, tmp_path):
    (tmp_path / "labels.csv").write_text("sample\n10\n50\n90\n")
    (tmp_path / "found.csv").write_text("sample\n10\n10\n53\n200\n")
    files = ("--found", "found.csv", "--labels", "labels.csv")
    costs = "miss=5,false_alarm=2,displacement=0.1,0.2,0.3"
    score = avrflow.read_json(
        "score", *files, "--tolerance", "30ms", "--rate", 100, "--cost", costs
    )
    assert [score[f] for f in ("hits", "misses", "false_alarms", "multiples")] == [2, 1, 1, 1]
    assert score["avr"] == pytest.approx((5 + 2 + 1 + 0.3) / 3)


def test_undefined_ratio_is_null(avrflow, tmp_path):
    (tmp_path / "none.csv").write_text("sample\n")
    score = avrflow.read_json(
        "score", "--found", "none.csv", "--labels", "none.csv", "--tolerance", 1
    )
    assert score["f1"] is None and score["avr"] is None


def test_output_is_identical_for_any_block_size_thread_count_and_source(avrflow, pulses):
    model, signal = pulses / "model.yaml", pulses / "test.npy"
    expected = avrflow("detect", model, signal)
    for options in (["--block", 1], ["--block", 7, "--threads", 2], ["--threads", 1]):
        assert avrflow("detect", model, signal, *options) == expected
    raw = np.load(signal).tobytes()
    assert avrflow("detect", model, "-", "--format", "f32le", stdin=raw) == expected
    assert avrflow("detect", model, stdin=avrflow("convert", signal)) == expected


def test_multiple_recordings_add_record_column(avrflow, pulses):
    rows = avrflow.read_rows(
        "detect", pulses / "model.yaml", pulses / "train.npy", pulses / "test.npy"
    )
    single_file_samples = avrflow.read_event_samples(
        "detect", pulses / "model.yaml", pulses / "test.npy"
    )
    assert [int(row["sample"]) for row in rows if row["record"] == "test"] == single_file_samples


def test_live_event_is_flushed_before_stream_ends(avrflow, pulses):
    first = avrflow.read_event_samples("detect", pulses / "model.yaml", pulses / "test.npy")[0]
    with avrflow.start_process(
        "detect", pulses / "model.yaml", "-", "--format", "f32le"
    ) as process:
        process.stdin.write(np.load(pulses / "test.npy")[:300].tobytes())
        process.stdin.flush()
        received = b""
        while received.count(b"\n") < 2:
            assert select.select([process.stdout], [], [], 30)[0]
            received += process.stdout.read1()
    assert int(received.split(b"\n")[1].split(b",")[0]) == first


def test_score_on_labelled_pipe_prints_running_counts(avrflow, pulses):
    stream = avrflow("generate", "pulses", "--length", 3000, "--seed", 5)
    rows = avrflow.read_rows("score", pulses / "model.yaml", "-", "--every", 1000, stdin=stream)
    assert [int(row["sample"]) for row in rows] == [1000, 2000, 3000]
    assert int(rows[-1]["hits"]) + int(rows[-1]["misses"]) == stream.count(",1\n")


def test_nodes_lists_each_node_with_its_parameters(avrflow):
    assert "threshold" in avrflow("nodes")
    assert "spacing" in avrflow("nodes", "threshold")
    assert 'did you mean "threshold"' in avrflow.expect_error("nodes", "treshold")
