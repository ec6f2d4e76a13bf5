"""Labels from and for Praat, Raven, MNE, BioSemi and NumPy, against crowsetta and MNE."""

import crowsetta
import mne
import numpy as np
import pyedflib
import pytest
from signal_files import read_labels

INTERVALS = [(100, 250, 'say "ä"'), (250, 300, "b"), (700, 1000, "b")]
SHORT_TEXTGRID = '''File type = "ooTextFile"
Object class = "TextGrid"

0 10 <exists> 3  ! 4 tiers would be wrong
"IntervalTier" "words" 0 10 3
0 1 ""
1 2.5 "say ""ä"""
2.5 10 " "
"TextTier" "unused" 0 10 0
"TextTier" "taps" 0 10 2
1.25 "tap"
4.5e0 "tap"
'''


@pytest.fixture
def recording(avrflow):
    return avrflow.write_file("x.csv", "# sample rate: 100 Hz\nx\n" + "0.5\n0.1\n" * 600)


def convert_labels(avrflow, labels, name):
    rows = "".join('{},{},"{}"\n'.format(a, b, text.replace('"', '""')) for a, b, text in labels)
    avrflow.write_file("labels.csv", "sample,end,label\n" + rows)
    avrflow("convert", "x.csv", "--events", "--labels", "labels.csv", "-o", name)
    return avrflow.directory / name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_textgrid_tiers(avrflow, recording, tmp_path, encoding):
    (tmp_path / "x.TextGrid").write_text(SHORT_TEXTGRID, encoding)
    assert "words (1 labels), unused (0 labels), taps (2 labels)" in avrflow.expect_error(
        "convert", recording, "--events", status=2
    )
    assert read_labels(avrflow, recording, "--label-variable", "words") == INTERVALS[:1]
    assert read_labels(avrflow, recording, "--label-variable", "taps") == [
        (125, "", "tap"),
        (450, "", "tap"),
    ]
    (tmp_path / "x.TextGrid").write_text(SHORT_TEXTGRID[:-12], encoding)
    assert "x.TextGrid:12: truncated" in avrflow.expect_error("convert", recording, "--events")


def test_written_textgrid_opens_in_crowsetta(avrflow, recording):
    labels = [(a, b, text[0]) for a, b, text in INTERVALS]
    grid = crowsetta.formats.seq.TextGrid.from_file(convert_labels(avrflow, labels, "y.TextGrid"))
    assert grid.xmax == 12
    assert [(item.xmin * 100, item.xmax * 100, item.text) for item in grid[0]] == labels


def test_written_raven_table_opens_in_crowsetta(avrflow, recording):
    table = crowsetta.formats.bbox.Raven.from_file(
        convert_labels(avrflow, INTERVALS, "y.selections.txt")
    )
    assert [(box.onset * 100, box.offset * 100, box.label) for box in table.to_bbox()] == INTERVALS


@pytest.mark.parametrize("name", ["x.TextGrid", "x.Table.1.selections.txt"])
def test_round_trip_keeps_points_overlaps_and_ignored_ranges(avrflow, recording, name):
    extra = [(120, 900, "c"), (50, "", "b"), (50, "", "c"), (1100, 1150, "ignored")]
    convert_labels(avrflow, INTERVALS + extra, name)
    assert read_labels(avrflow, recording) == read_labels(
        avrflow, recording, "--labels", "labels.csv"
    )


@pytest.mark.parametrize("extension", ["txt", "csv"])
def test_mne_annotations(avrflow, recording, tmp_path, extension):
    mne.Annotations([1.5, 4, 7.25], [0, 2, 0.5], ["blink", "BAD_move", "blink"]).save(
        tmp_path / f"a.{extension}"
    )
    expected = [(150, "", "blink"), (725, 775, "blink"), (400, "", "["), (599, "", "]")]
    assert read_labels(avrflow, recording, "--labels", f"a.{extension}") == expected


def test_npy_indices(avrflow, recording, tmp_path):
    np.save(tmp_path / "spike_times.npy", np.array([[9], [3], [700]], np.uint64))
    assert [row[0] for row in read_labels(avrflow, recording, "--labels", "spike_times.npy")] == [
        3,
        9,
        700,
    ]
    np.save(tmp_path / "signal.npy", np.random.default_rng(1).normal(size=1200))
    assert "seems to be a recording" in avrflow.expect_error(
        "convert", recording, "--events", "--labels", "signal.npy"
    )


def test_bdf_status_triggers_equal_those_of_mne(avrflow, tmp_path):
    status = np.full(2560, 1 << 20, np.int32)
    for begin, end, code in (
        (0, 5, 9),
        (250, 260, 3),
        (260, 270, 200),
        (270, 280, 1),
        (2000, 2001, 513),
    ):
        status[begin:end] += code
    limits = {
        "physical_min": -(2**23),
        "physical_max": 2**23 - 1,
        "digital_min": -(2**23),
        "digital_max": 2**23 - 1,
    }
    headers = pyedflib.highlevel.make_signal_headers(
        ["Fz", "Status"], sample_frequency=256, **limits
    )
    signals = np.array([np.random.default_rng(1).integers(-999, 999, 2560), status], np.int32)
    pyedflib.highlevel.write_edf(str(tmp_path / "x.bdf"), signals, headers, digital=True)
    events = mne.find_events(mne.io.read_raw_bdf(tmp_path / "x.bdf"), mask=0xFFFF, shortest_event=1)
    assert len(events) == 3
    assert read_labels(avrflow, "x.bdf") == [(sample, "", str(code)) for sample, _, code in events]
    # The triggers would give the labels away in training, but a conversion keeps them.
    assert avrflow("run", "convert", "x.bdf").splitlines()[1] == "Fz"
    assert avrflow("convert", "x.bdf").splitlines()[1] == "Fz,Status"
