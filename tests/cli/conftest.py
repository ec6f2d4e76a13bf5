"""Fixtures for the tests that run avrflow as a process."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import pytest
from bursts import generate_bursts, save_bursts

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = str(Path(os.environ.get("AVRFLOW", ROOT / "build" / "avrflow")).resolve())


class Avrflow:
    """Runs avrflow in `directory`, and checks its exit status."""

    program = PROGRAM
    # The sanitisers' shadow memory does not fit under an address space limit.
    sanitised = "ASAN_OPTIONS" in os.environ

    def __init__(self, directory):
        self.directory = directory

    def run_command(self, *arguments, status=0, stdin=b"", **options):
        # The other test processes occupy the other cores, so more threads would only spin.
        if arguments[:1] in (("train",), ("reproduce",)) and "--threads" not in arguments:
            arguments = (*arguments, "--threads", 1)
        result = subprocess.run(
            [PROGRAM, *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=self.directory,
            timeout=900,
            **options,
        )
        result.stderr = result.stderr.decode(errors="replace")
        assert result.returncode == status, result.stderr
        return result

    def __call__(self, *arguments, **options):
        """Run avrflow with `arguments`, and return stdout."""
        return self.run_command(*arguments, **options).stdout.decode()

    def read_json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options))

    def read_rows(self, *arguments, **options):
        return list(csv.DictReader(io.StringIO(self(*arguments, **options))))

    def run_events(self, *arguments, **options):
        """Run avrflow, and return the sample index of each event on stdout, and stderr."""
        result = self.run_command(*arguments, **options)
        rows = csv.DictReader(io.StringIO(result.stdout.decode()))
        return [int(row["sample"]) for row in rows], result.stderr

    def read_event_samples(self, *arguments, **options):
        """Run avrflow, and return the sample index of each event on stdout."""
        return [int(row["sample"]) for row in self.read_rows(*arguments, **options)]

    def expect_error(self, *arguments, status=1, **options):
        """Run avrflow, assert that the exit code equals `status`, and return stderr."""
        return self.run_command(*arguments, status=status, **options).stderr

    def write_file(self, name, text):
        """Write `text` to the file `name` in `directory`, and return `name`."""
        (self.directory / name).parent.mkdir(exist_ok=True)
        (self.directory / name).write_text(text)
        return name

    def start_process(self, *arguments):
        pipe = subprocess.PIPE
        command = [PROGRAM, *map(str, arguments)]
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=self.directory)


@pytest.fixture
def avrflow(tmp_path):
    return Avrflow(tmp_path)


@pytest.fixture(scope="session")
def data_directory():
    directory = Path(os.environ.get("AVRFLOW_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not directory.is_dir():
        pytest.skip("no real recordings: set AVRFLOW_DATA")
    return directory


@pytest.fixture(scope="session")
def pulses(tmp_path_factory):
    """A directory with train.npy, test.npy, their labels, and model.yaml trained on train.npy."""
    avrflow = Avrflow(tmp_path_factory.mktemp("pulses"))
    avrflow("generate", "pulses", "--length", 20000, "--jitter", 1, "-o", "train.npy")
    avrflow("generate", "pulses", "--length", 20000, "--seed", 2, "-o", "test.npy")
    options = ("--tolerance", 2, "--effort", 0.1, "--set", "candidate={}")
    avrflow("train", "train.npy", *options, "-o", "model.yaml")
    return avrflow.directory


@pytest.fixture(scope="session")
def bursts(tmp_path_factory):
    """A directory with test.npy, its labels, and model.yaml, which finds intervals."""
    avrflow = Avrflow(tmp_path_factory.mktemp("bursts"))
    names = [
        save_bursts(avrflow.directory, name, *generate_bursts(seed))
        for seed, name in enumerate(("a", "b", "test"))
    ]
    options = ("--rate", 100, "--tolerance", "30ms", "--intervals", "--classes", "--effort", 0.2)
    avrflow("train", *names[:2], *options, "--set", "candidate={}", "-o", "model.yaml")
    return avrflow.directory
