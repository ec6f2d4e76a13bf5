"""The shipped `ecg` model on pauses, noise, extreme rates and biphasic leads."""

import numpy as np
import pytest
from synthetic import BEATS, CLEAN, P_WAVE, QRS_T_WAVES, RATE, assert_beats, generate_ecg


def detect_beats(avrflow, x, rate=RATE):
    """Return each beat's position in fractional samples of RATE, and stderr."""
    np.save(avrflow.directory / "x.npy", x)
    result = avrflow.run_command("detect", "ecg", "x.npy", "--rate", rate)
    rows = np.array([row.split(",") for row in result.stdout.decode().split()[1:]], float)
    samples, seconds, scores = rows.reshape(-1, 3).T
    assert np.all(np.abs(seconds * rate - samples) <= 0.501) and np.all(scores <= 1)
    return seconds * RATE, result.stderr


def create_steady_beats(per_minute, count):
    return (np.arange(count) + 0.5) * 60 / per_minute * RATE


def test_short_recordings_rarely_have_a_false_first_beat(avrflow, tmp_path):
    starts = np.random.default_rng(1).integers(0, len(CLEAN) - 2 * RATE, 300)
    for start in starts:
        np.save(tmp_path / f"{start}.npy", CLEAN[start : start + 2 * RATE])
    rows = avrflow.read_rows("detect", "ecg", ".", "--rate", RATE)
    early = [
        int(r["record"].removesuffix(".npy")) + int(r["sample"])
        for r in rows
        if float(r["time_s"]) < 1
    ]
    distances = np.abs(np.subtract.outer(early, BEATS)).min(axis=1)
    assert len(early) > 300 and np.sum(distances > 0.1 * RATE) <= 3


def test_pause_has_no_beat(avrflow):
    beats = np.r_[BEATS[:25], BEATS[45:]]
    detections, stderr = detect_beats(avrflow, generate_ecg(beats=beats))
    assert_beats(detections, beats)
    assert stderr == ""


def test_asystole_has_almost_no_beats_and_gives_a_warning(avrflow):
    noise = np.random.default_rng(3).normal(0, 0.01, 600 * RATE)
    detections, stderr = detect_beats(avrflow, np.r_[CLEAN, noise])
    assert_beats(detections[: len(BEATS)])
    assert len(detections) <= len(BEATS) + 2 and "noise" in stderr


def test_pink_noise_has_almost_no_beats_and_gives_a_warning(avrflow):
    spectrum = np.fft.rfft(np.random.default_rng(3).normal(size=600 * RATE))
    noise = np.fft.irfft(spectrum / np.sqrt(1 + np.arange(len(spectrum))))
    detections, stderr = detect_beats(avrflow, noise)
    assert len(detections) <= 5 and "noise" in stderr


def test_lone_p_waves_of_a_heart_block_are_not_beats(avrflow):
    beats = create_steady_beats(35, 35) - 200
    ventricular = generate_ecg(beats=beats, waves=QRS_T_WAVES)
    atrial = generate_ecg(beats=create_steady_beats(83, 90) + 150, waves=[P_WAVE])
    detections = detect_beats(avrflow, ventricular + 1.6 * atrial[: len(ventricular)])[0]
    # In the first seconds, the height of the beats is not yet known.
    assert_beats(detections[detections > 2 * RATE], beats[1:])


@pytest.mark.parametrize("rate", [128, 250, 1000])
@pytest.mark.parametrize("frequency", [49.8, 60.2])
def test_mains_hum_changes_no_beat(avrflow, rate, frequency):
    x = generate_ecg(rate)
    hum = 4.8 * np.sin(2 * np.pi * frequency / rate * np.arange(len(x)))
    detections = detect_beats(avrflow, x + hum, rate)[0]
    # The hum starts and ends abruptly.
    assert_beats(detections[(detections > 100) & (detections < BEATS[-1] + 100)])


def generate_fast_ecg(per_minute, speed):
    """Return 100 beats at 1000 Hz whose waves are `speed` times shorter, and their positions."""
    beats = create_steady_beats(per_minute, 100)
    x = generate_ecg(1000 / speed, beats * speed)
    return x, beats


@pytest.mark.parametrize(("per_minute", "speed"), [(22, 1), (200, 1.6), (280, 2), (295, 3)])
def test_heart_rate_within_the_stated_range_is_detected(avrflow, per_minute, speed):
    x, beats = generate_fast_ecg(per_minute, speed)
    detections, stderr = detect_beats(avrflow, x, 1000)
    assert_beats(detections, beats)
    assert stderr == ""


@pytest.mark.parametrize(
    ("per_minute", "speed"), [(10, 1), (320, 3), (340, 3), (420, 4), (500, 5), (700, 7)]
)
def test_heart_rate_outside_the_stated_range_gives_a_warning(avrflow, per_minute, speed):
    stderr = detect_beats(avrflow, generate_fast_ecg(per_minute, speed)[0], 1000)[1]
    assert "20 to 300 beats per minute" in stderr and "avrflow train" in stderr


def test_biphasic_beats_stay_on_one_wave(avrflow):
    r_waves = generate_ecg(waves=[P_WAVE, (1, 0, 0.01), (0.3, 0.27, 0.05)])
    s_waves = generate_ecg(waves=[(-1, 0.03, 0.01)])
    breathing = 1 + 0.15 * np.sin(np.arange(len(s_waves)) / RATE * 1.5)
    offsets = detect_beats(avrflow, r_waves + breathing * s_waves)[0] - BEATS
    assert np.ptp(offsets) < 2


def test_timing_is_finer_than_a_sample(avrflow):
    offsets = detect_beats(avrflow, generate_ecg(100), 100)[0] - BEATS
    assert np.std(offsets) / RATE < 0.001
    rows = avrflow.read_rows("run", "heart_rate", "x.npy", "--rate", 100)[1:]
    intervals = [float(row["interval_s"]) for row in rows]
    np.testing.assert_allclose(intervals, np.diff(offsets + BEATS) / RATE, atol=2e-6, rtol=0)


@pytest.mark.parametrize("rate", [50, 64, 100, 120, 130, 250, 360, 512.3, 1000, 96000])
def test_decision_delay_is_at_most_600_ms(avrflow, rate):
    assert avrflow.read_json("explain", "ecg", "--rate", rate)["delay_s"] <= 0.6
