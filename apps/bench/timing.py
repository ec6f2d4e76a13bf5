"""Benchmark timing: implementations alternate in one run, and are compared by median time."""

import resource
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

HEADER = "| Work | Peer | avrflow | Peer's | Ratio | Target | Met |\n" + "|---" * 7 + "|"

Clock = Callable[[], float]


class Unavailable(Exception):
    """A benchmark's prerequisite is missing on this machine."""


def format_row(*cells: str, is_met: bool | None) -> str:
    return f"| {' | '.join(cells)} | {'' if is_met is None else 'yes' if is_met else '**no**'} |"


@dataclass(frozen=True)
class Row:
    """A table row. It meets its target if `ratio` >= `target`."""

    workload: str
    ours: str = ""
    theirs: str = ""
    ratio: float | None = None
    target: float | None = None
    peer: str = ""

    def __str__(self) -> str:
        ratio = "" if self.ratio is None else f"{self.ratio:.2f}x"
        target = "" if self.target is None else f"{self.target:g}x"
        is_met = None if self.ratio is None or self.target is None else self.ratio >= self.target
        return format_row(
            self.workload, self.peer, self.ours, self.theirs, ratio, target, is_met=is_met
        )


@dataclass(frozen=True)
class Limit:
    """A table row whose target is `upper_bound`. The peer, if any, is only a reference."""

    workload: str
    ours: float
    upper_bound: float
    unit: str
    peer: str = ""
    theirs: float | None = None

    def __str__(self) -> str:
        ours, theirs, upper_bound = (
            "" if x is None else f"{float(f'{x:.3g}'):g} {self.unit}"
            for x in (self.ours, self.theirs, self.upper_bound)
        )
        is_met = self.ours <= self.upper_bound
        return format_row(
            self.workload, self.peer, ours, theirs, "", f"at most {upper_bound}", is_met=is_met
        )


@dataclass(frozen=True)
class Implementation:
    """Only `run` is timed; `convert_result` makes its result comparable with the others."""

    name: str
    run: Callable[[], Any]
    convert_result: Callable[[Any], Any] = lambda result: result


def get_cpu_time() -> float:
    """Returns the CPU seconds of this process and of its reaped children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure_medians(
    implementations: Sequence[Implementation], rounds: int = 9, clock: Clock = get_cpu_time
) -> list[float]:
    """Returns each implementation's median seconds. Runs alternate, so noise affects all alike."""
    seconds: list[list[float]] = [[] for _ in implementations]
    for _ in range(rounds):
        for implementation, durations in zip(implementations, seconds, strict=True):
            start = clock()
            implementation.run()
            durations.append(clock() - start)
    return [statistics.median(durations) for durations in seconds]


def select_fastest(
    implementations: Iterable[Implementation], count: int = 3
) -> list[Implementation]:
    """Returns the `count` fastest configurations, by a short preliminary timing."""
    return sorted(
        implementations,
        key=lambda implementation: min(measure_medians([implementation], 1)[0] for _ in range(2)),
    )[:count]


def is_close(ours: Any, theirs: Any) -> bool:  # noqa: ANN401
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, rtol=1e-3, atol=1e-4)


def compare_throughput(
    workload: str,
    ours: Implementation,
    peers: Sequence[Implementation],
    amount: float,
    unit: str,
    target: float | None,
    *,
    results_match: Callable[[Any, Any], bool] = is_close,
    rounds: int = 9,
    clock: Clock = get_cpu_time,
) -> Row:
    """Compares `ours` with the fastest of `peers`. Each run processes `amount` of `unit`.

    The first run of each is not timed, and its result must match that of `ours`.
    """
    expected = ours.convert_result(ours.run())
    for peer in peers:
        if not results_match(expected, peer.convert_result(peer.run())):
            raise RuntimeError(f"{workload}: {peer.name} and {ours.name} return different results")
    our_time, *peer_times = measure_medians([ours, *peers], rounds, clock)
    peer_time = min(peer_times)
    name = peers[peer_times.index(peer_time)].name
    ours_and_theirs = format_rate(amount / our_time, unit), format_rate(amount / peer_time, unit)
    return Row(workload, *ours_and_theirs, peer_time / our_time, target, name)


def format_rate(per_second: float, unit: str) -> str:
    for prefix, size in (("G ", 1e9), ("M ", 1e6), ("k ", 1e3)):
        if per_second >= size:
            return f"{per_second / size:.1f} {prefix}{unit}/s"
    return f"{per_second:.1f} {unit}/s"
