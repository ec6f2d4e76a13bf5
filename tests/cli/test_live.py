"""A live stream continues after malformed lines, and loses no event that was already detected."""

import json
import select
import signal
import subprocess
import time

import numpy as np
import pytest
import wfdb
from synthetic import BEATS, CLEAN, RATE, assert_beats, format_table

DETECT = ("detect", "ecg", "-", "--rate", RATE)
MILLISECONDS = [f"{1000 * i / RATE:.3f}" for i in range(len(CLEAN))]
TIMED_LINES = format_table("t (ms),ecg", MILLISECONDS, CLEAN).encode().splitlines()
UNTIMED_LINES = format_table("ecg", CLEAN).encode().splitlines()


def splice_lines(lines, index, replaced_count, *new_lines):
    return b"\n".join([*lines[:index], *new_lines, *lines[index + replaced_count :], b""])


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("index", [30, BEATS[20] + 150])
@pytest.mark.parametrize(
    ("lines", "replaced_count", "new_line"),
    [
        (UNTIMED_LINES, 1, b"0.1\xff\x002"),
        (UNTIMED_LINES, 1, b'"0.12'),
        (UNTIMED_LINES, 1, b"0.120.13"),
        (UNTIMED_LINES, 0, b"battery low: 5%"),
        (UNTIMED_LINES, 0, b"ecg"),
        (TIMED_LINES, 0, b"[W] wifi lost, retrying"),
        (TIMED_LINES, 0, b"t (ms),ecg"),
        (TIMED_LINES, 1, b"17"),
        (TIMED_LINES, 1, b"17,0.1,18,0.2"),
        (TIMED_LINES, 1, b"9e12,0.1"),
        (TIMED_LINES, 1, b"3,0.1"),
    ],
    ids=lambda value: "" if isinstance(value, list) else str(value),
)
def test_malformed_line_in_stream_is_skipped_and_counted(
    avrflow, lines, index, replaced_count, new_line
):
    text = splice_lines(lines, index, replaced_count, new_line)
    beats, stderr = avrflow.run_events(*DETECT, stdin=text)
    assert_beats(
        beats, avrflow.read_event_samples(*DETECT, stdin=splice_lines(lines, 0, 0)), tolerance=0
    )
    assert f"stdin:{index + 1}:" in stderr and "1 malformed line was skipped" in stderr


def test_malformed_line_in_file_is_error(avrflow):
    (avrflow.directory / "x.csv").write_bytes(splice_lines(TIMED_LINES, 5000, 1, b"13886.111,0.1x"))
    assert "x.csv:5001:2" in avrflow.expect_error("detect", "ecg", "x.csv")


@pytest.mark.parametrize("marker", [b"!", b"LO", b"leads off"])
def test_lead_off_markers_preserve_sample_positions(avrflow, marker):
    first, last = BEATS[20] + 170, BEATS[25] + 170
    beats, stderr = avrflow.run_events(
        *DETECT, stdin=splice_lines(UNTIMED_LINES, first, last - first, *[marker] * (last - first))
    )
    assert_beats(beats, np.r_[BEATS[:21], BEATS[26:]])
    assert len(stderr.splitlines()) < 20


@pytest.mark.parametrize("first_line", [b",0.01", b"77,0.01", b"01"])
def test_truncated_first_line_is_skipped(avrflow, first_line):
    lines = [
        b"%.3f," % (5e5 + float(t)) + row
        for t, row in zip(MILLISECONDS, UNTIMED_LINES[1:], strict=True)
    ]
    assert_beats(avrflow.read_event_samples(*DETECT, stdin=splice_lines(lines, 0, 0, first_line)))


def test_clock_reset_continues_sample_index_and_resets_interval(avrflow):
    index = BEATS[20] + 150
    text = format_table(
        "t (ms),ecg", MILLISECONDS[:index] + MILLISECONDS[: len(CLEAN) - index], CLEAN
    )
    rows = avrflow.read_rows("run", "heart_rate", "-", stdin=text)
    assert_beats([int(row["sample"]) for row in rows])
    assert [i for i, row in enumerate(rows) if not row["interval"]] == [0, 21]


@pytest.mark.parametrize("options", [(), ("--block", 1000), ("--threads", 1)])
def test_months_long_gap_is_skipped_and_preserves_positions(avrflow, options):
    index, gap = BEATS[20] + 170, 8_000_000_000
    samples = np.arange(len(CLEAN)) + gap * (np.arange(len(CLEAN)) >= index)
    text = format_table("time_s,ecg", [f"{s / RATE:.5f}" for s in samples], CLEAN)
    avrflow.write_file("labels.csv", format_table("sample", samples[BEATS]))
    for command in (("detect", "ecg"), ("run", "heart_rate")):
        rows = avrflow.read_rows(*command, "-", *options, stdin=text)
        assert_beats([int(row["sample"]) for row in rows], samples[BEATS])
        assert float(rows[-1]["time_s"]) == pytest.approx(samples[BEATS[-1]] / RATE, abs=0.01)
    assert (
        avrflow.read_json("score", "ecg", "-", "--labels", "labels.csv", *options, stdin=text)["f1"]
        == 1
    )


@pytest.mark.parametrize(
    "signal_number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
)
def test_termination_signal_leaves_all_events_in_partial_file(avrflow, signal_number):
    partial = avrflow.directory / "out.csv.partial"
    with avrflow.start_process(*DETECT, "-o", "out.csv") as process:
        process.stdin.write(splice_lines(UNTIMED_LINES, 0, 0))
        process.stdin.flush()
        wait_until(lambda: partial.exists() and partial.read_text().count("\n") >= len(BEATS))
        process.send_signal(signal_number)
        assert process.wait() == (
            -signal_number if signal_number == signal.SIGKILL else 128 + signal_number
        )
    assert_beats(np.loadtxt(partial, delimiter=",", skiprows=1)[: len(BEATS) - 1, 0], BEATS[:-1])
    assert not (avrflow.directory / "out.csv").exists()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_partial_annotation_file_is_valid_and_removed_on_completion(avrflow):
    partial = avrflow.directory / "out.atr.partial"
    with avrflow.start_process(*DETECT, "-o", "out.atr") as process:
        process.stdin.write(splice_lines(UNTIMED_LINES, 0, 0))
        process.stdin.flush()
        wait_until(lambda: partial.exists() and partial.stat().st_size > 2 * len(BEATS) + 20)
        assert len(wfdb.rdann(str(avrflow.directory / "out"), "atr.partial").sample) > 60
        process.communicate()
    assert [path.name for path in avrflow.directory.iterdir()] == ["out.atr"]
    assert_beats(wfdb.rdann(str(avrflow.directory / "out"), "atr").sample)


def test_error_preserves_partial_file(avrflow):
    avrflow.expect_error(
        *DETECT, "--format", "f32le", "-o", "out.csv", stdin=CLEAN.astype("f4").tobytes() + b"x"
    )
    assert (avrflow.directory / "out.csv.partial").read_text().count("\n") >= len(BEATS)


def test_online_training_writes_checkpoints_while_source_is_idle(avrflow):
    text = avrflow("generate", "pulses", "--length", 20000).encode()
    with avrflow.start_process("train", "-", "--tolerance", 2, "-o", "m.yaml") as process:
        process.stdin.write(text)
        process.stdin.flush()
        wait_until((avrflow.directory / "m.yaml.checkpoint").exists)
        process.kill()
    assert avrflow.read_json("score", "m.yaml.checkpoint", "-", stdin=text)["f1"] > 0.8
    avrflow("train", "-", "--tolerance", 2, "--resume", "-o", "m.yaml", stdin=text)
    assert [path.name for path in avrflow.directory.iterdir()] == ["m.yaml"]


def test_gap_warning_and_multiple_outputs_are_flushed_before_stream_ends(avrflow):
    graph = (
        "inputs: {signal: {}}\n"
        "nodes: {beats: {use: ecg, in: signal}, rate: {use: interval, in: beats}}\n"
        "outputs: [beats, rate]"
    )
    with avrflow.start_process(
        "run", avrflow.write_file("g.yaml", graph), "-", "--rate", RATE, "--json"
    ) as process:
        process.stdin.write(splice_lines(UNTIMED_LINES[:1000], 900, 50, *[b"nan"] * 50))
        process.stdin.flush()
        assert select.select([process.stderr], [], [], 60)[0]
        assert b"a gap starts at sample 899" in process.stderr.readline()
        assert {json.loads(process.stdout.readline())["output"] for _ in range(4)} == {
            "beats",
            "rate",
        }
        process.communicate()


def test_closed_standard_streams_are_errors(avrflow, pulses):
    def run_shell(command):
        return subprocess.run(
            f"{avrflow.program} {command}",
            shell=True,
            cwd=avrflow.directory,
            capture_output=True,
            text=True,
            timeout=60,
        )

    result = run_shell("detect pulse - <&-")
    assert result.returncode == 1 and "stdin" in result.stderr
    result = run_shell(f"repair pulse {pulses}/test.npy -o fixed.csv >&-")
    assert result.returncode == 1 and "stdout" in result.stderr
    assert (avrflow.directory / "fixed.csv").read_text().count("sample") == 1


def test_closed_stdout_does_not_discard_file_output(avrflow):
    avrflow("generate", "pulses", "--length", 300000, "-o", "x.npy")
    graph = (
        "inputs: {signal: {}}\n"
        "nodes: {found: {use: pulse, in: signal},"
        " saved: {use: write, in: found, path: saved.csv}}\n"
        "outputs: [found]"
    )
    with avrflow.start_process("run", avrflow.write_file("g.yaml", graph), "x.npy") as process:
        process.stdout.readline()
        process.stdout.close()
    assert process.returncode == 0
    assert (avrflow.directory / "saved.csv").read_text() == avrflow("detect", "pulse", "x.npy")
