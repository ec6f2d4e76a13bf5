"""What a live run reports while its pipe is still open."""

import json
import os
import select

import numpy as np

RATE = 250


def read_line(pipe):
    """Unbuffered, so that `select` sees all that is left."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([pipe], [], [], 60)[0], f"timeout after {line}"
        line += (byte := os.read(pipe.fileno(), 1))
        assert byte, f"end of output after {line}"
    return line.decode()


def write_samples(process, samples):
    process.stdin.write("".join(f"{value:.4f}\n" for value in samples).encode())
    process.stdin.flush()


def generate_ecg(beats, length):
    time = np.arange(length)[:, None]
    noise = np.random.default_rng(1).normal(0, 0.01, length)
    return np.exp(-((time - beats) ** 2) / 12).sum(1) + noise


def test_alarms_come_within_the_stated_delay(avrflow):
    delay = int(
        np.ceil(avrflow.read_json("explain", "ecg_monitor", "--rate", RATE)["delay_samples"])
    )
    beats = np.r_[100:4000:200, 5500:8000:100]
    x = generate_ecg(beats, 8000)
    with avrflow.start_process("run", "ecg_monitor", "-", "--rate", RATE, "--json") as process:
        position = 0
        # The median of the last 5 intervals is short once 3 of them are.
        for output, sample in (("pause", 3900 + 3 * RATE), ("tachycardia", 5800)):
            write_samples(process, x[position : (position := sample + delay + 1)])
            row = json.loads(read_line(process.stdout))
            assert (row["output"], row["sample"]) == (output, sample)
        process.kill()


def test_gap_and_stall_are_reported_when_they_happen(avrflow):
    with avrflow.start_process("detect", "pulse", "-", "--rate", RATE) as process:
        write_samples(process, np.r_[np.random.default_rng(1).normal(size=3000), [np.nan] * 50])
        assert "a gap starts at sample 3000" in read_line(process.stderr)
        assert "stalled: no data for 2 s, at sample 3050" in read_line(process.stderr)
        process.kill()


def test_buffering_of_live_outputs_is_announced(avrflow):
    stdin = "\n".join(map(str, generate_ecg(np.r_[100:2000:200], 2000)))
    assert (
        "give --json"
        in avrflow.run_command("run", "ecg_monitor", "-", "--rate", RATE, stdin=stdin).stderr
    )
