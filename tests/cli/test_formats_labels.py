"""Reading and writing labels."""

import json

import numpy as np
import pyedflib
import pytest
import wfdb

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def read_events(avrflow):
    """A function that reads labels for 100 s at 100 Hz, and returns (sample, class) pairs."""
    np.save(avrflow.directory / "x.npy", np.zeros(10000, "f4"))

    def read_label_text(text, *options, **run_options):
        (avrflow.directory / "x.events.csv").write_text(text)
        arguments = ("convert", "x.npy", "--events", "--rate", 100, *options)
        if run_options:
            return avrflow.expect_error(*arguments, **run_options)
        return [(int(row["sample"]), row.get("label")) for row in avrflow.read_rows(*arguments)]

    return read_label_text


@pytest.mark.parametrize(
    "text",
    [
        "sample,time_s,label\n150,1.5,N\n1200,12,V\n",
        "\ufeffLabels of night 3\r\n\r\nSAMPLE;Label\r\n1200;V\r\n;\r\n150;N\r\n150.0;N\r\n",
        "Time (ms)\ttype\n1500\tN\n12000\tV\n",
        "label;time_s\nN;1,5\nV;12\n",
        "onset\tduration\ttrial_type\n1.5\t0\tN\n12\t0\tV\n",
        ",index,symbol,sample\n0,0,N,1.5e2\n1,1,V,1200\n",
        "time,label\n0:01.500,N\n0:12.000,V\n",
        "sample,label,record\n150,N,x\n7,N,y\n1200,V,x.npy\n",
        '"","sample","label"\n"1",150,"N"\n"2",1200,"V"\n',
        " 0:01.500  150  N  0\t(AFIB\n 0:12.000 1200  V  0\n",
        "150 N\n1200 V\n",
        "1.500000\t1.500000\tN\n\\\t100.0\t200.0\n12.000000\t13.000000\tV\n",
        "1,500000\t1,500000\tN\n12,000000\t13,000000\tV\n",
    ],
)
def test_label_table_layouts_parse_equally(read_events, text):
    assert read_events(text) == [(150, "N"), (1200, "V")]


@pytest.mark.parametrize("text", ["150,1200,1300\n", "1.5 12 13 14", "[150, 1200]", "[\n  150\n]"])
def test_multiple_labels_on_one_line_are_rejected(read_events, text):
    assert "one label per line" in read_events(text, status=1)


def test_label_encoding_is_separate_option(avrflow):
    np.save(avrflow.directory / "x.npy", np.zeros(10))
    (avrflow.directory / "x.events.csv").write_text("sample\tlabel\n1\tKörper\n2\tN\n", "UTF-16")
    assert "--label-encoding" in avrflow.expect_error("convert", "x.npy", "--events")
    options = ("--label-encoding", "UTF-16", "--only", "Körper")
    assert avrflow.read_event_samples("convert", "x.npy", "--events", *options) == [1]


def test_shared_label_table_is_read_once_for_all_recordings(avrflow):
    names = ["a/x.npy", "b/x.npy", "1.npy", "1.5.npy", "bad.npy"]
    for name in names:
        (avrflow.directory / name).parent.mkdir(exist_ok=True)
        np.save(avrflow.directory / name, np.zeros(10))

    def run_score(rows, *recordings, **options):
        table = "file,sample\n" + "".join(f"{row}\n" for row in rows)
        # A pipe can be read only once.
        arguments = ("--labels", "/dev/stdin", "--tolerance", 1, "--threads", 1, "--json")
        return avrflow.run_command(
            "score", "pulse", *recordings, *arguments, stdin=table, **options
        )

    record_names = ["a/x.npy", "b/x", "1", "1.5"]
    rows = [
        f"{name},{position}"
        for count, name in enumerate(record_names)
        for position in range(count + 1)
    ]
    result = run_score([*rows, "bad,oops"], *names, status=1)
    counts = {entry["record"]: entry["labels"] for entry in json.loads(result.stdout)["recordings"]}
    assert counts == {"a/x": 1, "b/x": 2, "1": 3, "1.5": 4}
    assert "/dev/stdin:12:2" in result.stderr
    assert "name each by its path" in run_score(["c/x,1", "d/x,2"], "a/x.npy", status=1).stderr


def test_class_column_may_be_first_and_numeric(read_events):
    assert read_events("label,sample\na,1\nb,2\n3,3\n") == [(1, "a"), (2, "b"), (3, "3")]


def test_ambiguous_label_column_requires_label_unit(read_events):
    assert "--label-unit" in read_events("10\n20\n", status=1)
    assert "--label-unit" in read_events("time\n10\n20\n", status=1)
    assert read_events("10\n20\n", "--label-unit", "seconds") == [(1000, None), (2000, None)]
    assert read_events("10\n20\n", "--label-unit", "samples") == [(10, None), (20, None)]
    assert read_events("peaks\n10\n2000\n") == [(10, None), (2000, None)]
    assert read_events("10\n20.5\n") == [(1000, None), (2050, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,label\nabout 5,N\n9,N\n", '"about 5"'),
        ("sample,label\n5,N\n,N\n", ":3:1: the label has no position"),
        ("time_s,label\n,N\n2.5,V\n", "neither a number nor a unit"),
        ("time_s,label\n1.5 s,N\n2.5 s,V\n", "no numeric row"),
        ("time_s,label\n\uff11,N\n2.5,V\n", ":2:1:"),
        ("sample\n5.5\n", "is not an integer"),
        ("sample,time_s\n0,0\n3600,10\n", "imply 360 Hz"),
        ("a,b\n1,2\n", "sample or time_s"),
        ("sample,label\n5,ignored\n", "needs an end"),
        ("0\n0\n1\n" * 9, "only 0s and 1s"),
        ('{"sample": 5}\n', "JSON"),
    ],
)
def test_invalid_labels_are_rejected_with_cause(read_events, text, message):
    assert message in read_events(text, status=1)


@pytest.mark.parametrize(
    "text",
    [
        "sample,end,label\n100,,N\n200,400,ignored\n",
        "time_s,duration,label\n1,,N\n2,2,ignored\n",
        "sample,label\n399,]\n200,[\n100,N\n",
        "1.0\t1.0\tN\n2.0\t4.0\tignored\n",
    ],
)
def test_ignored_ranges_are_excluded_from_score(avrflow, text):
    (avrflow.directory / "labels.txt").write_text(text)
    detections = "sample\n100\n199\n200\n399\n400\n"
    options = ("--labels", "labels.txt", "--tolerance", 0, "--rate", 100)
    run_score = avrflow.read_json("score", "--found", "-", *options, stdin=detections)
    assert (run_score["hits"], run_score["false_alarms"]) == (1, 2)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.atr", "out.txt"])
def test_conversion_preserves_ignored_ranges(avrflow, read_events, name):
    read_events("sample,end,label\n100,,N\n200,400,ignored\n", "-o", name, "--block", 7)
    options = ("--labels", name, "--tolerance", 0, "--rate", 100)
    run_score = avrflow.read_json(
        "score", "--found", "-", *options, stdin="sample\n100\n199\n200\n399\n400\n"
    )
    assert (run_score["hits"], run_score["false_alarms"], run_score["misses"]) == (1, 2, 0)


def test_labels_round_trip_through_each_format(avrflow, read_events):
    text = "sample,label\n0,N\n5,V\n9000,N\n"
    expected = read_events(text)
    for name in ("out.atr", "out.txt", "out.csv", "out.jsonl"):
        read_events(text, "-o", name)
    for name in ("out.atr", "out.txt", "out.csv"):
        assert read_events("", "--labels", name) == expected
    annotations = wfdb.rdann(str(avrflow.directory / "out"), "atr")
    assert list(zip(annotations.sample, annotations.symbol, strict=True)) == expected
    assert annotations.fs == 100
    lines = [
        json.loads(line) for line in (avrflow.directory / "out.jsonl").read_text().splitlines()
    ]
    assert [(line["sample"], line["label"]) for line in lines] == expected


@pytest.mark.parametrize("name", ["=1+1", "@SUM(A1)", "-2", '+a,"b"'])
def test_formula_like_names_are_escaped_for_spreadsheets(avrflow, read_events, name):
    cell = '"' + name.replace('"', '""') + '"'
    assert read_events(f"sample,label\n1,{cell}\n2,z\n")[0] == (1, "'" + name)
    text = avrflow("convert", "-", stdin=f"z,{cell}\n1,2\n" if name != "-2" else "z,'-2\n1,2\n")
    assert text.splitlines()[0].split(",", 1)[1].lstrip('"').startswith("'")
    assert avrflow.read_json("info", "-", stdin=text)["channels"] == ["z", name]


def test_edf_annotations_are_read_as_labels(avrflow):
    with pyedflib.EdfWriter(str(avrflow.directory / "x.edf"), 1) as file:
        file.setSamplefrequency(0, 100)
        file.writeSamples([np.zeros(1000)])
        file.writeAnnotation(1.25, -1, "spindle")
        file.writeAnnotation(7, 2, "Körper")
    rows = avrflow.read_rows("convert", "x.edf", "--events")
    assert [(row["sample"], row["label"]) for row in rows] == [
        ("125", "spindle"),
        ("700", "Körper"),
    ]


def read_label_samples(avrflow, path, *options):
    """Return the sample indices of the labels in `path`, for an all-missing 1000 Hz recording."""
    (avrflow.directory / "long.hea").write_text("long/2 1 1000\nlay 0\n~ 30000000\n")
    (avrflow.directory / "lay.hea").write_text("lay 1 1000 0\n~ 0\n")
    return avrflow.read_event_samples("convert", "long.hea", "--events", "--labels", path, *options)


def test_real_audacity_tracks_match_expected_values(avrflow, data_directory):
    directory = data_directory / "formats" / "audacity"
    for name, expected in json.loads((directory / "expected.json").read_text()).items():
        samples = read_label_samples(avrflow, directory / name)
        assert len(samples) == expected["labels"]
        assert samples[0] == round(1000 * float(expected["first"][0]))


def test_real_edf_annotations_match_expected_values(avrflow, data_directory):
    directory = data_directory / "formats" / "edf"
    for name, expected in json.loads((directory / "expected.json").read_text()).items():
        if expected["n_annotations"]:
            samples = read_label_samples(avrflow, directory / name)
            for onset, _, _ in expected["annotations"]:
                assert not 0 <= onset < 30000 or round(1000 * onset) in samples, name


@pytest.mark.parametrize(
    "name",
    ["100.atr", "100.qrs", "1003.atr", "12726.anI", "12726.wqrs", "huge.qrs", "03700181.sqrs"],
)
def test_real_wfdb_annotations_match_wfdb_package(avrflow, data_directory, name):
    path = data_directory / "formats" / "wfdb" / name
    expected = wfdb.rdann(str(path.with_suffix("")), path.suffix[1:])
    (avrflow.directory / name).write_bytes(path.read_bytes())
    detections = "sample\n" + "".join(f"{sample}\n" for sample in np.unique(expected.sample))
    class_names = ",".join(set(expected.symbol))
    options = ("--labels", name, "--only", class_names, "--tolerance", 0)
    run_score = avrflow.read_json("score", "--found", "-", *options, stdin=detections)
    assert (run_score["hits"], run_score["misses"]) == (len(np.unique(expected.sample)), 0)
