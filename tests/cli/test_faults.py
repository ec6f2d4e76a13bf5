"""A full disk, a closed pipe, Ctrl-C and a kill: no output file is left partially written."""

import os
import resource
import shutil
import signal

import numpy as np
import pytest


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


@pytest.fixture
def existing_output_file(tmp_path):
    """An existing output file. Teardown asserts that it is unchanged and is the only file."""
    (tmp_path / "out").write_text("good")
    yield "out"
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "good")]


def test_full_disk_preserves_existing_output(avrflow, pulses, existing_output_file):
    command = (
        "detect",
        pulses / "model.yaml",
        pulses / "test.npy",
        "-o",
        existing_output_file,
        "--force",
    )
    assert "cannot write" in avrflow.expect_error(*command, preexec_fn=limit_file_size)


def test_full_disk_preserves_existing_model(avrflow, pulses, existing_output_file):
    command = (
        "train",
        pulses / "train.npy",
        "--tolerance",
        2,
        "--effort",
        0.01,
        "-o",
        existing_output_file,
    )
    assert "cannot write" in avrflow.expect_error(*command, "--force", preexec_fn=limit_file_size)


def test_malformed_input_preserves_existing_output(
    avrflow, pulses, existing_output_file, tmp_path_factory
):
    path = tmp_path_factory.mktemp("input") / "x.csv"
    path.write_text(avrflow("convert", pulses / "test.npy") + "oops\n1\n")
    assert "20002" in avrflow.expect_error(
        "detect", pulses / "model.yaml", path, "-o", existing_output_file, "--force"
    )


def start_live_detection(avrflow, pulses, *options):
    """Start detection on stdin, and write more input than the pipe buffer holds."""
    process = avrflow.start_process(
        "detect", pulses / "model.yaml", "-", "--format", "f32le", *options
    )
    process.stdin.write(np.load(pulses / "test.npy").tobytes() * 4)
    process.stdin.flush()
    return process


def test_sigkill_preserves_existing_output(avrflow, tmp_path, pulses, existing_output_file):
    with start_live_detection(avrflow, pulses, "-o", existing_output_file, "--force") as process:
        process.kill()
    (tmp_path / "out.partial").unlink()


def test_sigint_flushes_detections_to_partial_file(avrflow, tmp_path, pulses):
    (tmp_path / "out").write_text("good")
    with start_live_detection(avrflow, pulses, "-o", "out", "--force") as process:
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    expected = avrflow("detect", pulses / "model.yaml", pulses / "test.npy")
    assert (tmp_path / "out").read_text() == "good"
    assert (tmp_path / "out.partial").read_text().startswith(expected[:10000])


def test_closed_pipe_exits_without_error(avrflow):
    with avrflow.start_process("generate", "pulses", "--length", 10**12) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


@pytest.mark.parametrize("target", ["test.npy", "test.events.csv", "model.yaml"])
@pytest.mark.parametrize("command", ["score model.yaml", "train --tolerance 2 --from model.yaml"])
def test_output_never_overwrites_input(avrflow, tmp_path, pulses, command, target):
    shutil.copytree(pulses, tmp_path, dirs_exist_ok=True)
    os.symlink(target, tmp_path / "alias")
    before = (tmp_path / target).read_bytes()
    # With --force, only inputs are protected, and a model may replace the one it started from.
    force = [] if target == "model.yaml" else ["--force"]
    assert "input" in avrflow.expect_error(
        *command.split(), "test.npy", "-o", "alias", *force, status=2
    )
    assert (tmp_path / target).read_bytes() == before
