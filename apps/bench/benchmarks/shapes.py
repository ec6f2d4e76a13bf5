"""Networks of random shape, against the faster peer at its best block size."""

from collections.abc import Iterator

from ..models import create_random_model
from ..timing import Row
from .networks import compare_with_peers


def run() -> Iterator[Row]:
    for model in map(create_random_model, range(20)):
        yield compare_with_peers(f"Random shape: {model.name}", model, 1.5)
