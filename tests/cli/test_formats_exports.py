"""Layouts and corner cases that real writers produce."""

import io
import struct
import subprocess

import numpy as np
import pytest
import soundfile
import wfdb
from synthetic import CLEAN, format_table

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

X = np.round(CLEAN[:100], 4)
ROWS = "".join(f"{x:.4f}\n" for x in X)
BLOCK = "Interval=\t0.01 s\nChannelTitle=\tECG\nUnitName=\tmV\nTopValue=\t40.0\n" + "".join(
    f"{i / 100}\t{x}\n" for i, x in enumerate(X)
)


def read_samples(avrflow, *arguments, **options):
    return np.load(
        io.BytesIO(avrflow.run_command("convert", *arguments, "--to", "npy", **options).stdout)
    )


@pytest.mark.parametrize(
    ("text", "name", "rate", "unit"),
    [
        ("Messrate,99,5\u00a0Hertz\nEinheit,µV\n\n" + ROWS.replace(".", ","), "0", 99.5, "µV"),
        ("Frequenza di campionamento,100 hertz\nUnità,µV\n\n" + ROWS, "0", 100, "µV"),
        ("Näytteenottotaajuus,100 hertz\n\n" + ROWS, "0", 100, ""),
        ("1750000000.0\n4.0\n" + ROWS, "0", 4, ""),
        (
            "---\nFs: 50\nChannels:\n  - name: Chest\n    unit: mV\n    enable: yes\n---\n" + ROWS,
            "Chest",
            50,
            "mV",
        ),
        ('Ward 3\n""\necg\n' + ROWS, "ecg", None, ""),
        ("0\n" + ROWS, "0", None, ""),
        ('"7"\n' + ROWS, "7", None, ""),
        (BLOCK, "ECG", 100, "mV"),
        (format_table("Var1,Var2", np.arange(100) / 50, X), "Var2", 50, ""),
        (format_table("timer (ms),x", np.arange(100) * 5, X), "x", 200, ""),
        (
            "TIMESERIES N_S__Z_D, 100 samples, 20 sps, 2020-01-01T00:00:00, SLIST, FLOAT, m\n"
            + ROWS.replace("\n", "\t", 7),
            "N_S__Z_D",
            20,
            "m",
        ),
    ],
    ids=range(12),
)
def test_instrument_export_yields_name_rate_unit_and_samples(avrflow, text, name, rate, unit):
    (channel,) = avrflow.read_json("info", avrflow.write_file("x.txt", text))["details"]
    assert (channel["name"], channel["rate"], channel["unit"]) == (name, rate, unit)
    np.testing.assert_allclose(read_samples(avrflow, "x.txt").ravel(), X, rtol=1e-6)


def test_leading_zero_of_smooth_signal_is_not_header(avrflow):
    text = "".join(f"{x:g}\n" for x in np.sin(np.arange(50) / 10))
    assert len(read_samples(avrflow, avrflow.write_file("x.csv", text))) == 50


def test_blocks_are_concatenated_unless_metadata_differs(avrflow):
    assert len(read_samples(avrflow, avrflow.write_file("x.txt", 2 * BLOCK))) == 200
    for old, new in [("0.01 s", "0.02 s"), ("ECG", "EMG")]:
        assert "this block has" in avrflow.expect_error(
            "info", avrflow.write_file("x.txt", BLOCK + BLOCK.replace(old, new))
        )


@pytest.mark.parametrize(
    ("text", "options", "missing_count"),
    [
        ("!\n" * 40 + ROWS, (), 40),
        ("ERR\n" * 40 + ROWS, ("--missing", "ERR"), 40),
        ("-999\n" * 40 + ROWS, ("--missing", "-999"), 40),
        (",\n" * 3 + ROWS.replace("\n", ",1.5\n"), (), 3),
        (",1.5\n" * 40 + ROWS.replace("\n", ",1.5\n"), (), 40),
    ],
    ids=range(5),
)
def test_leading_missing_samples_keep_their_positions(avrflow, text, options, missing_count):
    samples = read_samples(avrflow, avrflow.write_file("x.csv", text), *options)[:, 0]
    np.testing.assert_allclose(samples, np.r_[[np.nan] * missing_count, X], rtol=1e-6)


def test_malformed_first_sample_is_not_header(avrflow):
    assert "x.csv:2:1" in avrflow.expect_error(
        "info", avrflow.write_file("x.csv", "ecg\nca. 0.01\n" + ROWS)
    )
    assert (
        avrflow.read_json("info", avrflow.write_file("x.csv", "Trial\nChannel 1\n" + ROWS))[
            "samples"
        ]
        == 100
    )


def test_boolean_column_is_read_as_labels(avrflow):
    text = format_table("x,label", X, np.arange(100) % 40 == 5)
    assert avrflow.read_event_samples("convert", avrflow.write_file("x.csv", text), "--events") == [
        5,
        45,
        85,
    ]


def test_every_finite_float16_is_read_exactly(avrflow):
    float16_values = np.arange(1 << 16, dtype="u2").view("f2")
    np.save(avrflow.directory / "x.npy", float16_values[np.isfinite(float16_values)])
    np.testing.assert_array_equal(
        read_samples(avrflow, "x.npy").ravel(), float16_values[np.isfinite(float16_values)]
    )


@pytest.mark.parametrize("extension", ["aiff", "w64", "ogg", "caf"])
def test_truncated_audio_file_is_rejected(avrflow, extension):
    path = avrflow.directory / f"x.{extension}"
    soundfile.write(path, np.random.default_rng(1).uniform(-0.5, 0.5, 40000), 8000)
    assert len(read_samples(avrflow, path)) == 40000
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert path.name in avrflow.expect_error("convert", path)


def make_wav(data, stated_size=None, bits=16, chunks=b""):
    layout = struct.pack("<IHHIIHH", 16, 1, 1, 8000, 1000 * bits, bits // 8, bits)
    size = struct.pack("<I", len(data) if stated_size is None else stated_size)
    return b"RIFF" + size + b"WAVEfmt " + layout + chunks + b"data" + size + data


@pytest.mark.parametrize("source", ["x.wav", "-"])
def test_wav_rejects_samples_beyond_declared_length_and_skips_padding(avrflow, source):
    def run_on_wav(function, wav):
        (avrflow.directory / "x.wav").write_bytes(wav)
        return function(source, stdin=wav)

    def count_samples(*arguments, **options):
        return len(read_samples(avrflow, *arguments, **options))

    wav_with_stale_size = make_wav(b"d\0" * 100 + b"ABC\0" + b"d\0" * 900, 200)
    assert "corrupt" in run_on_wav(
        lambda *a, **k: avrflow.expect_error("convert", *a, **k), wav_with_stale_size
    )
    assert run_on_wav(count_samples, make_wav(b"d\0" * 100 + b"LIST\4\0\0\0INFO", 200)) == 100
    assert run_on_wav(count_samples, make_wav(b"\x80\0\x81\0", 0x7FFFF000, bits=8)) == 3


def test_triggered_audiomoth_recording_is_rejected_under_any_name(avrflow):
    comment = b"INFOICMT by AudioMoth. Amplitude threshold was 512.".ljust(460, b"\0")
    chunk = b"LIST" + struct.pack("<I", len(comment)) + comment
    sound, encoded_silence = b"d\0" * 256, (b"\1\0" + b"\xff\xff" * 31).ljust(512, b"\0")
    (avrflow.directory / "x.wav").write_bytes(
        make_wav(sound + encoded_silence + sound, chunks=chunk)
    )
    assert "AudioMoth" in avrflow.expect_error("info", "x.wav")
    (avrflow.directory / "x.wav").write_bytes(make_wav(sound + bytes(512) + sound, chunks=chunk))
    assert avrflow.read_json("info", "x.wav")["samples"] == 768


@pytest.mark.parametrize(
    "x",
    [np.full(9, 0.004), np.r_[X, 99999, X], np.r_[X, X] + 2e4],
    ids=["constant", "spike", "offset"],
)
def test_wfdb_output_preserves_signal(avrflow, x):
    np.save(avrflow.directory / "x.npy", x)
    avrflow("convert", "x.npy", "--rate", 100, "-o", "out.hea")
    np.testing.assert_allclose(
        wfdb.rdrecord(avrflow.directory / "out").p_signal.ravel(), x, atol=1e-4
    )
    np.testing.assert_allclose(read_samples(avrflow, "out.hea").ravel(), x, atol=1e-4)


def test_wfdb_output_reports_quantisation_loss_and_invalid_name(avrflow):
    np.save(avrflow.directory / "x.npy", np.r_[X, 1e30, X])
    convert = ("convert", "x.npy", "--rate", 100, "-o")
    assert "quantises" in avrflow.expect_error(*convert, "out.hea")
    assert "quantises" in avrflow.run_command(*convert, "out.hea", "--to", "wfdb16").stderr
    assert "letters, digits" in avrflow.expect_error(*convert, "out.v2.hea", status=2)


def test_wfdb_flac_uses_bit_depth_of_stream(avrflow):
    soundfile.write(
        avrflow.directory / "x.dat", np.array([256, 512, -768], "i2"), 100, "PCM_S8", format="FLAC"
    )
    avrflow.write_file("x.hea", "x 1 100 3\nx.dat 516 1 8 0 1 0 0 x\n")
    assert read_samples(avrflow, "x.hea").ravel().tolist() == [1, 2, -3]


def test_text_file_truncated_during_read_is_rejected(avrflow):
    path = avrflow.directory / avrflow.write_file("x.csv", ROWS * 10000)
    with avrflow.start_process("convert", path) as process:
        process.stdout.read(
            1
        )  # The process then blocks on stdout, long before the end of the file.
        path.write_text("")
        assert b"truncated" in process.communicate()[1] and process.returncode == 1


def test_stale_temporary_file_does_not_block_output(avrflow):
    avrflow.write_file("x.csv", ROWS)
    subprocess.run(
        f"touch .avrflow-$$-0.part; exec {avrflow.program} convert x.csv -o y.npy",
        shell=True,
        cwd=avrflow.directory,
        check=True,
    )
    assert len(np.load(avrflow.directory / "y.npy")) == 100
