"""The five networks on a live stream, in blocks of 32 samples."""

from collections.abc import Iterator

from .. import native, peers
from ..models import TYPICAL_MODELS
from ..timing import Row, compare_throughput


def run() -> Iterator[Row]:
    samples, block = 2**15, 32
    for model in TYPICAL_MODELS:
        signal = model.generate_noise(samples)
        ours = native.create_inference(model, signal, samples, block)
        theirs = list(peers.create_onnx_runtime_variants(model, signal, samples, [block]))
        yield compare_throughput(
            f"Blocks of {block}: {model.name}", ours, theirs, samples, "samples", 3
        )
