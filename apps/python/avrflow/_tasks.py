"""Scoring, running graphs and writing reports."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from . import _core
from ._conversion import Costs, Duration, File, Option, convert_to_thresholds, serialize_settings
from ._labels import Labels, LabelsLike, convert_labels_to_core
from ._model import Model, load
from ._results import Score, unpack_output, unpack_score
from ._signals import LabelSets, Signal, Signals, convert_signal_to_core, convert_signals_to_core


def score(
    events: LabelsLike,
    labels: LabelsLike,
    *,
    tolerance: Duration | None = None,
    rate: float | None = None,
    cost: Costs | None = None,
    classes: bool = False,
    intervals: bool = False,
    overlap: float | None = None,
    only: str | Sequence[str] | None = None,
    threshold_curve: bool | Sequence[float] = False,
) -> Score:
    """Counts the errors of one recording's events, from any detector, against its labels.

    The result has avr, f1, hits, misses, false_alarms, multiples and more, as `avrflow score
    --json` gives them. An undefined ratio is None. With `classes`, each class is scored alone.
    Points need a `tolerance`. With `intervals`, `overlap` is a hit's minimum IoU.
    """
    if rate is None and isinstance(labels, Labels):
        rate = labels.rate
    reference_labels = convert_labels_to_core(labels, rate, only, intervals=intervals)
    if rate is None:
        rate = reference_labels.get_fields()[3]
    detections = convert_labels_to_core(
        events, rate, only if classes else None, keep_repeats=True, intervals=intervals
    )
    risk = serialize_settings({"tolerance": tolerance, "cost": cost, "overlap": overlap})
    thresholds = convert_to_thresholds(threshold_curve)
    return unpack_score(
        _core.score_events(detections, reference_labels, rate, risk, thresholds, classes, intervals)
    )


def merge_scores(scores: Iterable[Score]) -> Score:
    """Merges the scores of different recordings. The result equals that of one run over all."""
    summaries = [json.dumps({**summary, "threshold_curve": None}) for summary in scores]
    return json.loads(_core.merge_scores(summaries))


def _load_graph(graph: File) -> _core.Graph:
    is_text = isinstance(graph, str) and "\n" in graph
    return _core.parse_graph(str(graph)) if is_text else _core.load_graph(graph)


def bundle(graph: File, settings: Mapping[str, Option] | None = None) -> Model:
    """Returns a graph, given as for `run`, as a model that contains all the graphs that it uses."""
    return Model(_load_graph(graph).bundle(serialize_settings(settings)))


def run(
    graph: File,
    signal: "Signal | None" = None,
    labels: "LabelsLike | None" = None,
    *,
    inputs: "Mapping[str, Signal | LabelsLike] | None" = None,
    settings: Mapping[str, Option] | None = None,
    threads: int = 0,
    **options: Option,
) -> dict[str, NDArray[Any]]:
    """Runs a graph: a file, the name of a shipped graph, or multi-line YAML text.

    It returns each output by its name: a signal as float32 (samples, channels), and events and
    records as structured arrays. `inputs` gives inputs of the graph their own signals or labels,
    by name. `settings` are as for --set.
    """
    recordings = [] if signal is None else convert_signals_to_core([signal], [labels], options)
    if len(recordings) > 1:
        raise _core.UsageError(f"run takes one recording, got {len(recordings)}")
    core_graph, settings_text = _load_graph(graph), serialize_settings(settings)
    signal_names = core_graph.list_signal_inputs(settings_text) if inputs else []

    def convert_source(name: str, source: Any) -> "str | _core.Recording | _core.Labels":  # noqa: ANN401
        if isinstance(source, str | os.PathLike):
            return os.fspath(source)
        if name in signal_names:
            return convert_signal_to_core(source, options, name)[0]
        return convert_labels_to_core(source, None, options.get("only"))

    bindings = [(name, convert_source(name, source)) for name, source in (inputs or {}).items()]
    outputs = core_graph.run(
        settings_text, recordings, bindings, serialize_settings(options), threads
    )
    return {name: unpack_output(output) for name, output in outputs.items()}


def report(
    model: "Model | File",
    signals: Signals,
    labels: LabelSets = None,
    *,
    output: File,
    tolerance: Duration | None = None,
    cost: Costs | None = None,
    overlap: float | None = None,
    threads: int = 0,
    **options: Option,
) -> None:
    """Writes one HTML file that shows the signals, the detections and the worst errors.

    The arguments are as for `Model.score`, but `labels` are optional.
    """
    model = load(model)
    risk = serialize_settings({"tolerance": tolerance, "cost": cost, "overlap": overlap})
    model._core.write_report(
        convert_signals_to_core(signals, labels, options), output, risk, threads
    )
