"""Signals in text tables: instrument exports, spreadsheet variants, and live pipes."""

import io
import json
import select

import numpy as np
import pytest

NAN = np.nan
X = np.round(1500 * np.sin(np.arange(60.0)), 2)
Y = np.round(np.cos(np.arange(60.0)), 3)
CLEAN = "time,ecg,resp\n" + "".join(f"{i / 250:.3f},{X[i]},{Y[i]}\n" for i in range(60))
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)


def convert_to_array(avrflow, source, *options, **run_options):
    result = avrflow.run_command(
        "convert", source, "--to", "npy", "--label-column", "none", *options, **run_options
    )
    return np.load(io.BytesIO(result.stdout))


def read_table(avrflow, text, *options):
    """Return a table's samples and `info` output. Assert that a file and a pipe read equally."""
    (avrflow.directory / "t.csv").write_bytes(text.encode())
    samples = convert_to_array(avrflow, "t.csv", *options)
    assert (
        convert_to_array(avrflow, "-", "--block", 7, *options, stdin=text).tobytes()
        == samples.tobytes()
    )
    return samples, avrflow.read_json("info", "t.csv", *options)


def assert_samples_equal(samples, expected):
    np.testing.assert_array_equal(samples, np.array(expected, "f4").reshape(len(expected), -1))


def map_lines(transform, text=CLEAN):
    return "".join(transform(line) + "\n" for line in text.splitlines())


TABLE_VARIANTS = {
    "clean": CLEAN,
    "crlf and a byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": map_lines(lambda line: "  " + line.replace(",", "   ")),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quotes": map_lines(lambda line: '"' + line.replace(",", '","') + '"'),
    "quoted decimal commas": map_lines(
        lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'
    ),
    "trailing separators": map_lines(lambda line: line + ","),
    "capitals": CLEAN.upper(),
    "titles": "12-lead export\n2024-01-31\nGain,2\n,,\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": HEADER + "(s),(mV),(l)\n\n" + BODY,
    "groups": "Clock,Heart,Lung\n" + CLEAN,
    "header in a comment": "# " + CLEAN,
    "empty rows": HEADER
    + "".join(ROWS[:40])
    + "\n,,\n  \n# a note\n"
    + "".join(ROWS[40:])
    + ",,\n",
    "footer": CLEAN + "End of data\n",
    "text column": map_lines(lambda line: line + ',"ok, fine"'),
    "text column first": map_lines(lambda line: "left," + line),
    "row numbers": "," + HEADER + "".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "quoted row names": '"","time","ecg","resp"\n'
    + "".join(f'"{i + 1}",{row}' for i, row in enumerate(ROWS)),
    "units and methods": '"time","ecg","resp"\n"s","mV","l"\n"","Smp","Smp"\n' + BODY,
    "a rule below the header": HEADER + "----,---,----\n" + BODY,
    "lengths below the header": "Run 1\n" + HEADER + ",60000,60000\n" + BODY,
    "names among the settings": "Channel title=,ecg,resp\nRange=,2 V,5 V\nTop=,*,*\n" + BODY,
    "a comment after a row": CLEAN.replace(ROWS[40], ROWS[40][:-1] + ",#* on, at last\n"),
    "a comment after the first row": CLEAN.replace(ROWS[0], ROWS[0][:-1] + ",#* on\n"),
    "line breaks in cells": '"time","ecg","resp","free\ntext"\n'
    + map_lines(lambda line: line + ',"a ""5\r\n1,2,3,disk"""', BODY),
    "a time for each channel": "X[s],ecg,X[s],resp\n"
    + map_lines(lambda line: ",".join(np.take(line.split(","), [0, 1, 0, 2])), BODY),
    "a space after the sign": CLEAN.replace("-", "- "),
    "a date with points": "day," + HEADER + map_lines(lambda line: "05.03.2024," + line, BODY),
    "time last": map_lines(lambda line: ",".join(np.roll(line.split(","), -1))),
    "typographic minus": CLEAN.replace("-", "\u2212"),
}


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_table_variants_parse_equally(avrflow, variant):
    samples, info = read_table(avrflow, TABLE_VARIANTS[variant])
    assert_samples_equal(samples, np.c_[X, Y])
    assert info["rate"] == 250
    assert [name.lower() for name in info["channels"]] == ["ecg", "resp"]


def format_timed_table(header, format_time, row_count=60):
    return f"{header}\n" + "".join(f"{format_time(i)},{X[i % 60]}\n" for i in range(row_count))


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        (format_timed_table("time_ms,x", lambda i: 4 * i), 250),
        (format_timed_table("Time (µs),x", lambda i: 125 * i), 8000),
        (format_timed_table("timestamp,x", lambda i: 1700000000000 + 10 * i), 100),
        (format_timed_table("t,x", lambda i: f"{i / 360:.3f}", 2000), 360),
        (format_timed_table("t,x", lambda i: f"{i / 950:.3f}", 5000), 950),
        (format_timed_table("time,x", lambda i: f"{i / 360:.6g}", 400000), 360),
        (format_timed_table("when,x", lambda i: f"2024-02-29T23:59:{i:02}+01:00"), 1),
        (format_timed_table("when,x", lambda i: f"29/02/2024 10:00:{i / 2:06.3f}"), 2),
        (
            format_timed_table(
                "time,x", lambda i: f"{(23 + (i + 30) // 60) % 24}:{(i + 30) % 60}:00"
            ),
            1 / 60,
        ),
        (format_timed_table("time,x", lambda i: f"10:00:{i // 128:02}", 2000), 128),
        (
            format_timed_table(
                "'Elapsed time','V5'\n'hh:mm:ss.mmm','mV'", lambda i: f"'0:{i / 8:06.3f}'"
            ),
            8,
        ),
        (format_timed_table("x-axis,1\nsecond,Volt", lambda i: f"{i * 2e-6:+.4E}"), 5e5),
        (format_timed_table("# no names", lambda i: i / 200), 200),
        (format_timed_table("Sampling frequency (kHz): 2.5\nsample,x", lambda i: i), 2500),
        (format_timed_table("Interval=\t2 ms\nindex,x", lambda i: i % 16), 500),
        (format_timed_table(",x", lambda i: f"{i // 24} days {i % 24:02}:00:00"), 1 / 3600),
        (format_timed_table("Time,x", lambda i: f"{i / 100:g} sec"), 100),
        (format_timed_table("2 msec/sample\nrecord,x", lambda i: i + 500), 500),
        (format_timed_table("Sample Rate: 8000 Hz. Linear scale.\nindex,x", lambda i: i), 8000),
        (format_timed_table("Heart rate,72\nsample,x", lambda i: i + 1), None),
        (format_timed_table("time,x", lambda i: 4 * i), None),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else None,
)
def test_rate_is_inferred_from_times_or_preamble(avrflow, text, rate):
    samples, info = read_table(avrflow, text)
    assert_samples_equal(samples, np.resize(X, len(samples)))
    assert len(samples) in (60, 2000, 5000, 400000)
    assert info["rate"] == (pytest.approx(rate, rel=1e-12) if rate else None)


@pytest.mark.parametrize("style", ["", ".0f", ".3f", ".7f", ".2e", ".18e", "+.5E", ".22f", "g"])
def test_number_parsing_matches_python(avrflow, style):
    random = np.random.default_rng(5)
    numbers = random.standard_normal(40000) * 10.0 ** random.integers(-9, 10, 40000)
    # Half of them lie midway between two floats, where an inexact parser rounds incorrectly.
    floats = numbers[::2].astype("f4")
    numbers[::2] = (floats.astype("f8") + np.nextafter(floats, np.float32(np.inf))) / 2
    cells = [format(float(number), style) for number in numbers]
    samples = convert_to_array(avrflow, "-", stdin="x\n" + "\n".join(cells))
    assert samples.tobytes() == np.array([float(cell) for cell in cells], "f4").tobytes()


def test_metadata_columns_next_to_samples_are_parsed(avrflow):
    metadata_cells = ["Record Length,60,Points", "Sample Interval,4e-3,s", ",,", "Source,CH1,"]
    metadata_cells += [",,"] * 56
    samples, info = read_table(
        avrflow, "".join(f"{a},{b}" for a, b in zip(metadata_cells, ROWS, strict=True))
    )
    assert_samples_equal(samples, np.c_[X, Y])
    assert info["rate"] == 250


@pytest.mark.parametrize("header", ["time", "sample"])
@pytest.mark.parametrize("gap_index", [3, 5000])
def test_timestamp_jump_becomes_missing_samples(avrflow, header, gap_index):
    present_indices = np.r_[
        0:gap_index, gap_index + 1 : gap_index + 9, gap_index + 3609 : gap_index + 3700
    ]
    times = present_indices if header == "sample" else np.round(present_indices / 360, 4)
    text = f"{header},x\n" + "".join(
        f"{t},{k % 7}\n" for t, k in zip(times, present_indices, strict=True)
    )
    expected = np.full(present_indices[-1] + 1, NAN)
    expected[present_indices] = present_indices % 7
    assert_samples_equal(read_table(avrflow, text)[0], expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2\n3,4\n5,6\n", [[1, 2], [3, 4], [5, 6]]),
        ("a,b\n1,\n,\nNA,#N/A\n-inf,1e999\n+5,.5\n", [[1, NAN], *[[NAN, NAN]] * 3, [5, 0.5]]),
        ('x\n1\n""\n2\n\n\n3\n\n4\n\n\n', [1, NAN, 2, NAN, NAN, 3, 4]),
        ("x\n12,5\n13\n-0,25\n", [12.5, 13, -0.25]),
        ("kind,x\nN,1\nV,\nN,3\nV,\n", [1, NAN, 3, NAN]),
        ("12,5\n3,05\n", [12.5, 3.05]),
        (",0\n0,1.5\n1,2.5\n", [1.5, 2.5]),
        ("time,sample\n0,7\n0.5,3\n1,9\n", [7, 3, 9]),
        ("1709647629.0,1709647629.0\n32.0,32.0\n-3,61\n-2,60\n", [[-3, 61], [-2, 60]]),
        ("Run 1\nx\n900\n" + "1\n2\n" * 5, [900] + [1, 2] * 5),
        ("x,y\n" + ",1\n" * 50 + "2,3\n", [[NAN, 1]] * 50 + [[2, 3]]),
    ],
)
def test_small_tables_parse_to_expected_samples(avrflow, text, expected):
    assert_samples_equal(read_table(avrflow, text)[0], expected)


@pytest.mark.parametrize("text", ["", "time,x\n", "# sample rate: 5 Hz\nx\n"])
def test_table_without_rows_is_empty_recording(avrflow, text):
    assert read_table(avrflow, text)[0].shape == (0, 1)


def test_data_row_read_as_title_causes_warning(avrflow):
    warning = avrflow.run_command("info", "-", stdin="kind,x\nN,1\nV,abc\nN,3\nN,4\n").stderr
    assert ":2: this line is read as a title" in warning


def test_samples_in_single_row_are_reported(avrflow):
    warning = avrflow.expect_error("detect", "pulse", "-", stdin=",".join(map(str, X)))
    assert "one sample per line" in warning


LONG_TABLE = "a,b\n" + "1.5,2\n" * 20000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG_TABLE + "1.5,abc\n3,4\n", ':20002:2: "abc" is not a number'),
        (LONG_TABLE + "1.5,2x\n", ':20002:2: "2x" is not a number'),
        (LONG_TABLE + "1.5", ":20002:2: the row has 1 cell"),
        (LONG_TABLE + "1,2,3\n", ":20002:3: the row has 3 cells"),
        ("a,b\nabc,2\n3,4\n", ':2:1: "abc"'),
        ('a,b\n1,2\n3,"4\n5,6\n', ":3: a quote opens"),
        ("kind,x\nN,1\nN,2\nN,3 000\nN,4\n", ':4:2: "3 000"'),
        ("x\n#DIV/0!\n3\n", ':2:1: "#DIV/0!"'),
        ("x\n1\n2\nabc\n", ':4:1: "abc"'),
        ("a,b\n1,2\nSecond part\n3,4\n", ":3: this line is not a numeric row"),
        ("a\tb\n1,234\t1\n567\t2\n", "--decimal comma"),
        ("a;b\n1,5;2\n1.5;3\n", "decimal mark is a comma"),
        ('a,b\n"1,234.5",1\n', "thousands separators"),
        ("t,x\n0,004,1,5\n", "decimal commas"),
        (HEADER + "".join(ROWS[:30] + ROWS[10:]), ":32:1: the time decreases"),
        (CLEAN + "1e12,0,0\n", "the limit is"),
        ("Dear reader,\nthere is no table here.\n", "no numeric row"),
        ("1\n" + "2" * 2**21, "longer than the limit"),
        ("1," * 5000 + "1\n", "the limit is 4096"),
        ("title\n" * 2**20, "within the limit"),
        ("1\0\0\0", "--format"),
    ],
    ids=lambda value: value[-24:],
)
def test_invalid_table_is_rejected_with_cause(avrflow, text, message):
    (avrflow.directory / "t.csv").write_text(text)
    assert message in avrflow.expect_error("convert", "t.csv", "-o", "out.npy")
    assert not (avrflow.directory / "out.npy").exists()


def test_options_override_layout_detection(avrflow):
    assert (
        read_table(avrflow, format_timed_table("time,x", lambda i: 4 * i), "--time-unit", "ms")[1][
            "rate"
        ]
        == 250
    )
    assert (
        read_table(avrflow, format_timed_table("time,x", lambda i: i / 8), "--rate", 8000)[1][
            "rate"
        ]
        == 8000
    )
    assert read_table(avrflow, CLEAN, "--time-column", "none")[0].shape == (60, 3)
    assert (
        read_table(avrflow, format_timed_table("k,x", lambda i: i / 8), "--time-column", "k")[1][
            "rate"
        ]
        == 8
    )
    assert_samples_equal(read_table(avrflow, "1,5\n2,5\n", "--decimal", "comma")[0], [1.5, 2.5])
    assert_samples_equal(read_table(avrflow, "1:2\n3:4\n", "--separator", ":")[0], [[1, 2], [3, 4]])
    assert_samples_equal(read_table(avrflow, "360\n1\n2\n", "--skip-lines", 1)[0], [1, 2])
    text = "Température\n1\n".encode("latin1")
    assert avrflow.read_json("info", "-", "--encoding", "latin1", stdin=text)["channels"] == [
        "Température"
    ]


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-16BE", "Shift_JIS"])
def test_encoding_option_decodes_table(avrflow, encoding):
    # The text spans many read buffers, and multi-byte characters cross their boundaries.
    text = "電圧,note\r\n" + "".join(f"{i % 977},安静時\r\n" for i in range(40000))
    expected = avrflow("convert", "-", stdin=text)
    assert expected.startswith("電圧\n0\n1\n") and expected.count("\n") == 40001
    (avrflow.directory / "x.csv").write_bytes(text.encode(encoding))
    assert avrflow("convert", "x.csv", "--encoding", encoding) == expected
    assert avrflow("convert", "-", "--encoding", encoding, stdin=text.encode(encoding)) == expected


def test_utf_16_input_and_truncated_character_are_reported(avrflow):
    text = "x\n1\n25".encode("UTF-16")
    assert "--encoding UTF-16" in avrflow.expect_error("info", "-", stdin=text)
    assert "truncated" in avrflow.expect_error("info", "-", "--encoding", "UTF-16", stdin=text[:-1])


@pytest.mark.parametrize(
    ("start", "row"),
    [
        ("", "{x}\n"),
        ("a,b\n", "{x},2\r\n"),
        (format_timed_table("t,x", lambda i: i / 50), "{t},{x}\n"),
    ],
    ids=["bare", "header", "times"],
)
def test_live_pipe_delivers_each_line_on_arrival(avrflow, start, row):
    with avrflow.start_process("convert", "-", "--to", "f32le", "--channels", 0) as process:
        process.stdin.write(start.encode())
        for i in range(60, 65):
            process.stdin.write(row.format(t=i / 50, x=i + 0.5).encode())
            process.stdin.flush()
            received = b""
            while not received.endswith(np.float32(i + 0.5).tobytes()):
                assert select.select([process.stdout], [], [], 30)[0]
                received += (chunk := process.stdout.read1())
                assert chunk


RATES = {
    "ecg.csv": 513.625,
    "v4.txt": 250,
    "v6.txt": 250,
    "SampleECG.txt": 1000,
    "AudioData.csv": 47900,
    "Wellenform.csv": 781250,
    "Polar_Sense_ACC.txt": 51.7056,
    "Polar_Sense_PPG.txt": 54.7464,
    "DS1054Z-A.csv": 2e9,
    "DS2072A-1.csv": 2e5,
    "DS4024-A.csv": 5e5,
    "DS1102E-B.csv": 5e7,
    "DS1102D-A.csv": 99902.3,
    "DS1204B-A-original.csv": 125000,
    "MSO64.csv": 25e9,
}


@pytest.mark.parametrize("name", RATES)
def test_real_instrument_exports_match_expected_values(avrflow, data_directory, name):
    [path] = data_directory.glob(f"formats/csv_*/{name}")
    expected = json.loads(path.with_name("expected.json").read_text())[name]
    samples, info = read_table(avrflow, path.read_bytes().decode())
    x = samples[:, -1 if name == "SampleECG.txt" else 0]
    assert len(x) == expected["rows"]
    assert info["rate"] == pytest.approx(RATES[name], rel=1e-4)
    assert_samples_equal(
        np.c_[[*x[:3], x[-1], x.min(), x.max()]],
        [*expected["first"], expected["last"], expected["min"], expected["max"]],
    )


def test_real_labview_files_match_expected_values(avrflow, data_directory):
    directory = data_directory / "formats" / "lvm"
    for name, expected in json.loads((directory / "expected.json").read_text()).items():
        samples = convert_to_array(avrflow, directory / name)
        first = expected["first"]
        if len(first) > samples.shape[1]:
            times = expected["columns"].count("X_Value")
            first = first[1:] if times == 1 else first[1::2]
        assert len(samples) == expected["rows"], name
        assert_samples_equal(samples[:1], [first])
