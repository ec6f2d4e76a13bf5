"""A training step on the `sum` form of the average risk: forward, loss, backward and Adam."""

import ctypes
from collections.abc import Iterator

import numpy as np
import torch

from .. import native, peers
from ..models import TYPICAL_MODELS, Floats, Model
from ..timing import Implementation, Row, compare_throughput

CROPS, SAMPLES, STEPS, RADIUS, LEARNING_RATE = 32, 1024, 5, 2, 0.001


def create_pytorch_training(
    model: Model, crops: Floats, labels: range, rank: int
) -> Implementation:
    network = peers.TorchNetwork(model, rank)
    adam = torch.optim.Adam(network.parameters(), LEARNING_RATE, (0.9, 0.99), fused=True)
    x = network.create_tensor(crops)
    zones = torch.tensor(labels)[:, None] + torch.arange(-RADIUS, RADIUS + 1)

    def run_step() -> float:
        y = network(x).flatten(1)
        zone = y[:, zones]
        mass = zone.sum(2)
        # False alarms, misses and multiples, with the terms in the zones' squares collected.
        loss = y.square().sum() - 1.5 * zone.square().sum() + ((1 - mass) ** 2 + mass**2 / 2).sum()
        adam.zero_grad()
        loss.backward()
        adam.step()
        return loss.item()

    return Implementation(f"PyTorch ({rank}D)", lambda: [run_step() for _ in range(STEPS)])


def create_avrflow_training(model: Model, crops: Floats, labels: range) -> Implementation:
    network = native.add_network(model, crops)
    positions, rate = np.array(labels, np.float64), ctypes.c_double(LEARNING_RATE)
    native.load_library().start_training(network, positions.ctypes, len(positions), RADIUS, rate)
    return Implementation(
        "avrflow", lambda: [native.load_library().run_training_step(network) for _ in range(STEPS)]
    )


def run() -> Iterator[Row]:
    """Each implementation returns its losses, which match only if the weight updates match."""
    for model in TYPICAL_MODELS:
        crops = model.generate_noise(SAMPLES, CROPS)
        frames = SAMPLES // model.stride
        labels = range(frames // 8, frames, frames // 4)
        yield compare_throughput(
            f"Training step, {CROPS} crops of {SAMPLES}: {model.name}",
            create_avrflow_training(model, crops, labels),
            [create_pytorch_training(model, crops, labels, rank) for rank in peers.RANKS],
            STEPS * CROPS * SAMPLES,
            "samples",
            5,
        )
