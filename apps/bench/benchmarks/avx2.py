"""The main workloads as a processor without AVX-512 would run them."""

import os
import subprocess
import sys
from collections.abc import Iterator

from .. import native
from ..timing import HEADER, Row, Unavailable

# Each is read once, as its library loads. ONNX Runtime and GNU Radio have no such setting.
AVX2_ENVIRONMENT = {
    "AVRFLOW_MAX_SIMD": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def run() -> Iterator[Row | str]:
    if not native.has_avx512():
        raise Unavailable("this processor has no AVX-512, so no other row uses it")
    yield Row("The following rows are restricted to AVX2")
    names = "heartbeats", "threads", "classical", "python", "networks"
    command = [sys.executable, "-m", "bench", *names]
    table = subprocess.check_output(command, env=os.environ | AVX2_ENVIRONMENT, text=True)
    yield table.removeprefix(HEADER).strip()
    yield Row("The following rows are not restricted")
