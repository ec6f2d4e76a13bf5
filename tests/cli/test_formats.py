"""Binary formats against their reference libraries, and the handling of corrupt files."""

import io
import json
import os
import resource
import signal
import struct

import numpy as np
import pyedflib
import pytest
import soundfile
import wfdb

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

NOISE = np.random.default_rng(1).uniform(-0.9, 0.9, (3000, 3))


def convert_to_array(avrflow, source, *options, **run_options):
    result = avrflow.run_command("convert", source, "--to", "npy", *options, **run_options)
    return np.load(io.BytesIO(result.stdout))


def assert_samples_close(samples, expected, **tolerances):
    expected = np.asarray(expected, "f8")
    if expected.ndim < 2:  # A single channel.
        expected = expected.reshape(-1, 1)
    assert samples.shape == expected.shape
    np.testing.assert_allclose(samples, expected, rtol=2e-7, **{"atol": 1e-9, **tolerances})


def load_expected_values(directory):
    return json.loads((directory / "expected.json").read_text()).items()


def encode_audio(subtype="PCM_16", container="WAV", **write_options):
    soundfile.write(buffer := io.BytesIO(), NOISE, 8000, subtype, format=container, **write_options)
    return buffer.getvalue()


def write_edf(path, file_type=pyedflib.FILETYPE_EDFPLUS, rates=(100, 100, 100)):
    with pyedflib.EdfWriter(str(path), 3, file_type) as file:
        for c, rate in enumerate(rates):
            file.setSamplefrequency(c, rate)
        file.writeSamples([NOISE[: 30 * rate, c].copy() for c, rate in enumerate(rates)])
    with pyedflib.EdfReader(str(path)) as file:
        return [file.readSignal(c) for c in range(3)]


def write_wfdb(directory, sample_format="16", samples=NOISE):
    names = {"units": ["mV"] * 3, "sig_name": list("abc"), "fmt": [sample_format] * 3}
    wfdb.wrsamp("x", 360, p_signal=samples, write_dir=str(directory), **names)
    return wfdb.rdrecord(str(directory / "x")).p_signal


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i1", ">i2", "u4", "i8", "?"])
def test_npy_reader_supports_dtypes_and_orders(avrflow, dtype, order):
    array = np.array(np.abs(NOISE) * 100, dtype, order=order)
    np.save(avrflow.directory / "x.npy", array)
    assert_samples_close(convert_to_array(avrflow, "x.npy", "--channels", "2,0"), array[:, [2, 0]])


@pytest.mark.parametrize(("name", "dtype"), [("f32le", "<f4"), ("s16be", ">i2"), ("u8", "u1")])
def test_raw_samples_are_read_from_stdin(avrflow, name, dtype):
    array = (np.abs(NOISE) * 100).astype(dtype)
    options = ("-", "--format", name, "--raw-channels", 3)
    assert_samples_close(convert_to_array(avrflow, *options, stdin=array.tobytes()), array)
    assert "truncated" in avrflow.expect_error("convert", *options, stdin=array.tobytes()[:-1])


@pytest.mark.parametrize(
    ("container", "subtype"),
    [("WAV", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE", "ULAW")]
    + [("WAVEX", "FLOAT"), ("RF64", "PCM_16"), ("FLAC", "PCM_24")],
)
def test_audio_reader_matches_soundfile(avrflow, container, subtype):
    content = encode_audio(subtype, container)
    (avrflow.directory / "x").write_bytes(content)
    expected = soundfile.read(io.BytesIO(content))[0]
    assert_samples_close(convert_to_array(avrflow, "x"), expected)
    assert avrflow.read_json("info", "x")["rate"] == 8000
    if subtype == "ULAW" or container == "FLAC":
        assert "from files only" in avrflow.expect_error("info", "-", stdin=content)
    else:
        assert_samples_close(convert_to_array(avrflow, "-", stdin=content), expected)


@pytest.mark.parametrize("size", [0, 0x7FFFEFFC, 0x80000000, 0xFFFFFFFF])
def test_wav_with_placeholder_length_is_read_to_end(avrflow, size):
    original = encode_audio()
    content = original[:40] + struct.pack("<I", size) + original[44:]
    (avrflow.directory / "x.wav").write_bytes(content)
    for samples in (
        convert_to_array(avrflow, "x.wav"),
        convert_to_array(avrflow, "-", stdin=content),
    ):
        assert_samples_close(samples, soundfile.read(io.BytesIO(original))[0])


@pytest.mark.parametrize("sample_format", ["16", "24", "32", "80", "212", "508", "516", "524"])
def test_wfdb_invalid_samples_are_read_as_missing(avrflow, sample_format):
    samples = NOISE[:-1].copy()
    samples[100:200, 1] = np.nan
    expected = write_wfdb(avrflow.directory, sample_format, samples)
    assert_samples_close(convert_to_array(avrflow, "x.hea"), expected)


@pytest.mark.parametrize("file_type", [pyedflib.FILETYPE_EDF, pyedflib.FILETYPE_BDFPLUS])
def test_edf_reader_matches_pyedflib(avrflow, file_type):
    expected = np.transpose(write_edf(avrflow.directory / "x.edf", file_type))
    content = (avrflow.directory / "x.edf").read_bytes()
    assert_samples_close(convert_to_array(avrflow, "x.edf"), expected)
    unfinished = content[:236] + b"-1      " + content[244:]
    assert_samples_close(
        convert_to_array(avrflow, "-", "--format", "edf", stdin=unfinished), expected
    )


def test_discontinuous_edf_gaps_are_read_as_missing(avrflow):
    path = avrflow.directory / "x.edf"
    x = write_edf(path)[0]
    path.write_bytes(path.read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+29\x14", b"+41\x14"))
    assert_samples_close(
        convert_to_array(avrflow, path, "--channels", 0), np.r_[x[:2900], [np.nan] * 1200, x[2900:]]
    )
    assert avrflow.read_json("info", path)["samples"] == 4200


def test_channels_with_different_rates_are_rejected(avrflow):
    expected = write_edf(avrflow.directory / "x.edf", rates=(100, 50, 100))
    assert "choose channels of one rate" in avrflow.expect_error("convert", "x.edf")
    assert_samples_close(convert_to_array(avrflow, "x.edf", "--channels", 1), expected[1])


@pytest.mark.parametrize("name", ["y.csv", "y.tsv", "y.npy", "y.wav", "y.hea"])
def test_signal_round_trips_through_each_format(avrflow, name):
    samples = np.round(NOISE * 200) / 200
    samples[7, 1] = np.nan
    np.save(avrflow.directory / "x.npy", samples)
    avrflow("convert", "x.npy", "--rate", 360, "-o", name)
    assert_samples_close(convert_to_array(avrflow, name), samples)
    assert avrflow.read_json("info", name)["rate"] == (None if name == "y.npy" else 360)
    if name == "y.hea":
        assert_samples_close(wfdb.rdrecord(str(avrflow.directory / "y")).p_signal, samples)
    if name == "y.wav":
        assert_samples_close(soundfile.read(avrflow.directory / name)[0], samples)


@pytest.mark.parametrize("name", ["x.npy", "x.wav", "x.flac", "x.edf", "x.dat", "x.atr"])
def test_truncated_file_is_reported_and_preserves_existing_output(avrflow, name):
    directory = avrflow.directory
    np.save(directory / "x.npy", NOISE)
    (directory / "x.wav").write_bytes(encode_audio())
    (directory / "x.flac").write_bytes(encode_audio(container="FLAC"))
    write_edf(directory / "x.edf")
    write_wfdb(directory)
    wfdb.wrann("x", "atr", np.arange(50), ["N"] * 50, write_dir=str(directory))
    original = (directory / name).read_bytes()
    (directory / "out.csv").write_text("good")
    source = ("x.hea", "--events") if name == "x.atr" else (name,)
    for size in (10, len(original) // 2, len(original) - 6):
        (directory / name).write_bytes(original[:size])
        assert name in avrflow.expect_error("convert", *source, "-o", "out.csv")
        assert (directory / "out.csv").read_text() == "good"


def test_wav_longer_than_declared_length_is_rejected(avrflow):
    original = encode_audio()
    (avrflow.directory / "x.wav").write_bytes(
        original[:40] + struct.pack("<I", 600) + original[44:]
    )
    assert "corrupt" in avrflow.expect_error("info", "x.wav")


def test_oversized_header_fields_are_rejected(avrflow):
    directory = avrflow.directory
    with open(directory / "x.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (2**60, 4)}
        np.lib.format.write_array_header_1_0(file, header)
    (directory / "x.hea").write_text("x 1 360 1000000000000\nx.dat 16\n")
    (directory / "x.dat").write_bytes(bytes(8))
    (directory / "x.wav").write_bytes(
        encode_audio()[:16] + b"\xf0\xff\xff\x7f" + encode_audio()[20:]
    )
    write_edf(directory / "x.edf")
    edf = (directory / "x.edf").read_bytes()
    (directory / "x.edf").write_bytes(edf.replace(b"100     100     ", b"9" * 16))
    for name in ("x.npy", "x.hea", "x.wav"):
        assert "truncated" in avrflow.expect_error("info", name)
    assert "the limit is" in avrflow.expect_error("info", "x.edf")


def test_wfdb_header_rejects_files_outside_its_directory(avrflow):
    (avrflow.directory / "x.hea").write_text("x 1 360\n../x.dat 16\n")
    assert "must be in the header's directory" in avrflow.expect_error("info", "x.hea")


def test_wfdb_signals_of_one_file_must_be_consecutive(avrflow):
    (avrflow.directory / "x.hea").write_text("x 3 360 2\na.dat 16\nb.dat 16\na.dat 16\n")
    for name in ("a.dat", "b.dat"):
        (avrflow.directory / name).write_bytes(bytes(8))
    assert "one after another" in avrflow.expect_error("convert", "x.hea")


def test_output_never_overwrites_input(avrflow):
    directory = avrflow.directory
    write_wfdb(directory)
    (directory / "x.events.csv").write_text("sample\n5\n")
    (directory / "link.csv").symlink_to("x.dat")
    os.link(directory / "x.hea", directory / "twin.csv")
    before = {path: path.read_bytes() for path in directory.iterdir()}
    for target in ("x.hea", "./x.dat", "link.csv", "twin.csv"):
        assert "overwrite the input" in avrflow.expect_error(
            "convert", "x.hea", "-o", target, status=2
        )
    avrflow.expect_error("convert", "x.hea", "--events", "-o", "x.events.csv", status=2)
    assert {path: path.read_bytes() for path in directory.iterdir()} == before


def test_full_disk_preserves_existing_output(avrflow):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    np.save(avrflow.directory / "x.npy", NOISE)
    (avrflow.directory / "out.csv").write_text("good")
    message = avrflow.expect_error("convert", "x.npy", "-o", "out.csv", preexec_fn=limit_file_size)
    assert "out.csv: cannot write" in message
    assert (avrflow.directory / "out.csv").read_text() == "good"
    assert len(list(avrflow.directory.iterdir())) == 2


def test_sigkill_preserves_existing_output(avrflow):
    (avrflow.directory / "out.csv").write_text("good")
    with avrflow.start_process("convert", "-", "-o", "out.csv", "--force") as process:
        process.stdin.write(b"0.25\n" * 400000)  # Exceeds the pipe buffer, so output has begun.
        process.stdin.flush()
        process.kill()
    assert (avrflow.directory / "out.csv").read_text() == "good"
    assert sorted(path.name for path in avrflow.directory.iterdir()) == [
        "out.csv",
        "out.csv.partial",
    ]


def test_closed_pipe_exits_without_error(avrflow):
    np.save(avrflow.directory / "x.npy", np.tile(NOISE, (20, 1)))
    with avrflow.start_process("convert", "x.npy") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() in (0, -signal.SIGPIPE)


def test_real_npy_files_match_numpy(avrflow, data_directory):
    directory = data_directory / "formats" / "npy"
    for name, expected in load_expected_values(directory):
        if expected["dtype"][1] in "c(" or len(expected["shape"]) > 2:
            assert name in avrflow.expect_error("info", directory / name)
        else:
            array = np.load(directory / name).astype("f8")
            assert_samples_close(
                convert_to_array(avrflow, directory / name),
                np.where(np.isinf(array), np.nan, array),
            )


def test_real_wav_files_match_expected_values(avrflow, data_directory):
    directory = data_directory / "formats" / "wav"
    for name, expected in load_expected_values(directory):
        samples = convert_to_array(avrflow, directory / name)
        if "24bit-4byte" in name:
            continue  # Readers disagree on these.
        metadata = expected["libsndfile"]
        scale = 1
        if isinstance(metadata, str):
            metadata = expected["scipy"]
            scale = 2.0 ** (8 * np.dtype(metadata["dtype"]).itemsize - 1)
        assert len(samples) == metadata["shape"][0], name
        assert_samples_close(
            samples[: len(metadata["first"])], np.array(metadata["first"], "f8") / scale
        )


def test_real_edf_files_match_expected_values(avrflow, data_directory):
    directory = data_directory / "formats" / "edf"
    for name, expected in load_expected_values(directory):
        if not expected["signals"]:
            assert "no signal" in avrflow.expect_error("info", directory / name)
            continue
        details = avrflow.read_json("info", directory / name)["details"]
        assert len(details) == expected["n_signals"]
        for c, metadata in enumerate(expected["signals"]):
            x = convert_to_array(avrflow, directory / name, "--channels", c)
            assert (details[c]["name"], details[c]["samples"]) == (metadata["label"], metadata["n"])
            assert details[c]["rate"] == pytest.approx(metadata["fs"])
            assert len(x) == metadata["n"]
            assert_samples_close(x[:4], metadata["first"])
            assert x.mean(dtype="f8") == pytest.approx(
                metadata["mean"], abs=1e-6 * float(np.abs(x).max())
            )


def test_real_wfdb_records_match_wfdb_package(avrflow, data_directory):
    directory = data_directory / "formats" / "wfdb"
    headers = [path for path in directory.glob("*.hea") if path.stem not in ("1003", "12726")]
    headers += [
        directory / "multi-segment" / name for name in ("041s/041s.hea", "fixed1/v102s.hea")
    ]
    for path in headers:
        record = wfdb.rdrecord(str(path.with_suffix("")), smooth_frames=False)
        for c, expected in enumerate(record.e_p_signal):
            assert_samples_close(convert_to_array(avrflow, path, "--channels", c), expected)


def test_real_variable_layout_wfdb_record_matches_wfdb_package(avrflow, data_directory):
    directory = data_directory / "formats" / "wfdb" / "multi-segment" / "p000878"
    [master_header] = directory.glob("p0*.hea")
    assert "3269321_0003.hea" in avrflow.expect_error("convert", master_header, "-o", "out.npy")
    for path in directory.glob("3*"):
        (avrflow.directory / path.name).write_bytes(path.read_bytes())
    segments = "".join(master_header.read_text().splitlines(keepends=True)[1:5])
    (avrflow.directory / "x.hea").write_text("x/4 4 125 7500\n" + segments)
    assert_samples_close(
        convert_to_array(avrflow, "x.hea"), wfdb.rdrecord(str(avrflow.directory / "x")).p_signal
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("```yaml\nnodes: {}\n```\n", "code fence"),
        ("about: x\rnodes: {}\r", "CR alone"),
        ("nodes:\n  a:\n\tuse: fir\n", "not tabs"),
        ("about:\u00a0x\nnodes:\n  a: {}\n", "no-break space"),
    ],
)
def test_malformed_graph_text_is_rejected_with_cause(avrflow, text, cause):
    (avrflow.directory / "g.yaml").write_bytes(text.encode())
    assert cause in avrflow.expect_error("check", "g.yaml")
