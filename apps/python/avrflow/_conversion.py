"""Conversion of settings to JSON for the library, and of its messages to Python warnings."""

import json
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from datetime import timedelta
from types import FrameType
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._warning_sink import active_sink

File: TypeAlias = "str | os.PathLike[str]"
Duration: TypeAlias = str | float | timedelta
Costs: TypeAlias = Mapping[str, float | Sequence[float]]
#: The value of a command-line option. The library validates its type.
Option: TypeAlias = Any


def _convert_to_json_value(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, timedelta):
        return f"{value.total_seconds()}s"
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range | set | frozenset):
        return list(value)
    raise TypeError(f"unsupported type for a setting: {type(value).__name__}")


_encode_json = json.JSONEncoder(default=_convert_to_json_value, allow_nan=False).encode


def serialize_settings(settings: Mapping[str, Option] | None) -> str:
    """Omits None values, so their defaults apply. The key "a.b" becomes b nested in a."""
    tree: dict[str, Any] = {}
    for path, value in (settings or {}).items():
        if value is not None:
            *parents, name = path.split(".")
            branch = tree
            for parent in parents:
                branch[parent] = dict(branch.get(parent, {}))
                branch = branch[parent]
            branch[name] = value
    return _encode_json(tree) if tree else "{}"


def convert_to_string_list(values: str | Sequence[str] | None) -> list[str]:
    return [values] if isinstance(values, str) else [str(item) for item in values or ()]


def warn(message: str) -> None:
    """Issues `message` as a warning, attributed to the first stack frame outside this package."""
    if (sink := active_sink.get()) is not None:
        sink.append(message)
        return
    stack_level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        stack_level, frame = stack_level + 1, frame.f_back
    warnings.warn(message, _core.Warning, stacklevel=stack_level)


def convert_to_thresholds(threshold_curve: bool | Sequence[float]) -> list[float] | None:
    """True selects the default thresholds."""
    if isinstance(threshold_curve, bool):
        return [] if threshold_curve else None
    return list(map(float, threshold_curve))
