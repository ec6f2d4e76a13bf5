"""Row and column selection in label tables, and round trips through other formats."""

import numpy as np
import pytest
import wfdb

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

CONVERT = ("convert", "r7.npy", "--rate", 100, "--events")


@pytest.fixture(autouse=True)
def recording(tmp_path):
    np.save(tmp_path / "r7.npy", np.zeros(10000, "f4"))


def read_labels(avrflow, text, *options):
    rows = avrflow.read_rows(*CONVERT, "--labels", avrflow.write_file("all.txt", text), *options)
    return [(int(row["sample"]), row.get("label")) for row in rows]


@pytest.mark.parametrize("column", ["record", "Begin Path", "who", "subject_id", "name", "x9"])
@pytest.mark.parametrize(
    "names", [("r7", "r8"), ("/data/r7.npy", "/data/r8.npy"), (r"C:\d\r7.npy", r"C:\d\r8.npy")]
)
def test_rows_of_other_recordings_are_excluded(avrflow, column, names):
    np.save(avrflow.directory / "r8.npy", np.zeros(10))
    own_name, other_name = names
    text = f"{column},sample\n{own_name},100\n{other_name},150\n{own_name},200\n{other_name},250\n"
    assert read_labels(avrflow, text) == [(100, None), (200, None)]


def test_headerless_table_may_start_with_file_column(avrflow):
    text = "r7.npy,100,100,ok,call\nr8.npy,150,150,ok,call\n"
    assert read_labels(avrflow, text, "--label-unit", "samples") == [(100, "call")]


def test_numeric_column_is_record_column_only_with_evidence(avrflow):
    np.save(avrflow.directory / "7.npy", np.zeros(1000, "f4"))
    command = ("convert", "7.npy", "--events", "--labels", "all.csv")
    avrflow.write_file("all.csv", "unit,sample\n7,100\n7,200\n8,50\n8,150\n")
    assert avrflow.read_event_samples(*command) == [100, 200]
    avrflow.write_file("all.csv", "height,sample\n7,100\n9,200\n7,300\n")
    assert avrflow.read_event_samples(*command) == [100, 200, 300]


def test_ambiguous_record_column_requires_label_record(avrflow):
    text = "who,sample\nann,100\nann,200\nbob,50\nbob,150\n"
    assert "--label-record" in avrflow.expect_error(
        *CONVERT, "--labels", avrflow.write_file("all.csv", text), status=2
    )
    assert len(read_labels(avrflow, text, "--label-record", "none")) == 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("time,rr_ms\n1.5,800\n", [(150, None)]),
        ("response_time,onset\n0.3,1.5\n", [(150, None)]),
        ("onset\tduration\ttrial_type\tstim_file\n1.5\t0\tgo\tred.png\n", [(150, "go")]),
        (
            "Begin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tSpecies\n"
            "61.5\t62\tr7.npy\t1.5\towl\n",
            [(150, "owl")],
        ),
        ("# checked against the file by hand\n1.5\n", [(150, None)]),
        ('1.0\t1.0\t"a\n2.0\t2.0\tb"\n', [(100, '"a'), (200, 'b"')]),
        ("onset,duration,description\n1970-01-01 00:00:01.500,0,a\n", [(150, "a")]),
    ],
)
def test_position_and_class_columns_are_detected(avrflow, text, expected):
    assert read_labels(avrflow, text) == expected


def test_multiple_position_columns_require_label_position(avrflow):
    text = "p_arrival_sample,s_arrival_sample\n100,250\n"
    assert "--label-position" in avrflow.expect_error(
        *CONVERT, "--labels", avrflow.write_file("p.csv", text), status=2
    )
    assert read_labels(avrflow, text, "--label-position", "s_arrival_sample") == [(250, None)]


@pytest.mark.parametrize(
    "text",
    [
        "onset,duration,description\n1.5,0,a\n2.0,0.5,BAD_move\n",
        "time_s,duration_ms,label\n1.5,0,a\n2,500,ignored\n",
        "onset,duration,trial_type,sample\n1.5,0,a,150\n2,0.5,ignored,200\n",
        "sample,end_s,label\n150,,a\n200,2.5,bad\n",
        "1.5\t1.5\ta\n2.0\t2.5\tBad segment\n",
    ],
)
def test_bad_and_ignored_ranges_are_not_events(avrflow, text):
    assert read_labels(avrflow, text) == [(150, "a"), (200, "["), (249, "]")]


@pytest.mark.parametrize("name", ["", "background", "Silence"])
def test_background_ranges_are_excluded_with_warning(avrflow, name):
    avrflow.write_file(
        "r7.events.csv", f"onset_s,offset_s,label\n0,1.5,{name}\n1.5,2,a\n2,3,{name}\n"
    )
    samples, stderr = avrflow.run_events(*CONVERT)
    assert samples == [150] and "2 labels" in stderr
    assert avrflow.read_event_samples(*CONVERT, "--only", name or "event") == [0, 200]


def test_point_label_named_bad_remains_event(avrflow):
    assert read_labels(avrflow, "sample,label\n5,good\n9,bad\n") == [(5, "good"), (9, "bad")]


def test_xml_labels_are_rejected_by_name(avrflow):
    path = avrflow.write_file("x.labels", "<?xml ?>\n<sv/>\n")
    assert "XML" in avrflow.expect_error(*CONVERT, "--labels", path)


def test_brainvision_marker_positions_are_one_based(avrflow):
    text = (
        "[Marker Infos]\n"
        "Mk1=New Segment,,1,1,0\n"
        "Mk2=Stimulus,S 1,101,1,0\n"
        "Mk3=Bad Interval,,201,50,0\n"
    )
    rows = avrflow.read_rows(*CONVERT, "--labels", avrflow.write_file("x.vmrk", text))
    assert [(row["sample"], row["label"]) for row in rows] == [
        ("100", "S 1"),
        ("200", "["),
        ("249", "]"),
    ]


def test_stateful_encoding_flushes_last_character(avrflow):
    text = "sample,label\n1,chim\n2,chim"
    assert read_labels(avrflow, text, "--label-encoding", "cp1258") == [(1, "chim"), (2, "chim")]


@pytest.mark.parametrize("classes", [["t"], ["P", "S"], ["call"], ["N", "+", "010", '"']])
@pytest.mark.parametrize("extension", ["atr", "csv", "tsv", "txt"])
def test_labels_round_trip(avrflow, classes, extension):
    rows = [
        f'{700 * i},"{name.replace(chr(34), 2 * chr(34))}",' for i, name in enumerate(2 * classes)
    ]
    avrflow.write_file("r7.events.csv", "\n".join(["sample,label,end", *rows, "600,ignored,690\n"]))
    expected = avrflow(*CONVERT)
    avrflow(*CONVERT, "-o", f"copy.{extension}")
    assert avrflow(*CONVERT, "--labels", f"copy.{extension}") == expected
    if extension == "atr":
        samples = wfdb.rdann(str(avrflow.directory / "copy"), "atr").sample
        assert sorted(samples) == sorted([600, 689, *range(0, 1400 * len(classes), 700)])


def test_wfdb_ticks_are_rescaled_to_recording_rate(avrflow):
    avrflow.write_file("r7.hea", "r7 1 400 40000\nr7.dat 16\n")
    wfdb.wrann("r7", "atr", np.array([400, 1000]), ["N", "N"], write_dir=str(avrflow.directory))
    assert avrflow.read_event_samples(*CONVERT) == [100, 250]
