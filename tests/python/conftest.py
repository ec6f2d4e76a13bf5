"""The command is the oracle for the package."""

import numpy as np
import pytest
from cli.conftest import Avrflow, bursts, data_directory, pulses  # noqa: F401

import avrflow


@pytest.fixture
def command(tmp_path):
    return Avrflow(tmp_path)


@pytest.fixture(scope="session")
def model(pulses):  # noqa: F811
    return avrflow.load(pulses / "model.yaml")


@pytest.fixture(scope="session")
def x(pulses):  # noqa: F811
    samples = np.load(pulses / "test.npy").ravel()
    samples.flags.writeable = False
    return samples


@pytest.fixture(scope="session")
def labels(pulses):  # noqa: F811
    return np.genfromtxt(pulses / "test.events.csv", delimiter=",", names=True)["sample"].astype(
        int
    )
