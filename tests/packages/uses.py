"""Smoke tests for each type of installation, run outside the source tree."""

import json
import subprocess

import numpy as np
from cli.conftest import Avrflow


def run_command(*command, **options):
    """Run `command`, assert that it succeeds, and return stdout."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, (result.stdout + result.stderr)[-8000:]
    return result.stdout


def write_and_detect_ecg(directory):
    """Write 30 s of synthetic ECG to ecg.f32, and return the beats that the main build detects."""
    phase = np.arange(30 * 360) % 300 - 150
    waves = [(-65, 9, 0.12), (-9, 3, -0.12), (0, 3.5, 1), (9, 3, -0.25), (95, 18, 0.25)]
    ecg = sum(
        height * np.exp(-0.5 * ((phase - centre) / width) ** 2) for centre, width, height in waves
    )
    ecg += np.random.default_rng(1).normal(0, 0.01, len(ecg))
    ecg.astype(np.float32).tofile(directory / "ecg.f32")
    beats = Avrflow(directory).read_event_samples("detect", "ecg", "ecg.f32", "--rate", 360)
    assert len(beats) == 36
    return beats


def check_programs(build_directory, directory):
    beats = write_and_detect_ecg(directory)
    with open(directory / "ecg.f32") as samples:
        assert (
            list(map(int, run_command(build_directory / "beats", stdin=samples).split())) == beats
        )
    assert run_command(build_directory / "own_node").split() == ["4", "9"]


def check_command(program, directory, **options):
    def run_avrflow(*arguments):
        return run_command(program, *arguments, cwd=directory, **options)

    beats = write_and_detect_ecg(directory)
    rows = run_avrflow("detect", "ecg", "ecg.f32", "--rate", 360).splitlines()[1:]
    assert [int(row.split(",")[0]) for row in rows] == beats
    run_avrflow("generate", "pulses", "--length", 20000, "-o", "x.npy")
    run_avrflow("train", "x.npy", "--tolerance", 2, "--effort", 0.1, "-o", "model.yaml")
    assert json.loads(run_avrflow("score", "model.yaml", "x.npy", "--json"))["f1"] > 0.8
