"""The nodes after a detector, and their writers, against its network, with dense events."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from ..native import run_command, run_process
from ..recordings import get_temporary_path
from ..timing import Limit
from ..trained import train_cached_model
from .lengths import measure_peak_megabytes

WINDOW = "before: 5, after: 5"
NODES = {
    "measure_events": f"in: [found, x], {WINDOW}, statistics: [value, min, max, rms]",
    "epochs": f"in: [found, x], {WINDOW}",
    "filter_events": "in: found, field: score, above: 0.6",
    "event_timeout": "in: found, after: 9",
    "count_events": "in: found, every: 100",
    "interval": "in: found",
    "merge": "in: [found, found], within: 3, min_inputs: 2",
}
WRITERS = {
    "measure_events": [["--to", "csv"], ["--json"], ["--to", "csv", "--absolute-time"]],
    "epochs": [["--to", "csv"], ["--to", "npy"]],
}


def generate_recording(length: int) -> Path:
    """About one pulse every 10 samples."""
    path = get_temporary_path(f"dense{length}.npy")
    run_command("generate", "pulses", "--gap", 10, "--length", length, "-o", path, "--force")
    return path


def create_job(model: Path, node: str, recording: Path) -> list[object]:
    graph = get_temporary_path("event_nodes.yaml")
    nodes = f"found: {{use: '{model}', in: x}}, it: {{use: {node}, {NODES[node]}}}"
    graph.write_text(f"{{inputs: {{x: {{}}}}, nodes: {{{nodes}}}, outputs: [it]}}")
    return ["run", graph, recording, "--rate", 100, "--start-time", "2024-03-01T12:00:00Z"]


def measure_share(job: list[object], name: str) -> float:
    """Returns the time of the node `name`, divided by the network's."""
    shares = []
    for _ in range(3):
        text = run_process(*job, "--threads", 1, "--profile", "-o", "/dev/null").stderr.decode()
        times = {node: float(time) for time, node in re.findall(r"([\d.]+) ms  (\S+)", text)}
        shares.append(times[name] / times["found/network"])
    return median(shares)


def run() -> Iterator[Limit]:
    short, long, longest = map(generate_recording, (20_000, 2_000_000, 20_000_000))
    model = train_cached_model(short, "--tolerance", 2, "--effort", 0.1).path
    for node in NODES:
        job = create_job(model, node, long)
        yield Limit(f"`{node}`, against the network", measure_share(job, "it"), 1, "times")
        for options in WRITERS.get(node, []):
            share = measure_share([*job, *options], "output")
            yield Limit(f"Its writer, with `{' '.join(options)}`", share, 1, "times")
        ours, baseline = (
            measure_peak_megabytes(*create_job(model, node, recording), "-o", "/dev/null")
            for recording in (longest, long)
        )
        yield Limit("Its memory", ours, 1.2 * baseline, "MB", "A tenth of the length", baseline)
