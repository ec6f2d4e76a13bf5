"""The signals of MNE and ObsPy, recognised by their attributes so that neither is imported."""

from typing import Any

import numpy as np

from . import _core
from ._labels import Labels

#: The fields of a `Recording`.
Fields = dict[str, Any]


def convert_foreign_signal(signal: Any) -> Fields | None:  # noqa: ANN401
    """Returns None for any other type."""
    # Unlike hasattr, this finds no column of a DataFrame.
    attributes = set(dir(type(signal))) if type(signal) is not np.ndarray else set()
    if {"annotations", "first_time", "get_data"} <= attributes:
        return _convert_raw(signal)
    if {"get_gaps", "merge"} <= attributes:
        return _convert_traces(list(signal))
    return _convert_traces([signal]) if {"get_id", "times"} <= attributes else None


def _convert_raw(raw: Any) -> Fields:  # noqa: ANN401
    """Trigger channels are left out, since they would give the labels away in training."""
    rate, annotations = raw.info["sfreq"], raw.annotations
    picks = [i for i, kind in enumerate(raw.get_channel_types()) if kind != "stim"]
    onsets = annotations.onset - raw.first_time
    names = np.array(list(annotations.description), str)
    events = np.empty(len(names), [("sample", np.int64), ("end", np.int64), ("label", names.dtype)])
    events["sample"] = np.rint(onsets * rate)
    events["end"] = np.rint((onsets + annotations.duration) * rate)
    events["label"] = names
    labels = Labels(events, sorted(set(annotations.description)), rate=rate)
    return {
        "samples": raw.get_data(picks).T,
        "rate": rate,
        "channels": [raw.ch_names[i] for i in picks],
        "labels": labels if len(labels) else None,
    }


def _convert_traces(traces: list[Any]) -> Fields:
    """Aligns and names the channels as the miniSEED reader does."""
    rates = sorted({trace.stats.sampling_rate for trace in traces})
    if len(rates) != 1:
        raise _core.UsageError(f"a Stream must have one sample rate, got {rates}; use its select")
    identifiers = list(dict.fromkeys(trace.id for trace in traces))
    origin = min(trace.stats.starttime for trace in traces)
    starts = [round((trace.stats.starttime - origin) * rates[0]) for trace in traces]
    length = max(start + len(trace) for start, trace in zip(starts, traces, strict=True))
    samples = np.full((len(identifiers), length), np.nan)
    # Last to first, so that the earlier of two overlapping traces counts.
    for start, trace in sorted(zip(starts, traces, strict=True), key=lambda pair: -pair[0]):
        values = np.ma.filled(trace.data.astype(np.float64), np.nan)
        samples[identifiers.index(trace.id), start : start + len(trace)] = values
    stations, channels = zip(*(name.rsplit(".", 1) for name in identifiers), strict=True)
    names = list(channels) if len(set(stations)) == 1 else identifiers
    return {"samples": samples.T, "rate": rates[0], "channels": names}
