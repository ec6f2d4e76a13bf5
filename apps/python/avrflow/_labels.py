"""Conversion of labels from every supported input type."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._conversion import File, convert_to_string_list, serialize_settings
from ._results import Events, unpack_events


@dataclass(eq=False)
class Labels:
    """Event positions, and the sample ranges to exclude from training and scoring."""

    events: Events
    classes: list[str] = field(default_factory=lambda: ["event"])
    #: Half-open sample ranges, [begin, end).
    ignored: list[tuple[int, int]] = field(default_factory=list)
    rate: float | None = None

    def __len__(self) -> int:
        return len(self.events)

    def __getitem__(self, key: Any) -> Any:  # noqa: ANN401
        return self.events[key]


LabelsLike: TypeAlias = "Labels | ArrayLike | Mapping[str, ArrayLike] | File"
#: A label's sample, its end if it has one, its class name, which may be empty, and its score.
_Row: TypeAlias = tuple[int, int | None, str, float]


def read_labels(
    path: File,
    *,
    rate: float | None = None,
    only: str | Sequence[str] | None = None,
    label_unit: str | None = None,
    label_variable: str | None = None,
    intervals: bool = False,
) -> Labels:
    """Reads labels of any supported format. Times in seconds need the recording's `rate`.

    `only` names the classes to keep: by default all, or WFDB's beats. With `intervals`, WFDB's
    waves and rhythms are read instead. Other formats give their ends without it.
    """
    options = serialize_settings(
        {"only": only, "label_unit": label_unit, "label_variable": label_variable}
    )
    return convert_labels_from_core(_core.read_labels(path, options, rate, False, intervals))


def convert_labels_from_core(labels: _core.Labels) -> Labels:
    data, classes, ignored, rate = labels.get_fields()
    return Labels(unpack_events(data, classes), classes, ignored, rate)


def _convert_to_sample_indices(values: ArrayLike) -> list[int]:
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or (array.size and array.dtype.kind not in "biuf"):
        raise _core.UsageError(
            "labels must be a 1-D numeric array of sample indices per recording, "
            f"got shape {array.shape} and dtype {array.dtype}"
        )
    # More than 8 values that are all 0 or 1 are a mask, not repeated indices.
    if array.dtype.kind == "b" or (array.size > 8 and ((array == 0) | (array == 1)).all()):
        array = np.flatnonzero(array)
    return _convert_to_integers(array)


def _convert_to_integers(array: NDArray[Any]) -> list[int]:
    if array.size and (
        array.dtype.kind not in "iuf" or not (np.isfinite(array) & (array == np.rint(array))).all()
    ):
        raise _core.UsageError(
            "labels must be integer sample indices; for seconds, pass round(times * rate)"
        )
    return list(map(int, array.tolist()))


def _convert_to_rows(values: ArrayLike, name: str) -> list[_Row]:
    """Two columns are the starts and ends of intervals."""
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] != 2:
        return [(sample, None, name, 1.0) for sample in _convert_to_sample_indices(values)]
    starts, ends = map(_convert_to_integers, array.T)
    return [(start, end, name, 1.0) for start, end in zip(starts, ends, strict=True)]


def _extract_rows(labels: Any) -> list[_Row]:  # noqa: ANN401
    fields = getattr(getattr(labels, "dtype", None), "names", None)
    names = list(labels) if isinstance(labels, Mapping) or hasattr(labels, "columns") else fields
    if names is None:
        return _convert_to_rows(labels, "")
    if "sample" not in names and isinstance(labels, Mapping):
        return [row for name in names for row in _convert_to_rows(labels[name], str(name))]
    if "sample" not in names:
        raise _core.UsageError(f'a label table needs the column "sample", got {list(names)}')
    samples = _convert_to_sample_indices(labels["sample"])
    # A point among intervals has no end.
    ends = (
        _convert_to_integers(np.nan_to_num(np.asarray(labels["end"], float), nan=-1))
        if "end" in names
        else [None] * len(samples)
    )
    classes = list(map(str, labels["label"])) if "label" in names else [""] * len(samples)
    scores = (
        np.asarray(labels["score"], float).tolist() if "score" in names else [1.0] * len(samples)
    )
    return list(zip(samples, ends, classes, scores, strict=True))


def convert_labels_to_core(
    labels: LabelsLike,
    rate: float | None,
    only: str | Sequence[str] | None,
    *,
    keep_repeats: bool = False,
    intervals: bool = False,
) -> _core.Labels:
    """With `keep_repeats`, as for detections, duplicate events are counted separately."""
    if isinstance(labels, str | os.PathLike):
        options = serialize_settings({"only": only})
        return _core.read_labels(labels, options, rate, keep_repeats, intervals)
    ignored = labels.ignored if isinstance(labels, Labels) else []
    rows = _extract_rows(labels.events if isinstance(labels, Labels) else labels)
    if isinstance(labels, Labels) and len(labels.classes) == 1 and labels.classes != ["event"]:
        rows = [
            (sample, end, name or labels.classes[0], score) for sample, end, name, score in rows
        ]
    selected_classes = convert_to_string_list(only) if any(name for _, _, name, _ in rows) else []
    return _core.create_labels(rows, ignored, selected_classes, keep_repeats)
