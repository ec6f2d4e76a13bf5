"""A synthetic ECG with known beats, and helpers to format it and check detections."""

import numpy as np

RATE = 360
BEATS = np.cumsum(np.random.default_rng(1).integers(260, 320, 70))
# Each wave has an amplitude, and a centre and a width in seconds.
P_WAVE = (0.15, -0.18, 0.025)
QRS_T_WAVES = [(-0.1, -0.03, 0.008), (1.2, 0, 0.01), (-0.25, 0.03, 0.009), (0.3, 0.27, 0.05)]


def generate_ecg(rate=RATE, beats=BEATS, waves=(P_WAVE, *QRS_T_WAVES)):
    """Return Gaussian P, Q, R, S and T waves, plus noise with a standard deviation of 0.01."""
    times = np.arange(int((beats[-1] + 200) / RATE * rate)) / rate
    x = np.random.default_rng(2).normal(0, 0.01, len(times))
    for beat in beats / RATE:
        near = slice(*np.searchsorted(times, [beat - 1, beat + 1]))
        for amplitude, centre, width in waves:
            x[near] += amplitude * np.exp(-(((times[near] - beat - centre) / width) ** 2) / 2)
    return x


CLEAN = generate_ecg()


def format_table(header, *columns):
    """CSV text. A column of floats gets 4 decimals; give strings for any other format."""
    cells = [[f"{v:.4f}" if isinstance(v, float) else str(v) for v in column] for column in columns]
    return "".join(f"{line}\n" for line in [header, *map(",".join, zip(*cells, strict=True))])


def assert_beats(detections, expected=BEATS, tolerance=3):
    assert len(detections) == len(expected)
    np.testing.assert_allclose(detections, expected, atol=tolerance, rtol=0)
