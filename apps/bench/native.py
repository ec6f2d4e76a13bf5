"""Calls avrflow: the command, and the library through this directory's C functions."""

import ctypes
import functools
import os
import subprocess
from pathlib import Path

import numpy as np

from .models import ACTIVATIONS, Floats, Model
from .timing import Implementation

BUILD = Path(os.environ.get("AVRFLOW_BUILD", "build")).resolve()
COMMAND = BUILD / "avrflow"


def run_process(*arguments: object) -> subprocess.CompletedProcess[bytes]:
    completed = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True)
    if completed.returncode:
        raise RuntimeError(completed.stderr.decode())
    return completed


def run_command(*arguments: object) -> bytes:
    """Runs avrflow, and returns its stdout."""
    return run_process(*arguments).stdout


def parse_event_samples(table: bytes) -> np.ndarray:
    return np.array([int(row.partition(b",")[0]) for row in table.splitlines()[1:]])


@functools.cache
def load_library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(BUILD / "libavrflow_bench.so"))
    loaded.get_simd_target.restype = ctypes.c_char_p
    loaded.run_peak_multiply_adds.restype = ctypes.c_double
    loaded.run_training_step.restype = ctypes.c_double
    return loaded


def get_simd_target() -> str:
    """Returns Highway's name for the SIMD target."""
    return load_library().get_simd_target().decode()


def has_avx512() -> bool:
    return get_simd_target() == "AVX3"


def add_network(model: Model, signal: Floats) -> int:
    """Registers a causal network and its input with the library. Returns the network index."""
    fields = [
        (x.channels, x.kernel, x.stride, x.dilation, x.residual, ACTIVATIONS.index(x.activation))
        for x in model.layers
    ]
    weights = np.concatenate([part.ravel() for _, *parts in model for part in parts])
    layers = np.array(fields, np.intc)
    rows = signal.reshape(-1, signal.shape[-1])
    return load_library().add_network(
        model.inputs, layers.ctypes, len(layers), weights.ctypes, rows.ctypes, *rows.shape
    )


def create_inference(
    model: Model, signal: Floats, samples: int, block: int = 4096
) -> Implementation:
    """Runs over the signal as a stream, `block` new samples at a time."""
    network = add_network(model, signal)
    out = np.empty((model.layers[-1].channels, samples // model.stride), np.float32)

    def run_inference() -> Floats:
        load_library().run_inference(
            network, max(1, block // model.stride), out.ctypes, out.shape[1]
        )
        return out

    return Implementation("avrflow", run_inference)
