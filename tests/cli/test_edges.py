"""Detection at signal boundaries, gaps and constant lead-ins, for shipped and trained models."""

import numpy as np
import pytest
from conftest import Avrflow

SEGMENT_COUNT = 200
SEGMENT_LENGTH = 150


def generate_segments(shape, segment_count=SEGMENT_COUNT):
    """Return segments of noise like that of `avrflow generate`, with no events near their ends."""
    random = np.random.default_rng(1)
    white = random.normal(size=segment_count * SEGMENT_LENGTH + 16)
    kernel = np.exp(-(np.arange(-8, 9) ** 2) / 8)
    smooth = np.convolve(white, kernel / kernel.sum(), "valid")
    x = (smooth if shape == "pulses" else 0.3 * white[16:]).reshape(segment_count, SEGMENT_LENGTH)
    for position in range(12, SEGMENT_LENGTH - 10, 10 if shape == "pulses" else 20):
        if shape == "pulses":
            x[:, position] += random.uniform(size=segment_count)
        else:
            x[:, position:] += random.normal(size=(segment_count, 1)) - x[
                :, position - 8 : position
            ].mean(1, keepdims=True)
    return x


@pytest.fixture(
    scope="module",
    params=[
        ("pulses", "pulse"),
        ("steps", "step"),
        pytest.param(("pulses", "trained.yaml"), marks=pytest.mark.heavy),
        pytest.param(("steps", "trained.yaml"), marks=pytest.mark.heavy),
    ],
    ids="-".join,
)
def detector_case(request, tmp_path_factory):
    """The event shape, and a function that returns the detected sample indices of recordings."""
    shape, model = request.param
    avrflow = Avrflow(tmp_path_factory.mktemp("edges"))
    if model.endswith(".yaml"):
        avrflow("generate", shape, "--length", 50000, "--jitter", 1, "-o", "sloppy.npy")
        options = ("--tolerance", 2, "--effort", 0.5, "--set", "candidate={}")
        avrflow("train", "sloppy.npy", *options, "-o", model)

    def detect_events(recordings):
        names = [f"{i}.npy" for i in range(len(recordings))]
        for name, x in zip(names, recordings, strict=True):
            np.save(avrflow.directory / name, x)
        return np.array(avrflow.read_event_samples("detect", model, *names), int)

    return shape, detect_events


def compute_boundary_rate(positions):
    """Return the mean number of detections within 4 samples of a segment boundary."""
    return np.sum((positions < 4) | (positions >= SEGMENT_LENGTH - 4)) / (2 * SEGMENT_COUNT)


def test_signal_boundaries_cause_few_false_alarms(detector_case):
    shape, detect_events = detector_case
    assert compute_boundary_rate(detect_events(generate_segments(shape))) < 0.05


def test_gap_boundaries_cause_few_false_alarms(detector_case):
    shape, detect_events = detector_case
    x = np.pad(generate_segments(shape), ((0, 0), (0, 50)), constant_values=np.nan)
    assert compute_boundary_rate(detect_events([x.ravel()]) % (SEGMENT_LENGTH + 50)) < 0.05


def test_end_of_constant_lead_in_causes_few_false_alarms(detector_case):
    shape, detect_events = detector_case
    positions = (
        detect_events(np.pad(generate_segments(shape), ((0, 0), (100, 0)), constant_values=30))
        - 100
    )
    assert positions.min() >= 0 and compute_boundary_rate(positions) < 0.05


def test_events_near_boundaries_are_detected(detector_case):
    shape, detect_events = detector_case
    x = generate_segments(shape)
    margin = 2 if shape == "pulses" else 5
    for position, step_range in (
        (margin, slice(margin)),
        (SEGMENT_LENGTH - 1 - margin, slice(SEGMENT_LENGTH - 1 - margin, None)),
    ):
        x[:, position if shape == "pulses" else step_range] += 0.8 if shape == "pulses" else 2.5
    positions = detect_events(x)
    for position in (margin, SEGMENT_LENGTH - 1 - margin):
        assert np.sum(np.abs(positions - position) <= 1) > 0.9 * SEGMENT_COUNT


def test_first_event_of_noiseless_signal_is_detected(avrflow):
    np.save(avrflow.directory / "steps.npy", np.repeat([0.0, 2, 0], 100))
    np.save(avrflow.directory / "pulses.npy", np.isin(np.arange(300), [100, 200]) * 0.8)
    assert avrflow.read_event_samples("detect", "step", "steps.npy") == [100, 200]
    assert avrflow.read_event_samples("detect", "pulse", "pulses.npy") == [100, 200]
