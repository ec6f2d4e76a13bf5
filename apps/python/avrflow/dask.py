"""Runs a model over many recordings on a Dask cluster. Install it with avrflow[dask]."""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _core
from ._conversion import Costs, Duration, File, Option, serialize_settings, warn
from ._model import Model, load
from ._results import Events, Score, unpack_output
from ._warning_sink import collect_warnings

if TYPE_CHECKING:
    from distributed import Client

__all__ = ["Results", "map_recordings"]

#: The name, the path, and the options as JSON.
_Entry = tuple[str, "os.PathLike[str]", str]
_WORKER_CHECK_SECONDS = 2


@dataclass
class Results:
    """Detections, score and failures. Both dicts are keyed by recording name, in archive order."""

    events: dict[str, Events] = field(default_factory=dict)
    #: As `avrflow score --json` gives it for the same recordings; None without a tolerance.
    score: Score | None = None
    failures: dict[str, str] = field(default_factory=dict)


#: One recording's results, and the warnings about it.
_Part = tuple[Results, list[str]]


def _process_entry(entry: _Entry, model: Model, risk: str | None, output: str | None) -> _Part:
    """Uses one thread, since Dask runs one task per core."""
    with collect_warnings() as messages:
        try:
            return _detect_entry(entry, model, risk, output), messages
        except _core.Error as error:
            return Results(failures={entry[0]: str(error)}), messages


def _detect_entry(entry: _Entry, model: Model, risk: str | None, output: str | None) -> Results:
    name, path, options = entry
    results = Results()
    if output is not None:
        summary = model._core.write_results(name, path, options, output, risk)
    elif risk is None:
        detections = model._core.detect_events(_core.file_recording(path, options), "events", -1, 1)
        results.events[name], summary = unpack_output(detections), None
    else:
        recording = _core.file_recording(path, options)
        (summary, _), (detections,) = model._core.score_recordings([recording], risk, None, True, 1)
        results.events[name] = unpack_output(detections)
    if summary is not None:
        results.score = json.loads(summary)
        results.score["recordings"][0]["record"] = name
    return results


def _fetch_part(name: str, future: Any) -> _Part:  # noqa: ANN401
    try:
        return future.result()
    except Exception as error:  # A killed worker, or whatever else the task raised.
        return Results(failures={name: f"{name}: {type(error).__name__}: {error}"}), []


def _gather_parts(client: "Client", futures: list[Any], names: dict[str, str]) -> dict[str, _Part]:
    """Empties `futures`, so that a worker can release each result once it is fetched."""
    from distributed import as_completed

    pending = as_completed(futures, with_results=True, raise_errors=False)
    futures.clear()
    parts: dict[str, _Part] = {}
    last_progress = time.monotonic()
    is_reported = False
    while len(parts) < len(names):
        batch = pending.next_batch(block=False)
        for future, part in batch:
            is_done = future.status == "finished"
            parts[future.key] = part if is_done else _fetch_part(names[future.key], future)
        if batch:
            last_progress, is_reported = time.monotonic(), False
            continue
        time.sleep(0.01)
        if not is_reported and time.monotonic() - last_progress > _WORKER_CHECK_SECONDS:
            last_progress, is_reported = time.monotonic(), not client.nthreads()
            if is_reported:
                remaining_count = len(names) - len(parts)
                warn(
                    f"the cluster has 0 workers; {remaining_count} recordings wait until one joins"
                )
    return parts


def map_recordings(
    client: "Client",
    model: "Model | File",
    recordings: "File | Sequence[File]" = (),
    *,
    tolerance: Duration | None = None,
    cost: Costs | None = None,
    overlap: float | None = None,
    output: "File | None" = None,
    manifest: "File | None" = None,
    include: str | Sequence[str] | None = None,
    **options: Option,
) -> Results:
    """Detects events in files and directories, which must have the same paths on the workers.

    With a `tolerance` or an `overlap` it also scores them. A recording that fails is listed
    in the result, with a warning, and the others continue. With `output`, the workers write each
    recording's events to that directory instead of returning them, and a second call skips
    up-to-date results. The other options are the command's, such as rate and channels.
    """
    model = load(model)
    paths = [recordings] if isinstance(recordings, str | os.PathLike) else recordings
    risk = None
    if tolerance is not None or overlap is not None:
        risk = serialize_settings({"tolerance": tolerance, "cost": cost, "overlap": overlap})
        # Validates `risk` once.
        no_labels = _core.create_labels([], [], [], False)
        _core.score_events(no_labels, no_labels, 1, risk, None, False, model.intervals)
    if options.get("labels"):
        options["labels"] = os.path.abspath(options["labels"])
    entries = _core.list_archive(
        [os.path.abspath(path) for path in paths],
        serialize_settings(
            {"manifest": manifest and os.path.abspath(manifest), "include": include}
        ),
        serialize_settings(options),
    )
    # The scheduler can recompute a task's result when its worker dies, but not scattered data.
    model_future = client.submit(load, model, pure=False)
    output_directory = None if output is None else os.path.abspath(output)
    futures = client.map(
        _process_entry, entries, model=model_future, risk=risk, output=output_directory, pure=False
    )
    names = {future.key: entry[0] for future, entry in zip(futures, entries, strict=True)}
    parts = _gather_parts(client, futures, names)

    results = Results()
    for key in names:
        results.events |= parts[key][0].events
        results.failures |= parts[key][0].failures
    for message in dict.fromkeys(message for key in names for message in parts[key][1]):
        warn(message)
    if scores := [json.dumps(part.score) for part, _ in parts.values() if part.score]:
        results.score = json.loads(_core.merge_scores(scores))
    if results.failures:
        first_failure = next(iter(results.failures.values()))
        warn(f"{len(results.failures)} of {len(names)} recordings failed, such as {first_failure}")
    return results
