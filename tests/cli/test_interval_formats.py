"""The ends of labels, in each format that has them."""

import json

import numpy as np
import pyedflib
import pytest
import wfdb
from bursts import RATE, format_intervals, parse_intervals, save_bursts

LABELS = [
    (5, 900, "long"),
    (100, 101, "N"),
    (101, 150, "N"),
    (300, None, "point"),
    (950, 1000, "p"),
]
SIGNAL = np.sin(np.arange(1000.0))


def read_labels(avrflow, *options):
    return parse_intervals(
        avrflow.read_rows("convert", "x.npy", "--rate", RATE, "--events", *options)
    )


@pytest.fixture(autouse=True)
def recording(tmp_path):
    save_bursts(tmp_path, "x", SIGNAL, [(a, b or "", name) for a, b, name in LABELS])


@pytest.mark.parametrize("name", ["y.csv", "y.tsv", "y.txt", "y.atr"])
def test_ends_survive_conversion(avrflow, name):
    avrflow("convert", "x.npy", "--rate", RATE, "--events", "-o", name)
    assert read_labels(avrflow, "--labels", name) == LABELS


def test_json_lines_have_ends(avrflow):
    rows = map(
        json.loads, avrflow("convert", "x.npy", "--rate", RATE, "--events", "--json").splitlines()
    )
    assert [(row["sample"], row["end"], row["label"]) for row in rows] == LABELS


def test_repair_with_a_point_model_keeps_ends(avrflow):
    rows = avrflow.read_rows("repair", "pulse", "x.npy", "--tolerance", 0, "-o", "-")
    assert parse_intervals(rows) == LABELS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.tsv", "onset\tduration\ttrial_type\n1.5\t0.25\ta\n"),
        ("l.csv", "start_s,stop_s,label\n1.5,1.75,a\n"),
        ("l.csv", "start (ms),duration (ms),label\n1500,250,a\n"),
        ("l.txt", "1.500000\t1.750000\ta\n"),
        ("l.vmrk", "Brain Vision Data Exchange Marker File, Version 1.0\nMk1=Comment,a,151,25,0\n"),
    ],
)
def test_ends_and_durations_are_read(avrflow, name, text):
    assert read_labels(avrflow, "--labels", avrflow.write_file(name, text)) == [(150, 175, "a")]


def test_edf_durations_are_read(avrflow, tmp_path):
    with pyedflib.EdfWriter(str(tmp_path / "l.edf"), 0) as labels:
        labels.writeAnnotation(1.5, 0.25, "a")
    assert read_labels(avrflow, "--labels", "l.edf") == [(150, 175, "a")]


def test_wfdb_waves_and_rhythms_are_read_as_intervals(avrflow, tmp_path):
    samples = np.array([10, 20, 30, 39, 50, 55, 59, 80, 200, 300, 400])
    symbols = ["+", "(", "p", ")", "(", "N", ")", "N", "+", "+", "+"]
    notes = ["(N", *[""] * 7, "(AFIB", "(AFIB", "(N"]
    wfdb.wrann("l", "atr", samples, symbols, aux_note=notes, write_dir=str(tmp_path))
    assert sorted(read_labels(avrflow, "--labels", "l.atr", "--intervals")) == [
        (10, 200, "N"),
        (20, 40, "p"),
        (50, 60, "N"),
        (200, 400, "AFIB"),
        (400, 1000, "N"),
    ]
    assert read_labels(avrflow, "--labels", "l.atr", "--intervals", "--only", "AFIB") == [
        (200, 400, "AFIB")
    ]
    assert avrflow.read_event_samples("convert", "x.npy", "--events", "--labels", "l.atr") == [
        55,
        80,
    ]


def test_wfdb_package_reads_written_intervals(avrflow, tmp_path):
    avrflow.write_file("l.csv", format_intervals([(10, 20, "p"), (20, 35, "N")]))
    avrflow("convert", "x.npy", "--events", "--labels", "l.csv", "-o", "y.atr")
    annotations = wfdb.rdann(str(tmp_path / "y"), "atr")
    assert "".join(annotations.symbol) == "(p)(N)"
    assert annotations.sample.tolist() == [10, 10, 19, 20, 20, 34]


def test_runs_of_a_label_column_are_intervals(avrflow):
    marks = [1, 1, 0, *[1] * 50, 0, 0, 1]
    avrflow.write_file(
        "t.csv", "x,label\n" + "".join(f"{i % 3},{m}\n" for i, m in enumerate(marks))
    )
    rows = avrflow.read_rows("convert", "t.csv", "--events", "--intervals")
    assert parse_intervals(rows) == [(0, 2, None), (3, 53, None), (55, 56, None)]
