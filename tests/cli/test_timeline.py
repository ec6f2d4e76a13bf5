"""One timeline for recordings and labels: bursts, packets, dates, origins and drift."""

from datetime import datetime, timedelta

import numpy as np
import pyedflib
import pytest
from synthetic import BEATS, CLEAN, RATE, assert_beats, format_table

SAMPLE_COUNT = len(CLEAN)
SECONDS = np.arange(SAMPLE_COUNT) / RATE
UNIX = 1_750_000_000
START = datetime(2025, 3, 4, 23, 59, 40)


def format_numbers(values, digits=6):
    return [f"{value:.{digits}f}" for value in values]


def format_dates(seconds, pattern="%Y-%m-%d %H:%M:%S.%f"):
    return [(START + timedelta(seconds=float(s))).strftime(pattern) for s in seconds]


def make_arrival_times(burst_lengths, spacing):
    """Each burst arrives up to 3 ms after its last sample, and its rows are `spacing` apart."""
    random = np.random.default_rng(4)
    times = []
    while len(times) < SAMPLE_COUNT:
        length = random.choice(burst_lengths)
        arrival = (len(times) + length) / RATE + random.uniform(0, 0.003)
        times += [arrival + spacing * i for i in range(length)]
    return UNIX + np.array(times[:SAMPLE_COUNT])


@pytest.mark.parametrize(
    ("lengths", "spacing"),
    [([4], 2e-5), ([18], 3e-6), ([10, 20, 30], 1e-4), ([200], 1e-5), ([25], 0)],
)
@pytest.mark.parametrize("rate_source", ["measured", "option", "stated"])
def test_burst_timestamps_yield_mean_rate(avrflow, lengths, spacing, rate_source):
    header = f"# Sample rate: {RATE} Hz\n" * (rate_source == "stated") + "timestamp,ecg"
    text = format_table(header, format_numbers(make_arrival_times(lengths, spacing)), CLEAN)
    options = ["--rate", RATE] * (rate_source == "option")
    info = avrflow.read_json("info", avrflow.write_file("x.csv", text), *options)
    assert info["samples"] == SAMPLE_COUNT
    assert info["rate"] == pytest.approx(RATE, rel=0.005 if rate_source == "measured" else 0)
    assert_beats(avrflow.read_event_samples("detect", "ecg", "-", *options, stdin=text))


def test_recurring_pauses_between_captures_remain_gaps(avrflow):
    times = (np.arange(1000) % 100) / 100 + np.arange(1000) // 100 * 10
    info = avrflow.read_json(
        "info", avrflow.write_file("x.csv", format_table("time,x", times, CLEAN[:1000]))
    )
    assert (info["rate"], info["samples"]) == (100, 9100)


def test_per_packet_timestamps_yield_rate_and_lost_packet(avrflow):
    times = [f"{1000 * (UNIX + t):.0f}" * (i % 50 == 0) for i, t in enumerate(SECONDS)]
    present_indices = np.r_[0:5000, 5050:SAMPLE_COUNT]
    path = avrflow.write_file(
        "x.csv", format_table("time,ecg", np.array(times)[present_indices], CLEAN[present_indices])
    )
    info = avrflow.read_json("info", path)
    assert (info["rate"], info["samples"]) == (RATE, SAMPLE_COUNT)


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("time,x", "%d/%m/%Y %H:%M:%S"),
        ("time,x", "%m/%d/%Y %I:%M:%S %p"),
        ("time,x", "%d.%m.%y %H:%M:%S"),
        ("time,x", "%d-%b-%Y %H:%M:%S"),
        ("Date,Time,x", "%d/%m/%Y,%H:%M:%S"),
        ("Date,Time,x", "%Y-%m-%d,%H:%M:%S"),
    ],
)
def test_date_timestamps_preserve_multi_day_gap(avrflow, header, pattern):
    seconds = np.r_[0:40, 2 * 86400 + 40 : 2 * 86400 + 60]
    text = format_table(header, format_dates(seconds, pattern), CLEAN[:60])
    assert avrflow.read_json("info", avrflow.write_file("x.csv", text))["samples"] == 2 * 86400 + 60


def test_ambiguous_date_requires_date_order(avrflow):
    seconds = np.r_[0:10, 2 * 86400 + 10 : 2 * 86400 + 15]
    text = format_table("time,x", format_dates(seconds, "%d/%m/%Y %H:%M:%S"), CLEAN[:15])
    path = avrflow.write_file("x.csv", text)
    assert ":12:1: " in (message := avrflow.expect_error("info", path, status=2))
    assert "--date-order" in message
    info = avrflow.read_json("info", path, "--date-order", "day_first")
    assert (info["samples"], info["start_time"]) == (2 * 86400 + 15, "2025-03-04T23:59:40.000")


@pytest.mark.parametrize(
    "times",
    [
        ["59:58.0", "59:59.0", "00:00.0", "00:01.0"],
        ["-1 days +23:59:58", "-1 days +23:59:59", "0 days 00:00:00", "0 days 00:00:01"],
    ],
)
def test_wrapping_and_negative_times_are_continuous(avrflow, times):
    info = avrflow.read_json("info", "-", stdin=format_table("Time,x", times, CLEAN[:4]))
    assert (info["rate"], info["samples"]) == (1, 4)


CLOCKS = {
    "elapsed": lambda t: format_numbers(t),
    "late": lambda t: format_numbers(t + 500),
    "negative": lambda t: format_numbers(t - 30),
    "unix": lambda t: format_numbers(t + UNIX),
    "unix_ms": lambda t: format_numbers(1000 * (t + UNIX), 0),
    "iso": format_dates,
    "day_first": lambda t: format_dates(t, "%d/%m/%Y %H:%M:%S.%f"),
    "time_of_day": lambda t: format_dates(t, "%H:%M:%S.%f"),
}


def read_label_samples(avrflow, times, label_times, *options, **run_options):
    avrflow.write_file("x.csv", format_table("time,ecg", times, CLEAN))
    avrflow.write_file("x.events.csv", format_table("time", label_times))
    return (avrflow.expect_error if run_options else avrflow.read_event_samples)(
        "convert", "x.csv", "--events", *options, **run_options
    )


@pytest.mark.parametrize(
    ("clock", "label_clock"),
    [(name, name) for name in CLOCKS]
    + [("late", "elapsed"), ("unix", "elapsed"), ("iso", "elapsed"), ("unix", "unix_ms")]
    + [("iso", "time_of_day"), ("time_of_day", "iso"), ("day_first", "iso")],
)
def test_label_times_are_aligned_to_matching_clock(avrflow, clock, label_clock):
    options = ["--date-order", "day_first"] * (clock != label_clock)
    samples = read_label_samples(
        avrflow, CLOCKS[clock](SECONDS), CLOCKS[label_clock](BEATS / RATE), *options
    )
    assert samples == list(BEATS)


def test_ambiguous_label_origin_requires_option(avrflow):
    times, labels = format_numbers(SECONDS + 0.25), format_numbers(BEATS / RATE + 0.25)
    assert "--label-origin" in read_label_samples(avrflow, times, labels, status=2)
    assert read_label_samples(avrflow, times, labels, "--label-origin", "clock") == list(BEATS)
    assert read_label_samples(avrflow, times, labels, "--label-origin", "start") == list(BEATS + 90)


def test_labels_from_another_day_are_rejected(avrflow):
    labels = format_dates(BEATS / RATE + 86400)
    assert "none lies within" in read_label_samples(
        avrflow, format_dates(SECONDS), labels, status=1
    )


def test_dated_labels_require_start_time(avrflow):
    np.save(avrflow.directory / "x.npy", CLEAN)
    avrflow.write_file("x.events.csv", format_table("time", format_dates(BEATS / RATE)))
    command = ("convert", "x.npy", "--events", "--rate", RATE)
    assert "--start-time" in avrflow.expect_error(*command, status=2)
    assert avrflow.read_event_samples(*command, "--start-time", START.isoformat()) == list(BEATS)


@pytest.mark.parametrize("drift", [0.01, -0.01])
@pytest.mark.parametrize("block", [7, 0])
def test_labels_and_detections_follow_drifting_clock(avrflow, drift, block):
    times = SECONDS + drift * np.maximum(SECONDS - 10, 0)
    samples = read_label_samples(avrflow, format_numbers(times), format_numbers(times[BEATS]))
    assert_beats(samples, tolerance=1)
    rows = avrflow.read_rows("detect", "ecg", "x.csv", "--block", block)
    assert_beats([int(row["sample"]) for row in rows])
    for row in rows:
        assert float(row["time_s"]) == pytest.approx(times[int(row["sample"])], abs=1 / RATE)


def test_absolute_time_adds_recording_start_time(avrflow):
    path = avrflow.write_file(
        "x.csv", format_table("time,ecg", format_dates(SECONDS, "%Y-%m-%dT%H:%M:%S.%fZ"), CLEAN)
    )
    for command in (("detect", "ecg"), ("run", "heart_rate")):
        row = avrflow.read_rows(*command, path, "--absolute-time")[-1]
        elapsed = datetime.fromisoformat(row["timestamp"].removesuffix("Z")) - START
        assert elapsed.total_seconds() == pytest.approx(float(row["time_s"]), abs=1e-5)
        assert float(row["time_s"]) * RATE == pytest.approx(int(row["sample"]), abs=0.501)
    np.save(avrflow.directory / "x.npy", CLEAN)
    assert "--start-time" in avrflow.expect_error(
        "detect", "ecg", "x.npy", "--rate", RATE, "--absolute-time", status=2
    )


def test_edf_annotations_are_relative_to_their_own_start_time(avrflow):
    with pyedflib.EdfWriter(str(avrflow.directory / "x.edf"), 1) as recording:
        recording.setStartdatetime(START)
        recording.writeSamples([CLEAN[:6000]])
    with pyedflib.EdfWriter(str(avrflow.directory / "labels.edf"), 0) as labels:
        labels.setStartdatetime(START + timedelta(seconds=25))
        labels.writeAnnotation(1.5, -1, "a")
        labels.writeAnnotation(3, -1, "a")
    assert avrflow.read_event_samples("convert", "x.edf", "--events", "--labels", "labels.edf") == [
        2650,
        2800,
    ]


@pytest.mark.parametrize(
    ("rate", "advice"), [(0.36, "--rate 360"), (0.004, "--rate 250"), (360000, "360 Hz")]
)
def test_implausible_rate_error_suggests_likely_value(avrflow, rate, advice):
    np.save(avrflow.directory / "x.npy", CLEAN)
    message = avrflow.expect_error("detect", "ecg", "x.npy", "--rate", rate)
    assert "implausibl" in message and advice in message.partition("; ")[2]


@pytest.mark.parametrize("command", ["score ecg", "train -o m.yaml", "repair ecg -o r.csv"])
def test_fractional_tolerance_requires_unit(avrflow, command):
    assert "did you mean 0.15s?" in avrflow.expect_error(
        *command.split(), "x.npy", "--tolerance", 0.15, status=2
    )
