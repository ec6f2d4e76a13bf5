"""A model's exported network in OpenVINO and in ONNX Runtime, on one thread."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from . import native, peers
from .models import Floats
from .recordings import get_temporary_path
from .timing import Implementation

# Without this, importing OpenVINO sends usage statistics.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

Network = Callable[[Floats], Floats]


def load_openvino(path: Path, shape: tuple[int, ...]) -> Network:
    """OpenVINO chooses the precision. It is fastest with a fixed input shape."""
    core = openvino.Core()
    model = core.read_model(path)
    model.reshape(list(shape))
    request = core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1}).create_infer_request()
    return lambda x: request.infer([x], share_inputs=True)[0]


def load_onnx_runtime(path: Path, _shape: tuple[int, ...]) -> Network:
    session = peers.load_onnx_session(path.read_bytes())
    return lambda x: session.run(None, {"features": x})[0]


def create_exported_variants(model: object, features: Floats) -> Iterator[Implementation]:
    """Each runs overlapping blocks, as docs/onnx.md specifies. They are split before the timing."""
    path = get_temporary_path("exported.onnx")
    reach = json.loads(native.run_command("export", model, "-o", path, "--json", "--force"))[
        "reach"
    ]
    stride, period, length = reach["stride"], reach["period"], features.shape[-1]
    before, after = (math.ceil(reach[side] / period) * period for side in ("before", "after"))

    def create_variant(name: str, load: Callable[..., Network], block: int) -> Implementation:
        padding = (0, 0), (0, 0), (before, block + after)
        padded = np.pad(features, padding, constant_values=np.nan)
        blocks = [
            padded[..., i : i + before + block + after].copy() for i in range(0, length, block)
        ]
        network, kept = (
            load(path, blocks[0].shape),
            slice(before // stride, (before + block) // stride),
        )
        return Implementation(
            f"{name} in blocks of {block}",
            lambda: [network(x)[..., kept] for x in blocks],
            lambda outputs: peers.concatenate_outputs(outputs)[:, : math.ceil(length / stride)],
        )

    for name, load in (("OpenVINO", load_openvino), ("ONNX Runtime", load_onnx_runtime)):
        for size in (2**13, 2**15, 2**17):
            yield create_variant(name, load, size // period * period)
