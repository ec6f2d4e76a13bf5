"""MNE's and ObsPy's objects as signals."""

import mne
import numpy as np
import pytest
from test_formats_streams import create_stream
from test_monitoring import generate_ecg

import avrflow


def test_raw_gives_its_rate_channels_and_annotations():
    beats = np.r_[100:5000:200]
    data = [np.sin(np.arange(5000) / 99), generate_ecg(beats, 5000) / 1000, np.zeros(5000)]
    info = mne.create_info(["resp", "ECG", "STI"], 250, ["resp", "ecg", "stim"])
    raw = mne.io.RawArray(data, info, first_samp=777)
    raw.set_annotations(
        mne.Annotations([*beats / 250, 0], [0] * 25 + [1], ["N"] * 25 + ["BAD_lead"])
    )
    assert avrflow.read(raw).channels == ["resp", "ECG"]
    with pytest.warns(avrflow.Warning, match="ECG"):
        assert np.array_equal(avrflow.load("ecg").detect(raw)["sample"], beats)
        score = avrflow.load("ecg").score([raw])
    assert (score["hits"], score["errors"], score["total_distance"]) == (24, 0, 0)


@pytest.mark.filterwarnings("ignore::avrflow.Warning")
def test_stream_equals_its_miniseed_file(tmp_path):
    stream = create_stream()
    stream.write(tmp_path / "x.mseed", "MSEED")
    expected = avrflow.read(tmp_path / "x.mseed")
    for source in (stream, stream.copy().merge().sort(["channel"], reverse=True)):
        recording = avrflow.read(source)
        assert (recording.rate, recording.channels) == (expected.rate, expected.channels)
        assert np.array_equal(recording.samples, expected.samples, equal_nan=True)
    assert np.array_equal(avrflow.run("convert", stream[0])["stream"][:, 0], stream[0].data)
    stream[0].stats.sampling_rate = 20
    with pytest.raises(avrflow.UsageError, match="one sample rate"):
        avrflow.read(stream)
