"""Detector robustness to gaps, constant runs, spikes, units, polarity, rates and boundaries."""

import os

import numpy as np
import pytest
from synthetic import BEATS, CLEAN, RATE, generate_ecg


@pytest.fixture
def detect_beats(avrflow, tmp_path):
    def run_detection(x, rate=RATE):
        np.save(tmp_path / "x.npy", x)
        return np.array(avrflow.read_event_samples("detect", "ecg", "x.npy", "--rate", rate))

    return run_detection


def match_within_tolerance(detections, beats, tolerance=3):
    return len(detections) == len(beats) and np.all(np.abs(detections - beats) <= tolerance)


def exclude_range(events, first, last):
    return events[(events < first) | (events >= last)]


def test_beat_positions_are_delay_compensated(detect_beats):
    assert match_within_tolerance(detect_beats(CLEAN), BEATS)


@pytest.mark.parametrize("position", [0, 5000, BEATS[20], -1])
def test_single_missing_sample_changes_no_beat(detect_beats, position):
    x = CLEAN.copy()
    x[position] = np.nan
    assert match_within_tolerance(detect_beats(x), detect_beats(CLEAN), tolerance=1)


def test_gap_is_reported_and_excluded_from_detection_and_score(avrflow, tmp_path, detect_beats):
    x = CLEAN.copy()
    first, last = BEATS[10] + 150, BEATS[22] + 150
    x[first:last] = np.nan
    x[last:] += 3
    assert match_within_tolerance(detect_beats(x), exclude_range(BEATS, first, last))
    np.savetxt(tmp_path / "x.events.csv", BEATS, "%d", header="sample", comments="")
    assert (
        f"{first} to {last - 1}"
        in avrflow.run_command("detect", "ecg", "x.npy", "--rate", RATE).stderr
    )
    score = avrflow.read_json("score", "ecg", "x.npy", "--rate", RATE)
    assert (score["hits"], score["errors"]) == (len(BEATS) - 12, 0)


def test_timestamp_jump_preserves_later_indices(avrflow, tmp_path):
    first, last = BEATS[10] + 150, BEATS[22] + 150
    present_indices = exclude_range(np.arange(len(CLEAN)), first, last)
    table = np.c_[present_indices / RATE, CLEAN[present_indices]]
    np.savetxt(tmp_path / "x.csv", table, "%.6f", ",", header="time_s,ecg", comments="")
    assert match_within_tolerance(
        np.array(avrflow.read_event_samples("detect", "ecg", "x.csv")),
        exclude_range(BEATS, first, last),
    )


def test_many_gaps_produce_one_short_warning(avrflow, tmp_path):
    x = CLEAN.copy()
    x[3::7] = np.nan
    np.save(tmp_path / "x.npy", x)
    warning = avrflow.run_command("detect", "ecg", "x.npy", "--rate", RATE).stderr
    assert f"{len(x[3::7])} gaps" in warning and len(warning) < 300


@pytest.mark.parametrize("level", [0, 1024.5])
def test_constant_signal_has_no_events(detect_beats, level):
    assert len(detect_beats(np.full(20000, level))) == 0


@pytest.mark.parametrize("rate", [RATE, 128, 1000])
@pytest.mark.parametrize("level", [0, 5, -1024])
def test_constant_lead_in_does_not_affect_detections(detect_beats, level, rate):
    detections = detect_beats(np.r_[np.full(7000, level), generate_ecg(rate)], rate)
    assert match_within_tolerance(detections, BEATS * rate / RATE + 7000, tolerance=rate / 80)


@pytest.mark.parametrize("level", [0, 5])
def test_stuck_sensor_adds_no_event_and_loses_only_covered_beats(detect_beats, level):
    x = CLEAN.copy()
    first, last = BEATS[10] + 150, BEATS[40] + 150
    x[first:last] = level
    assert match_within_tolerance(detect_beats(x), exclude_range(BEATS, first, last))


@pytest.mark.parametrize("amplitude", [100, 1e4])
def test_detection_recovers_from_spike(detect_beats, amplitude):
    x = CLEAN.copy()
    position = BEATS[20] + 140
    x[position] = 1.2 * amplitude
    excluded_range = (position - RATE // 4, position + 3 * RATE)
    assert match_within_tolerance(
        exclude_range(detect_beats(x), *excluded_range), exclude_range(BEATS, *excluded_range)
    )


@pytest.mark.parametrize(
    ("gain", "offset"), [(1e-3, 0), (1e3, 0), (1e-9, 0), (200, 1024), (1, -300)]
)
def test_detection_is_invariant_to_gain_and_offset(detect_beats, gain, offset):
    assert match_within_tolerance(
        detect_beats(gain * CLEAN + offset), detect_beats(CLEAN), tolerance=0
    )


def test_detection_is_invariant_to_polarity(detect_beats):
    assert match_within_tolerance(detect_beats(-CLEAN), BEATS)


@pytest.mark.parametrize("rate", [128, 250, 500, 1000, 512.3])
def test_resampled_input_reports_events_in_input_samples(detect_beats, rate):
    assert match_within_tolerance(
        detect_beats(generate_ecg(rate), rate), BEATS * rate / RATE, tolerance=rate / 80
    )


@pytest.mark.parametrize("length", [0, 1, 20])
def test_very_short_signal_outputs_only_header(avrflow, tmp_path, length):
    np.save(tmp_path / "x.npy", CLEAN[:length])
    assert avrflow("detect", "ecg", "x.npy", "--rate", RATE) == "sample,time_s,score\n"


@pytest.mark.parametrize("margin", [8, 30, 150])
def test_boundary_events_are_detected_without_padding_artifacts(detect_beats, margin):
    start = BEATS[0] - margin
    assert match_within_tolerance(
        detect_beats(CLEAN[start : BEATS[-1] + margin]), BEATS - start, tolerance=9
    )


def test_appending_data_changes_no_earlier_event(avrflow):
    def detect_prefix(length):
        raw = CLEAN[:length].astype("<f4").tobytes()
        return avrflow("detect", "ecg", "-", "--rate", RATE, "--format", "f32le", stdin=raw)

    # Truncate 600 ms after a beat, which is the maximum detection delay.
    assert detect_prefix(None).startswith(detect_prefix(BEATS[30] + 216))


@pytest.mark.heavy
def test_indices_above_32_bits_are_exact(avrflow, tmp_path):
    (tmp_path / "peaks.yaml").write_text(
        "inputs: {signal: {}}\nnodes: {a: {use: threshold, in: signal}}\noutputs: [a]"
    )
    peaks = [5, 2**31 + 7, 2**32 + 11]
    with open(tmp_path / "sparse.raw", "wb") as file:
        for position in peaks:
            file.seek(2 * position)
            file.write(b"\xff\x7f\0\0")
    rows = avrflow.read_rows("run", "peaks.yaml", "sparse.raw", "--format", "s16le", "--rate", 1000)
    os.remove(tmp_path / "sparse.raw")
    assert [int(row["sample"]) for row in rows] == peaks
    assert [float(row["time_s"]) for row in rows] == [position / 1000 for position in peaks]


def test_memory_does_not_grow_with_stream_length(avrflow):
    if avrflow.sanitised:
        pytest.skip("the sanitisers add memory overhead")
    with avrflow.start_process(
        *f"detect ecg - --rate {RATE} --format f32le -o found.csv".split()
    ) as process:
        for _ in range(1500):
            process.stdin.write(CLEAN.astype("<f4").tobytes())
        with open(f"/proc/{process.pid}/status") as status:
            peak = next(line for line in status if line.startswith("VmHWM"))
    assert process.returncode == 0 and int(peak.split()[1]) < 64 * 1024
