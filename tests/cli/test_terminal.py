"""Terminal-only progress output, shell completion, and the manual page."""

import contextlib
import os
import pty
import re
import select
import subprocess
import threading

import pytest

TIMEOUT_DECISECONDS = 600  # Tenths of a second.


class TerminalProcess:
    """Runs avrflow with a terminal for its stderr."""

    def __init__(self, avrflow, *arguments, stdout=subprocess.PIPE):
        self.terminal, stderr = pty.openpty()
        self.text = ""
        self.process = subprocess.Popen(
            [avrflow.program, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            cwd=avrflow.directory,
            env={**os.environ, "TERM": "xterm"},
        )
        os.close(stderr)

    def wait_for_pattern(
        self, pattern, write_input=lambda: None, timeout_deciseconds=TIMEOUT_DECISECONDS
    ):
        for _ in range(timeout_deciseconds):
            write_input()
            if select.select([self.terminal], [], [], 0.1)[0]:
                self.text += os.read(self.terminal, 4096).decode()
            if re.search(pattern, self.text):
                return True
        return False

    def create_input_writer(self, lines):
        self.written_input = b""

        def write_input():
            chunk = b"".join(lines[:100])
            del lines[:100]
            self.written_input += chunk
            self.process.stdin.write(chunk)
            self.process.stdin.flush()

        return write_input

    def wait_for_exit(self):
        """Wait for the process to exit, and return its stdout."""
        reader = threading.Thread(target=self.drain_terminal)
        reader.start()
        stdout = self.process.communicate(timeout=60)[0]
        reader.join()
        return stdout

    def drain_terminal(self):
        with contextlib.suppress(OSError), open(self.terminal, "rb", 0) as terminal:
            while chunk := terminal.read(4096):
                self.text += chunk.decode()


@pytest.fixture
def input_lines(avrflow):
    return avrflow.run_command("generate", "pulses", "--length", 60000).stdout.splitlines(
        keepends=True
    )


def test_live_score_shows_running_risk(avrflow, pulses, input_lines):
    arguments = ["score", pulses / "model.yaml", "-", "--json"]
    terminal = TerminalProcess(avrflow, *arguments)
    assert terminal.wait_for_pattern(
        r"AVR \d\.\d+  \d+ labels", terminal.create_input_writer(input_lines)
    )
    stdout = terminal.wait_for_exit()
    assert terminal.text.endswith("\r\x1b[K")
    piped_run = avrflow.run_command(*arguments, stdin=terminal.written_input)
    assert (piped_run.stdout, piped_run.stderr) == (stdout, "")


def test_progress_is_hidden_when_results_stream_to_stdout(avrflow, pulses, input_lines):
    terminal = TerminalProcess(avrflow, "detect", pulses / "model.yaml", "-")
    assert not terminal.wait_for_pattern(
        r"\S", terminal.create_input_writer(input_lines), timeout_deciseconds=8
    )
    assert terminal.wait_for_exit().startswith(b"sample,")


def test_long_file_shows_progress_bar_with_remaining_time(avrflow, pulses, tmp_path):
    with open(tmp_path / "long.f32", "wb") as file:
        file.truncate(1 << 33)
    terminal = TerminalProcess(
        avrflow, "detect", pulses / "model.yaml", "long.f32", "-o", "/dev/null"
    )
    matched = terminal.wait_for_pattern(r"\[=* *\] +\d+%  \S+ samples  \S+/s  \d+:\d\d left")
    terminal.process.kill()
    terminal.wait_for_exit()
    assert matched


def test_training_shows_trial_loss_and_validation_risk(avrflow, pulses):
    options = ("--tolerance", 2, "--set", "candidate={}", "-o", "m.yaml")
    terminal = TerminalProcess(avrflow, "train", pulses / "train.npy", *options)
    matched = terminal.wait_for_pattern(
        "held-out folds: calibration  loss"
    ) and terminal.wait_for_pattern(r"\d+%  loss \d\.\d+  validation risk \d\.\d+  \d+:\d\d left")
    terminal.process.kill()
    terminal.wait_for_exit()
    assert matched


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("re", {"report", "repair"}),
        ("train --tol", {"--tolerance"}),
        ("train --loss log", {"log_product"}),
        ("train --loss = log", {"log_product"}),
        ("score --cost m", {"miss=", "multiple="}),
        ("generate p", {"pulses"}),
        ("nodes thr", {"threshold"}),
        ("run hea", {"heart_rate"}),
        ("detect e", {"ecg"}),
        ("detect ecg my", {"my file.csv"}),
        ("detect ecg --labels my", {"my file.csv"}),
    ],
)
def test_completion_offers_matching_words(avrflow, tmp_path, line, expected):
    (tmp_path / "my file.csv").touch()
    script = avrflow("completion") + (
        f"COMP_WORDS=(avrflow {line}); COMP_CWORD={len(line.split())}\n"
        "_avrflow; printf '%s\\n' \"${COMPREPLY[@]}\""
    )
    completions = subprocess.check_output(
        ["bash", "-c", script], cwd=tmp_path, text=True
    ).splitlines()
    assert expected <= set(completions)
    assert all(word.startswith(line.split()[-1]) for word in completions)


def test_manual_page_lists_every_command_and_option(avrflow):
    groff = ["groff", "-man", "-Tascii", "-ww", "-P-cbou", "-rLL=200n"]
    result = subprocess.run(groff, input=avrflow("man"), capture_output=True, text=True, check=True)
    assert result.stderr == ""
    sections = dict(re.findall(r"^   avrflow (\w+)(.*?)(?=^ {0,3}\S)", result.stdout, re.M | re.S))
    commands = re.findall(r"^  (\w+)  ", avrflow("--help"), re.M)
    assert list(sections) == commands
    for command in commands:
        for flag in re.findall(r"^  (?:-o, )?(--[\w-]+)", avrflow(command, "--help"), re.M):
            assert flag in sections[command]
