"""A network's throughput as a fraction of the core's peak multiply-add rate."""

from collections.abc import Iterator

from .. import native
from ..models import create_strided_model
from ..timing import Implementation, Row, format_rate, measure_medians


def run() -> Iterator[Row]:
    model, samples = create_strided_model(16), 2**20
    network = native.create_inference(model, model.generate_noise(samples), samples)
    peak_loop = Implementation("peak", native.load_library().run_peak_multiply_adds)
    network_time, peak_time = measure_medians([network, peak_loop], rounds=31)
    ours, peak = samples * model.multiply_adds / network_time, peak_loop.run() / peak_time
    yield Row(
        f"Fraction of peak throughput: {model.name}",
        format_rate(ours, "multiply-adds"),
        format_rate(peak, "multiply-adds"),
        ours / peak,
        0.65,
        f"{native.get_simd_target()} in registers",
    )
