"""A classical detector: a file, a 33-tap operator, the magnitude and a threshold."""

import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .. import native
from ..recordings import get_temporary_path, load_ecg
from ..timing import Implementation, Row, Unavailable, format_rate, measure_medians

SAMPLES, LEVEL, HALF_WIDTH = 2**25, 0.4, 16
PEER = ["/usr/bin/python3", str(Path(__file__).parents[1] / "gnu_radio.py")]
FILTERS = ("fir_filter_fff", "fft_filter_fff")
GRAPH = """
inputs: {{signal: {{}}}}
nodes:
  slope: {{use: fir, in: signal, taps: {taps}, ahead: 0}}
  size: {{use: map, in: slope, function: abs}}
  steps: {{use: threshold, in: size, level: {level}, spacing: 1}}
outputs: [steps]
"""


def have_matching_steps(peaks: np.ndarray, above: np.ndarray) -> bool:
    """`above` marks the ranges above the threshold. Each needs a peak, and none may lie outside."""
    starts = np.diff(above, prepend=0) > 0
    peaks = peaks[peaks < len(above)]
    ranges = np.unique(np.cumsum(starts)[peaks])
    return above[peaks].mean() > 0.999 and len(ranges) > 0.999 * starts.sum()


def run() -> Iterator[Row]:
    if subprocess.run([PEER[0], "-c", "import gnuradio"], capture_output=True).returncode:
        raise Unavailable("the system Python cannot import gnuradio")
    u = np.arange(-HALF_WIDTH, HALF_WIDTH + 1) / 4
    shape = -u * np.exp(-u * u / 2)
    taps = (2 * shape / np.abs(shape).sum()).tolist()
    source, graph, mask_path = (
        get_temporary_path("operator.f32"),
        get_temporary_path("operator.yaml"),
        get_temporary_path("marks.f32"),
    )
    load_ecg(SAMPLES).tofile(source)
    graph.write_text(GRAPH.format(taps=taps, level=LEVEL))

    def time_gnu_radio(kind: str, output: object = "") -> float:
        arguments = map(str, (*PEER, kind, source, output, LEVEL, *taps))
        return float(subprocess.check_output(list(arguments)).split()[-1])

    ours = Implementation(
        "avrflow", lambda: native.run_command("run", graph, source, "--threads", 1)
    )
    peaks = native.parse_event_samples(ours.run())
    for kind in FILTERS:
        time_gnu_radio(kind, mask_path)
        if not have_matching_steps(peaks, np.fromfile(mask_path, np.float32)):
            raise RuntimeError(f"GNU Radio's {kind} and avrflow return different results")
    rounds = [[*measure_medians([ours], 3), *map(time_gnu_radio, FILTERS)] for _ in range(5)]
    our_time, *peer_times = map(statistics.median, zip(*rounds, strict=True))
    peer_time, kind = min(zip(peer_times, FILTERS, strict=True))
    yield Row(
        "File, 33-tap operator, threshold",
        format_rate(SAMPLES / our_time, "samples"),
        format_rate(SAMPLES / peer_time, "samples"),
        peer_time / our_time,
        4,
        f"GNU Radio, {kind}",
    )
