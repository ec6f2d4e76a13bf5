"""The Python package on ECG arrays."""

from collections.abc import Iterator

import numpy as np

import avrflow

from ..arrays import BLOCK, benchmark_interface
from ..models import Floats
from ..recordings import RATE
from ..timing import Limit, Row


def run() -> Iterator[Row | Limit]:
    model = avrflow.load("ecg")

    def detect_beats(signal: Floats) -> np.ndarray:
        return model.detect(signal, rate=RATE, threads=1)["sample"]

    def stream_beats(signal: Floats) -> np.ndarray:
        live = model.stream(rate=RATE)
        detections = [
            events for chunk in signal.reshape(-1, BLOCK) if len(events := live.push(chunk))
        ]
        return np.concatenate([events["sample"] for events in (*detections, live.finish())])

    return benchmark_interface("Python", detect_beats, stream_beats)
