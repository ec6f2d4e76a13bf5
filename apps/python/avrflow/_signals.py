"""Conversion of signals from every supported input type."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _labels
from ._conversion import File, Option, serialize_settings
from ._foreign import convert_foreign_signal
from ._labels import Labels, LabelsLike
from ._results import unpack_output


@dataclass(eq=False)
class Recording:
    """A signal in physical units, shaped (samples, channels). A missing sample is NaN."""

    #: float32, or float64 where a large offset needs it.
    samples: NDArray[np.floating[Any]]
    rate: float | None = None
    channels: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    labels: Labels | None = None
    name: str = "signal"


Signal: TypeAlias = "Recording | ArrayLike | File"
Signals: TypeAlias = "Signal | Sequence[Signal]"
LabelSets: TypeAlias = "LabelsLike | Sequence[LabelsLike | None] | None"


def _adopt_signal(signal: Any) -> Any:  # noqa: ANN401
    fields = convert_foreign_signal(signal)
    return Recording(**fields) if fields else signal


def read(path: "File | Any", **options: Option) -> Recording:  # noqa: ANN401
    """Reads a recording of any format that the command reads, and its labels.

    The options are the command's, such as rate, channels, format, labels and only. An MNE `Raw`, or
    an ObsPy `Stream` or `Trace`, is converted instead; every function takes those as signals.
    """
    if fields := convert_foreign_signal(path):
        if options:
            raise _core.UsageError(f"{', '.join(options)} would have no effect without a file")
        return Recording(**fields)
    file = _core.file_recording(path, serialize_settings(options))
    graph = _core.load_graph("convert")
    output = graph.run("{}", [file], [], "{}", 0)["stream"]
    _, channels, rate, _, _ = output
    labels = None
    if file.has_labels():
        if file_labels := _core.read_label_file(file):
            labels = _labels.convert_labels_from_core(file_labels)
        else:
            settings = serialize_settings({"kind": "events"})
            label_events = graph.run(settings, [file], [], "{}", 0)["stream"]
            labels = Labels(unpack_output(label_events), rate=rate)
    name = os.path.splitext(os.path.basename(path))[0]
    return Recording(unpack_output(output), rate, channels, file.get_units(), labels, name)


def convert_to_array(samples: ArrayLike) -> NDArray[Any]:
    """Returns `samples` as an array, without a copy if the library supports its dtype."""
    if isinstance(samples, np.ma.MaskedArray):
        samples = np.ma.filled(samples.astype(np.result_type(samples.dtype, np.float32)), np.nan)
    array = np.asarray(samples)
    kind = array.dtype.kind
    if kind not in "biufO":
        raise TypeError(f"a signal must contain real numbers, got dtype {array.dtype}")
    if kind == "O" or array.itemsize > 8:
        array = array.astype(np.float64)
    if array.ndim > 2:
        raise _core.UsageError(
            f"a signal must have shape (samples,) or (samples, channels), got {array.shape}"
        )
    return array if array.ndim else array.reshape(1)


def convert_signal_to_core(
    signal: Signal, options: Mapping[str, Option], name: str = "signal"
) -> tuple[_core.Recording, int]:
    """Returns the recording and its element count, which is -1 for a file."""
    if isinstance(signal, str | os.PathLike):
        return _core.file_recording(signal, serialize_settings(options)), -1
    signal = _adopt_signal(signal)
    names = [str(column) for column in getattr(signal, "columns", ())]
    rate = None
    if isinstance(signal, Recording):
        names, name, rate, signal = signal.channels, signal.name, signal.rate, signal.samples
    array = convert_to_array(signal)
    recording = _core.create_array_recording(
        array, array.dtype.str, name, names, rate, serialize_settings(options)
    )
    return recording, array.size


def _is_signal_list(signals: Signals) -> bool:
    if not isinstance(signals, list | tuple):
        return False
    return not signals or isinstance(signals[0], str) or not np.isscalar(signals[0])


def convert_signals_to_core(
    signals: Signals, labels: LabelSets, options: Mapping[str, Option]
) -> list[_core.Recording]:
    """Returns recordings with `labels`, or else their own. A directory expands to its files."""
    is_list = _is_signal_list(signals)
    signal_list: Any = signals if is_list else [signals]
    signal_list = list(map(_adopt_signal, signal_list))
    label_sets: Any = (
        [None] * len(signal_list) if labels is None else labels if is_list else [labels]
    )
    is_single_set = isinstance(label_sets, str | Mapping | os.PathLike | Labels)
    if is_single_set or len(label_sets) != len(signal_list):
        raise _core.UsageError(
            f"labels must be a list of one label set for each of the {len(signal_list)} recordings"
        )
    recordings = []
    for i, (signal, label_set) in enumerate(zip(signal_list, label_sets, strict=True)):
        if isinstance(signal, str | os.PathLike) and os.path.isdir(signal) and label_set is None:
            entries = _core.list_archive([os.fspath(signal)], "{}", serialize_settings(options))
            recordings += [
                _core.file_recording(path, recording_options)
                for _, path, recording_options in entries
            ]
            continue
        is_label_file = isinstance(label_set, str | os.PathLike)
        recording_options = {**options, "labels": label_set} if is_label_file else options
        recording, _ = convert_signal_to_core(
            signal, recording_options, f"signal {i}" if is_list else "signal"
        )
        if label_set is None and isinstance(signal, Recording):
            label_set = signal.labels
        if label_set is not None and not is_label_file:
            recording.set_labels(
                _labels.convert_labels_to_core(label_set, None, options.get("only"))
            )
        recordings.append(recording)
    return recordings
