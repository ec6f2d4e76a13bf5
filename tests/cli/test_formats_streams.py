"""miniSEED, MP3, gzip and BIDS, against their usual libraries; and formats that are only named."""

import gzip
import io
import json
import struct

import numpy as np
import obspy
import pandas as pd
import pytest
import soundfile
from signal_files import check_refusal, flip_bit, read_labels, read_samples
from test_monitoring import read_line

START = obspy.UTCDateTime("2024-03-01T12:00:00.25")


def create_stream(dtype=np.int32):
    """Three channels that start at different times. One has a gap, and later all do."""
    random = np.random.default_rng(1)
    spans = [("Z", 0, 3000), ("Z", 3500, 20_000), ("N", 7, 20_000), ("E", 300, 19_000)]
    spans += [(channel, 30_000, 31_000) for channel in "ZNE"]
    header = {"network": "XX", "station": "ABC", "sampling_rate": 100}
    return obspy.Stream(
        [
            obspy.Trace(
                random.normal(0, 900, end - begin).astype(dtype),
                header | {"channel": f"HH{channel}", "starttime": START + begin / 100},
            )
            for channel, begin, end in spans
        ]
    )


def encode_stream(stream, **options):
    stream.write(file := io.BytesIO(), "MSEED", **{"reclen": 512} | options)
    return file.getvalue()


def split_records(content):
    return [content[i : i + 512] for i in range(0, len(content), 512)]


def merge_with_obspy(content):
    stream = obspy.read(io.BytesIO(content)).merge()
    stream.trim(START, max(trace.stats.endtime for trace in stream), pad=True)
    return np.stack(
        [np.ma.filled(stream.select(component=c)[0].data.astype("f4"), np.nan) for c in "ZNE"], 1
    )


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("i4", {"encoding": "STEIM2"}),
        ("i4", {"encoding": "STEIM1", "reclen": 4096, "byteorder": "<"}),
        ("i2", {"reclen": 256}),
        ("f4", {}),
        ("f8", {}),
    ],
)
def test_miniseed_equals_obspy(avrflow, tmp_path, dtype, options):
    (tmp_path / "XX.ABC.2024.061").write_bytes(
        content := encode_stream(create_stream(dtype), **options)
    )
    info = avrflow.read_json("info", "XX.ABC.2024.061")
    assert (info["rate"], info["channels"], info["start_time"]) == (
        100,
        ["HHZ", "HHN", "HHE"],
        "2024-03-01T12:00:00.250Z",
    )
    for source, stdin in (("XX.ABC.2024.061", b""), ("-", content), ("-", gzip.compress(content))):
        assert np.array_equal(
            read_samples(avrflow, source, stdin=stdin), merge_with_obspy(content), equal_nan=True
        )


def test_miniseed_records_may_be_shuffled_and_repeated(avrflow, tmp_path):
    records = split_records(content := encode_stream(create_stream()))
    order = np.random.default_rng(1).permutation([*range(len(records)), 3, 4, 90])
    (tmp_path / "x.mseed").write_bytes(b"".join(records[i] for i in order))
    samples = read_samples(avrflow, "x.mseed", "--channels", "HHZ,HHN,HHE")
    assert np.array_equal(samples, merge_with_obspy(content), equal_nan=True)
    assert "overlap" in avrflow.run_command("info", "x.mseed").stderr


def test_live_miniseed_gives_rows_before_its_end(avrflow):
    content = encode_stream(create_stream())
    records = sorted(split_records(content), key=lambda record: record[20:30])
    expected = merge_with_obspy(content)
    with avrflow.start_process("convert", "-", "--channels", "HHZ,HHN,HHE") as process:
        process.stdin.write(b"".join(records[:20]))
        process.stdin.flush()
        head = "".join(read_line(process.stdout) for _ in range(500))
        text = head + process.communicate(b"".join(records[20:]), 60)[0].decode()
    assert np.array_equal(pd.read_csv(io.StringIO(text), comment="#"), expected, equal_nan=True)


def test_damaged_miniseed_is_refused(avrflow):
    content = encode_stream(create_stream(), encoding="STEIM2")
    check_refusal(avrflow, "x.mseed", content[:-100], "truncated")
    check_refusal(avrflow, "x.mseed", flip_bit(content, 5 * 512 + 203), "corrupt")
    check_refusal(avrflow, "x.mseed", content[:1024] + b"junk" * 200 + content[1024:], "byte 1024")
    assert "truncated" in avrflow.expect_error("convert", "-", stdin=content[:-100])


@pytest.mark.parametrize("channel_count", [1, 2])
def test_mp3_without_a_xing_frame_is_read_whole(avrflow, tmp_path, channel_count):
    x = np.random.default_rng(1).normal(0, 0.1, (96_000, channel_count))
    x[8000:90_000] *= 1e-4
    soundfile.write(tmp_path / "x.mp3", x, 16_000, bitrate_mode="VARIABLE", compression_level=0.3)
    expected = soundfile.read(tmp_path / "x.mp3", dtype="float32", always_2d=True)[0]
    np.testing.assert_allclose(read_samples(avrflow, "x.mp3"), expected, atol=1e-6)
    content = (tmp_path / "x.mp3").read_bytes()
    check_refusal(avrflow, "cut.mp3", content[: len(content) // 2], "truncated")
    (tmp_path / "bare.mp3").write_bytes(content[content.index(content[:2], 4) :])
    assert soundfile.info(tmp_path / "bare.mp3").frames < len(x)
    # Without that frame, the delay of the encoder and the decoder is not removed.
    np.testing.assert_allclose(
        read_samples(avrflow, "bare.mp3")[1105:][: len(x)], expected, atol=1e-6
    )


TABLE = ("time,x\n" + "".join(f"{i / 100},{i * 7919 % 1000}\n" for i in range(50_000))).encode()


def test_gzip_table_equals_the_plain_one(avrflow, tmp_path):
    (tmp_path / "data").mkdir()
    content = gzip.compress(TABLE[:1001]) + gzip.compress(TABLE[1001:]) + bytes(5)
    (tmp_path / "data" / "x.csv.gz").write_bytes(content)
    expected = avrflow("convert", "-", stdin=TABLE)
    assert avrflow("convert", "data/x.csv.gz") == avrflow("convert", "-", stdin=content) == expected
    avrflow.write_file("data/x.events.csv", "time_s\n1.5\n")
    assert read_labels(avrflow, "data/x.csv.gz") == [(150, "", "")]
    assert avrflow.read_json("score", "pulse", "data")["recordings"][0]["record"] == "x"


def test_damaged_gzip_is_refused(avrflow):
    content = gzip.compress(TABLE)
    check_refusal(avrflow, "x.csv.gz", content[:-3], "truncated")
    check_refusal(avrflow, "x.csv.gz", flip_bit(content, len(content) - 6), "corrupt")
    check_refusal(avrflow, "x.csv.gz", gzip.compress(TABLE + b"500,?!\n"), "50002")
    padding = gzip.compress((b"#" * 1023 + b"\n") * 1024)
    check_refusal(avrflow, "x.csv.gz", content + padding * 1000, "factor of 200")
    check_refusal(avrflow, "x.wav.gz", gzip.compress(b"RIFF"), "decompress")


def test_bids_physio_inherits_its_description(avrflow, tmp_path):
    (directory := tmp_path / "bids" / "sub-01" / "func").mkdir(parents=True)
    description = {
        "SamplingFrequency": 50,
        "StartTime": 0,
        "Columns": ["cardiac", "trigger"],
        "cardiac": {"Units": "mV"},
    }
    (tmp_path / "bids" / "task-rest_physio.json").write_text(json.dumps(description))
    (directory / "sub-01_task-rest_physio.json").write_text('{"StartTime": -2.0}')
    (directory / "sub-01_task-rest_events.tsv").write_text(
        "onset\tduration\ttrial_type\n1.0\t0.5\tgo\n"
    )
    path = directory / "sub-01_task-rest_physio.tsv.gz"
    path.write_bytes(gzip.compress("".join(f"{i / 4}\t{i % 2}\n" for i in range(500)).encode()))
    info = avrflow.read_json("info", path)
    assert (info["rate"], info["channels"], info["details"][0]["unit"]) == (
        50,
        ["cardiac", "trigger"],
        "mV",
    )
    assert np.array_equal(read_samples(avrflow, path), pd.read_csv(path, sep="\t", header=None))
    assert read_labels(avrflow, path) == [(150, 175, "go")]
    (directory / "sub-01_task-rest_physio.json").write_text('{"Columns": 5}')
    assert "physio.json" in avrflow.expect_error("info", path)


def encode_sac():
    create_stream()[0].write(file := io.BytesIO(), "SAC")
    return file.getvalue()


@pytest.mark.parametrize(
    ("title", "content"),
    [
        ("SAC", encode_sac()),
        ("miniSEED 3", b"MS\3" + bytes(60)),
        ("ABF", b"ABF2\0\0\6\2"),
        ("BrainVision", b"Brain Vision Data Exchange Header File Version 1.0\n"),
        ("XDF", b"XDF:\1"),
        ("TDMS", b"TDSm\x0e\0\0\0"),
        ("Parquet", b"PAR1\x15\4"),
        ("ACQ", struct.pack("<hii", 0, 45, 13104) + bytes(99)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_format_is_named_with_a_conversion(avrflow, title, content):
    check_refusal(avrflow, "x.data", content, f"{title} files are not supported; convert")
