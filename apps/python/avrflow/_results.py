"""Conversion of the library's byte buffers to NumPy arrays."""

import json
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Events: TypeAlias = NDArray[np.void]
Score: TypeAlias = dict[str, Any]

#: The rows, and whether they have ends.
PackedEvents: TypeAlias = tuple[bytearray, bool]

#: The summary as JSON, and the records of the threshold curve or None.
PackedScore: TypeAlias = tuple[str, Any]

_POINT_FIELDS = [("sample", np.int64), ("time_s", np.float64), ("score", np.float32)]
_INTERVAL_FIELDS = [*_POINT_FIELDS, ("end", np.int64), ("end_s", np.float64)]
_DTYPES = {False: np.dtype(_POINT_FIELDS), True: np.dtype(_INTERVAL_FIELDS)}


def unpack_events(packed: PackedEvents, classes: Sequence[str]) -> Events:
    data, has_ends = packed
    if len(classes) < 2:
        return np.frombuffer(data, _DTYPES[has_ends])
    fields = _INTERVAL_FIELDS if has_ends else _POINT_FIELDS
    return _name_classes(np.frombuffer(data, [*fields, ("label", np.int32)]), classes)


def _name_classes(rows: Events, classes: Sequence[str]) -> Events:
    """Replaces the class indices in the field `label` by their names."""
    names = np.array(classes)
    named_rows = rows.astype(
        [(key, names.dtype if key == "label" else dtype) for key, dtype, *_ in rows.dtype.descr]
    )
    named_rows["label"] = names[rows["label"].astype(int)]
    return named_rows


def unpack_output(output: tuple[str, list[str], float | None, Any, list[float]]) -> NDArray[Any]:
    """Events and records are structured arrays, and a signal is shaped (samples, channels)."""
    kind, names, _, data, offsets = output
    if kind == "events":
        return unpack_events(data, names)
    if kind == "records":
        rows = np.frombuffer(data[0], [(name, np.float64) for name in names])
        return _name_classes(rows, data[1]) if "label" in names else rows
    samples = np.frombuffer(data, np.float32).reshape(len(names), -1).T
    return samples + np.array(offsets) if offsets else samples


def unpack_score(packed: PackedScore) -> Score:
    summary, curve = packed
    return json.loads(summary) | ({"threshold_curve": unpack_output(curve)} if curve else {})
