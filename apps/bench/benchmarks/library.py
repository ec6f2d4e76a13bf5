"""The C++ library on ECG arrays."""

from collections.abc import Iterator

import numpy as np

from .. import native
from ..arrays import BLOCK, Detect, benchmark_interface
from ..models import Floats
from ..timing import Limit, Row


def wrap_c_function(function: str, *extra_arguments: int) -> Detect:
    def call_function(signal: Floats) -> np.ndarray:
        beats = np.empty(len(signal), np.int64)
        return beats[
            : native.load_library()[function](
                signal.ctypes, len(signal), beats.ctypes, *extra_arguments
            )
        ]

    return call_function


def run() -> Iterator[Row | Limit]:
    return benchmark_interface(
        "C++", wrap_c_function("detect_beats"), wrap_c_function("stream_beats", BLOCK)
    )
