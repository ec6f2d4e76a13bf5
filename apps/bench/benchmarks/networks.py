"""Five typical networks, against the faster peer at its best block size."""

import statistics
from collections.abc import Iterator

from .. import native, peers
from ..models import TYPICAL_MODELS, Model
from ..timing import Row, compare_throughput, select_fastest


def compare_with_peers(workload: str, model: Model, target: float) -> Row:
    samples = int(min(max(3e8 / model.multiply_adds, 2**14), 2**20)) // model.stride * model.stride
    blocks = [block for block in (2**n for n in range(10, 19, 2)) if block <= samples]
    signal = model.generate_noise(samples)
    settings = [
        *peers.create_onnx_runtime_variants(model, signal, samples, blocks),
        *peers.create_pytorch_variants(model, signal, samples, blocks),
    ]
    ours = native.create_inference(model, signal, samples)
    return compare_throughput(workload, ours, select_fastest(settings), samples, "samples", target)


def run() -> Iterator[Row]:
    rows = [compare_with_peers(f"Network: {model.name}", model, 2) for model in TYPICAL_MODELS]
    yield from rows
    mean = statistics.geometric_mean(row.ratio or 0 for row in rows)
    yield Row("The five networks' geometric mean", ratio=mean, target=3)
