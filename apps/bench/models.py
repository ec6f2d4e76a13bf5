"""Descriptions of the benchmarked networks, from which each implementation builds its own."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

ACTIVATIONS = ("linear", "relu", "tanh", "logistic")


@dataclass(frozen=True)
class Layer:
    channels: int
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    residual: bool = False
    activation: str = "relu"

    @property
    def context_length(self) -> int:
        return (self.kernel - 1) * self.dilation

    @property
    def residual_slice(self) -> slice:
        """The slice of the input that a residual layer adds."""
        return slice(self.context_length, 2**62)

    def __str__(self) -> str:
        steps = "".join(f"{s}{n}" for s, n in (("s", self.stride), ("d", self.dilation)) if n > 1)
        return f"{self.channels} k{self.kernel}{steps}"


class Model:
    """A network whose weights are random."""

    def __init__(self, name: str, inputs: int, layers: Sequence[Layer]) -> None:
        self.name, self.inputs, self.layers = name, inputs, layers
        self.kernels: list[Floats] = []
        self.biases: list[Floats] = []
        self.stride, self.window = 1, 1
        self.multiply_adds = 0.0  # Per input sample.
        random = np.random.default_rng(0)
        for layer in layers:
            shape = (layer.channels, inputs, layer.kernel)
            scale = 1 / math.sqrt(inputs * layer.kernel) / (2 if layer.residual else 1)
            self.kernels.append(random.normal(0, scale, shape).astype(np.float32))
            self.biases.append(random.normal(0, 0.1, layer.channels).astype(np.float32))
            self.window += self.stride * layer.context_length
            self.stride *= layer.stride
            self.multiply_adds += math.prod(shape) / self.stride
            inputs = layer.channels

    def __iter__(self) -> Iterator[tuple[Layer, Floats, Floats]]:
        return zip(self.layers, self.kernels, self.biases, strict=True)

    def get_input_length(self, samples: int) -> int:
        """Returns the input length, including context, needed for `samples` new samples."""
        return samples - self.stride + self.window

    def generate_noise(self, samples: int, *batch: int) -> Floats:
        shape = (*batch, self.inputs, self.get_input_length(samples))
        return np.random.default_rng(1).standard_normal(shape, np.float32)


OUTPUT = Layer(1, activation="logistic")


def create_dense_model(window: int, hidden: int) -> Model:
    return Model(f"{window}-{hidden}-1", 1, [Layer(hidden, window, activation="logistic"), OUTPUT])


def create_dilated_model() -> Model:
    middle = [Layer(8, 3, dilation=2**n) for n in range(1, 6)]
    return Model("dilated", 1, [Layer(8, 5), *middle, OUTPUT])


def create_strided_model(width: int) -> Model:
    middle = [Layer(width, 3, dilation=2**n, residual=True) for n in range(5)]
    return Model(
        f"strided, {width} wide", 1, [Layer(8, 16, 4), Layer(width, 4, 2), *middle, OUTPUT]
    )


TYPICAL_MODELS = (
    create_dense_model(7, 4),
    create_dense_model(33, 16),
    create_dilated_model(),
    create_strided_model(8),
    create_strided_model(16),
)


def create_random_model(seed: int) -> Model:
    """1-12 channels, then 1-3 layers of width 3-48 and kernel 2-65, both log-uniform."""
    random = np.random.default_rng(seed)

    def draw_log_uniform(low: int, high: int) -> int:
        return round(low * (high / low) ** random.random())

    inputs = int(random.integers(1, 13))
    layers = [
        Layer(
            draw_log_uniform(3, 48),
            draw_log_uniform(2, 65),
            stride=int(random.choice([1, 1, 1, 2, 3, 4])),
            dilation=int(random.choice([1, 1, 2, 4])),
            activation=str(random.choice(["relu", "relu", "tanh", "logistic"])),
        )
        for _ in range(random.integers(1, 4))
    ]
    return Model(", ".join([f"{inputs} in", *map(str, layers)]), inputs, [*layers, OUTPUT])
