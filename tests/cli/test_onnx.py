"""ONNX Runtime is the oracle for the export."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest


def export_and_verify(avrflow, model, *recording):
    """Export `model`, assert that ONNX Runtime matches avrflow, and return metadata and scores."""
    metadata = avrflow.read_json("export", model, "-o", "model.onnx")
    path = str(avrflow.directory / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    assert json.loads(session.get_modelmeta().custom_metadata_map["avrflow"]) == metadata
    for output_name in ("features", "scores"):
        avrflow("detect", model, *recording, "--give", output_name, "-o", f"{output_name}.npy")
    features, avrflow_scores = (
        np.load(avrflow.directory / f"{x}.npy").T[None] for x in ("features", "scores")
    )
    (onnx_scores,) = session.run(["scores"], {"features": features})
    np.testing.assert_allclose(onnx_scores, avrflow_scores, rtol=0, atol=1e-5, strict=True)
    return metadata, onnx_scores


def test_trained_model_export_matches_onnx_runtime(avrflow, pulses):
    metadata, scores = export_and_verify(avrflow, pulses / "model.yaml", pulses / "test.npy")
    assert np.ptp(scores) > 0.3
    assert metadata["rate"] is metadata["input"]["rate"] is None
    assert [node["use"] for node in metadata["decoding"]] == ["threshold"]
    stdout = avrflow("export", pulses / "model.yaml", "-o", "model.onnx")
    assert all(node["name"] in stdout for node in metadata["preprocessing"] + metadata["decoding"])
    events = avrflow.read_event_samples("detect", pulses / "model.yaml", pulses / "test.npy")
    assert list(decode_scores(scores, metadata)) == events


def test_interval_model_export_matches_onnx_runtime(avrflow, bursts):
    metadata, _ = export_and_verify(
        avrflow, bursts / "model.yaml", bursts / "test.npy", "--rate", 100
    )
    assert metadata["output"]["channels"] == [
        "fast",
        "slow",
        "fast start",
        "slow start",
        "fast end",
        "slow end",
    ]
    assert [node["use"] for node in metadata["decoding"]] == ["find_intervals"]


def test_segment_at_a_multiple_of_the_period_gives_the_same_scores(avrflow, pulses):
    metadata, scores = export_and_verify(avrflow, pulses / "model.yaml", pulses / "test.npy")
    reach = metadata["reach"]
    features = np.load(avrflow.directory / "features.npy").T[None]
    session = onnxruntime.InferenceSession(str(avrflow.directory / "model.onnx"))
    (segment_scores,) = session.run(None, {"features": features[..., 3 * reach["period"] :]})
    first, overlap = 3 * reach["period"] // reach["stride"], reach["before"] // reach["stride"] + 1
    np.testing.assert_allclose(
        segment_scores[..., overlap:], scores[..., first + overlap :], rtol=0, atol=1e-5
    )


def decode_scores(scores, metadata):
    """Decode `scores` as docs/onnx.md specifies, with durations converted to frames."""
    node = metadata["decoding"][0]
    hop = metadata["output"]["samples_per_frame"]

    def convert_to_frames(duration):
        seconds = duration.endswith("s")
        return int(float(duration.rstrip("s")) * (metadata["rate"] if seconds else 1) / hop + 0.5)

    zone, behind = convert_to_frames(node["zone"]), convert_to_frames(node["spacing"])
    ahead = convert_to_frames(node["ahead"] or node["spacing"])
    radius = convert_to_frames(node.get("centroid") or node["zone"])
    margin = radius + zone + max(behind, ahead)
    y = np.pad(scores[0, 0].astype(float), margin)
    total = np.convolve(y, np.ones(2 * zone + 1), "same")
    strength = total + y
    for calibration in node.get("calibration") or []:
        odds = np.expm1(4 * total) ** calibration["slope"] * np.exp(calibration["bias"])
        total = odds / (1 + odds)
    for j in range(margin, len(y) - margin):
        earlier, later = strength[j - behind : j], strength[j + 1 : j + ahead + 1]
        if (
            total[j] >= node["level"][0]
            and all(earlier < strength[j])
            and all(later <= strength[j])
        ):
            window = np.arange(j - radius, j + radius + 1)
            centre = np.average(window, weights=y[window])
            yield int((centre - margin) * hop + 0.5)


def test_shipped_ecg_export_matches_documented_decoding(avrflow, data_directory):
    record = data_directory / "ecg_mitdb" / "101.hea"
    metadata, scores = export_and_verify(avrflow, "ecg", record)
    beats = avrflow.read_event_samples("detect", "ecg", record)
    onnx_beats = np.array(list(decode_scores(scores, metadata))) * 360 / metadata["rate"]
    decoding = [node["use"] for node in metadata["decoding"]]
    assert decoding == ["threshold", "filter_events", "snap", "check_events"]
    assert len(onnx_beats) == len(beats) > 100
    assert np.abs(onnx_beats - beats).max() <= 0.067 * 360


def create_random_model(random, function):
    """Strides, dilations, residuals and look-ahead, after a map node that is part of the export."""
    layers, inputs, weights = [], 2, []
    gap_input = bool(random.integers(2))
    for _ in range(random.integers(1, 5)):
        has_gap_channel = gap_input and not layers
        residual = bool(random.integers(2)) and not has_gap_channel
        kernel = int(random.integers(1, 6))
        layers.append(
            {
                "channels": inputs if residual else int(random.integers(1, 7)),
                "kernel": kernel,
                "stride": 1 if residual else int(random.integers(1, 4)),
                "dilation": int(random.integers(1, 4)),
                "ahead": int(random.integers(kernel)),
                "residual": residual,
                "activation": str(random.choice(["linear", "relu", "tanh", "logistic"])),
            }
        )
        fan_in = (inputs + has_gap_channel) * kernel + 1
        inputs = layers[-1]["channels"]
        weights += list(random.normal(0, fan_in**-0.5, fan_in * inputs))
    weights += list(random.normal(0, 1, (inputs + 1) * 3))
    network = {"layers": layers, "classes": list("abc"), "weights": " ".join(map(str, weights))}
    network["gap_input"] = gap_input
    mapped = {"function": function, "gain": 0.7, "offset": 0.2, "low": -1, "high": 2}
    return {"mapped": {"use": "map", "in": "signal", **mapped}}, {"in": "mapped", **network}


def save_graph(avrflow, preprocessing, network):
    nodes = {
        **preprocessing,
        "net": {"use": "network", **network},
        "found": {"use": "threshold", "in": "net"},
    }
    graph = {"inputs": {"signal": {"channels": 2}}, "nodes": nodes, "outputs": ["found"]}
    (avrflow.directory / "graph.yaml").write_text(json.dumps(graph))


FUNCTIONS = ["identity", "abs", "square", "sqrt", "negate", "sign", "log", "exp", "tanh", "asinh"]


@pytest.mark.parametrize("seed", range(len(FUNCTIONS)))
def test_random_network_export_matches_with_gaps_at_any_length(avrflow, seed):
    random = np.random.default_rng(seed)
    save_graph(avrflow, *create_random_model(random, FUNCTIONS[seed]))
    for length in (1, 2, 300 + seed):
        samples = random.normal(size=(length, 2)).astype(np.float32)
        samples[40:70] = samples[100:103, 1] = np.nan
        np.save(avrflow.directory / "x.npy", samples)
        metadata, _ = export_and_verify(avrflow, "graph.yaml", "x.npy")
        assert metadata["preprocessing"] == []
        np.testing.assert_array_equal(np.load(avrflow.directory / "features.npy"), samples)


@pytest.mark.parametrize(
    "candidate",
    [
        "{}",
        "{topology: long_context}",
        "{topology: dilated, smoothed: true}",
        "{shared_filters: true}",
        "{front_end: fine_spectrum}",
    ],
)
def test_every_default_architecture_is_exported(avrflow, candidate):
    samples = np.random.default_rng(1).normal(size=(6000, 3)).astype(np.float32)
    np.save(avrflow.directory / "x.npy", samples)
    avrflow.write_file("x.events.csv", "sample\n500\n2500\n4000\n")
    options = ("--tolerance", 20, "--effort", 0.002, "--set", f"candidate={candidate}")
    avrflow("train", "x.npy", *options, "-o", "m.yaml")
    samples[400:700] = samples[1000:1300, 1] = np.nan
    for length in (70, 1111, 6000):
        np.save(avrflow.directory / "y.npy", samples[:length])
        export_and_verify(avrflow, "m.yaml", "y.npy")


def test_dense_network_over_windows_is_exported(avrflow):
    random = np.random.default_rng(1)
    preprocessing = {"seen": {"use": "window", "in": "signal", "before": 4, "after": 2, "hop": 3}}
    weights = " ".join(map(str, random.normal(size=(2 * 7 + 1) * 4 + 5)))
    save_graph(avrflow, preprocessing, {"in": "seen", "hidden": [4], "weights": weights})
    np.save(avrflow.directory / "x.npy", random.normal(size=(100, 2)))
    assert export_and_verify(avrflow, "graph.yaml", "x.npy")[1].shape == (1, 1, 34)


def test_export_rejects_graph_without_network(avrflow):
    assert "one network" in avrflow.expect_error("export", "waveform", "-o", "model.onnx")
    assert not (avrflow.directory / "model.onnx").exists()
