"""The warning of the `check_events` node."""

import numpy as np
import pytest

GRAPH = """
inputs: {signal: {}}
nodes:
  peaks: {use: threshold, in: signal, level: 0.1}
  checked: {use: check_events, in: peaks, min_per_minute: 30, max_per_minute: 120, min_score: 0.8,
            advice: check the sensor}
outputs: [checked]
"""
RATE = 20


def create_impulses(seconds, per_minute, score=1.0):
    x = np.random.default_rng(1).uniform(0, 0.01, seconds * RATE)
    if per_minute:
        x[np.arange(1, len(x), 60 * RATE / per_minute).astype(int)] = score
    return x


def read_warnings(avrflow, *parts, block=4096):
    x = np.concatenate(parts)
    np.save(avrflow.directory / "x.npy", x)
    arguments = (avrflow.write_file("g.yaml", GRAPH), "x.npy", "--rate", RATE, "--block", block)
    samples, stderr = avrflow.run_events("run", *arguments)
    assert samples == list(np.flatnonzero(x > 0.1))
    return [line for line in stderr.splitlines() if line.endswith("; check the sensor")]


@pytest.mark.parametrize("seconds", [1, 7, 64, 700])
@pytest.mark.parametrize("per_minute", [30, 75, 120])
def test_rate_within_the_range_gives_no_warning(avrflow, seconds, per_minute):
    assert read_warnings(avrflow, create_impulses(seconds, per_minute)) == []


@pytest.mark.parametrize(
    ("per_minute", "score", "expected"),
    [
        (0, 1, "no events"),
        (60, 0.4, "no events"),
        (12, 1, "12 per minute"),
        (150, 1, "150 per minute"),
        (60, 0.6, "mean score 0.60"),
    ],
)
def test_implausible_events_give_one_warning(avrflow, per_minute, score, expected):
    (warning,) = read_warnings(avrflow, create_impulses(60, per_minute, score))
    assert "from 0 s to 60 s" in warning and expected in warning


@pytest.mark.parametrize("block", [7, 100000])
def test_warning_names_the_first_range_that_mostly_fails(avrflow, block):
    steady = create_impulses(400, 60)
    assert read_warnings(avrflow, steady, create_impulses(140, 0), steady, block=block) == []
    (warning,) = read_warnings(avrflow, steady, create_impulses(900, 0), block=block)
    assert "from 260 s to 560 s" in warning


def test_gaps_do_not_count_as_signal_without_events(avrflow):
    steady = create_impulses(15, 60)
    assert read_warnings(avrflow, steady, np.full(200 * RATE, np.nan), steady) == []
