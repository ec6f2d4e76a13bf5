"""Training, loading and saving models, and detecting events with them."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._conversion import Costs, Duration, File, Option, convert_to_thresholds, serialize_settings
from ._results import Events, Score, unpack_events, unpack_output, unpack_score
from ._signals import (
    LabelSets,
    Signal,
    Signals,
    convert_signal_to_core,
    convert_signals_to_core,
    convert_to_array,
)


class Stream:
    """Detects the same events as `Model.detect`, and returns each as soon as it is final."""

    def __init__(self, core: _core.Stream, classes: list[str]) -> None:
        self._core = core
        self._classes = classes

    def push(self, samples: ArrayLike) -> Events:
        """Returns the events that `samples` make final, indexed from the start of the stream."""
        array = convert_to_array(samples)
        return unpack_events(self._core.push(array, array.dtype.str), self._classes)

    def finish(self) -> Events:
        """Ends the signal, and returns the remaining events."""
        return unpack_events(self._core.finish(), self._classes)


class Model:
    """A detector, from `load` or `train`. It is immutable, so threads can share it."""

    def __init__(self, core: _core.Detector) -> None:
        self._core = core

    @property
    def rate(self) -> float | None:
        """The model's sample rate in Hz. Input at other rates is resampled."""
        return self._core.get_rate()

    @property
    def channels(self) -> int | None:
        """The number of input channels."""
        return self._core.get_channel_count()

    @property
    def classes(self) -> list[str]:
        """The names of the event classes."""
        return self._core.get_classes()

    @property
    def intervals(self) -> bool:
        """Whether the events are intervals, with the fields `end` and `end_s`."""
        return self._core.has_intervals()

    def delay(self, rate: float | None = None) -> float:
        """The maximum delay, in samples at `rate`, before a stream returns an event."""
        return self._core.get_delay(rate)

    def describe(self) -> str:
        """Returns a summary of the hyperparameters and the estimated error rates."""
        return self._core.describe_model()

    def changed(self, settings: Mapping[str, Option] | None = None, **more: Option) -> "Model":
        """Returns a copy with new settings, such as level=0.8 or {"events.spacing": "200ms"}."""
        return Model(self._core.apply_settings(serialize_settings({**(settings or {}), **more})))

    def save(self, path: File) -> None:
        """Writes the file that `load` and the command read."""
        self._core.save_model(path)

    def export(self, path: File) -> dict[str, Any]:
        """Writes the network as ONNX, and returns the excluded preprocessing and decoding steps."""
        return json.loads(self._core.export_onnx(path))

    def detect(
        self, signal: Signal, rate: float | None = None, *, threads: int = 0, **options: Option
    ) -> Events:
        """Returns the events in `signal`. `options` are the command's, such as channels."""
        return self._compute_output("events", signal, rate, threads, options)

    def features(
        self, signal: Signal, rate: float | None = None, **options: Option
    ) -> NDArray[np.float32]:
        """Returns the exported network's input, shaped (1, channels, samples)."""
        return self._compute_output("features", signal, rate, 0, options).T[np.newaxis]

    def scores(
        self, signal: Signal, rate: float | None = None, **options: Option
    ) -> NDArray[np.float32]:
        """Returns the network's output, shaped (1, classes, frames)."""
        return self._compute_output("scores", signal, rate, 0, options).T[np.newaxis]

    def stream(
        self,
        rate: float | None = None,
        *,
        columns: int | None = None,
        channels: int | Sequence[int] | None = None,
        starts: bool = False,
    ) -> Stream:
        """Starts a live stream. `channels` selects the model's inputs from `columns` columns.

        With `starts`, an interval is also returned as soon as it starts, with an `end` of -1.
        """
        channel_selection = (
            [] if channels is None else [str(index) for index in np.atleast_1d(channels)]
        )
        stream = _core.Stream(self._core, rate, columns or 0, channel_selection, starts)
        return Stream(stream, self.classes)

    def score(
        self,
        signals: Signals,
        labels: LabelSets = None,
        *,
        tolerance: Duration | None = None,
        cost: Costs | None = None,
        overlap: float | None = None,
        threshold_curve: bool | Sequence[float] = False,
        threads: int = 0,
        **options: Option,
    ) -> Score:
        """Counts the errors on one signal or a list of them, as `avrflow score --json` does.

        Files and `Recording`s supply their own labels. `tolerance` defaults to the training's.
        `threshold_curve`, which is True or a list of thresholds, adds that key with an array.
        """
        risk = serialize_settings({"tolerance": tolerance, "cost": cost, "overlap": overlap})
        recordings = convert_signals_to_core(signals, labels, options)
        thresholds = convert_to_thresholds(threshold_curve)
        return unpack_score(
            self._core.score_recordings(recordings, risk, thresholds, False, threads)[0]
        )

    def _compute_output(
        self,
        output_name: str,
        signal: Signal,
        rate: float | None,
        threads: int,
        options: Mapping[str, Option],
    ) -> NDArray[Any]:
        recording, size = convert_signal_to_core(signal, {"rate": rate, **options})
        return unpack_output(self._core.detect_events(recording, output_name, size, threads))

    def __reduce__(self) -> tuple[Callable[[str], "Model"], tuple[str]]:
        return _parse, (self._core.serialize_yaml(),)

    def __repr__(self) -> str:
        return f"<avrflow.Model rate={self.rate} channels={self.channels} classes={self.classes}>"


def _parse(text: str) -> Model:
    return Model(_core.parse_model(text))


def load(model: "Model | File", **settings: Option) -> Model:
    """Loads a file, or a shipped model such as "ecg". The settings are as for `Model.changed`."""
    loaded = model if isinstance(model, Model) else Model(_core.load_model(model))
    return loaded.changed(settings) if settings else loaded


def train(
    signals: Signals,
    labels: LabelSets = None,
    *,
    tolerance: Duration,
    rate: float | None = None,
    cost: Costs | None = None,
    classes: bool = False,
    intervals: bool = False,
    only: str | Sequence[str] | None = None,
    groups: Sequence[str | int] | None = None,
    seed: int | None = None,
    effort: float | None = None,
    loss: str | Sequence[str] | None = None,
    look_ahead: Duration | None = None,
    noise: "File | Sequence[File] | None" = None,
    online: bool = False,
    graph: "File | None" = None,
    start_from: "Model | File | None" = None,
    settings: Mapping[str, Option] | None = None,
    threads: int = 0,
    **options: Option,
) -> Model:
    """Trains a detector on one signal and its labels, or on lists of both.

    Labels are sample indices, a mask, events, a dict from class to samples, or a file. With
    `intervals`, they are rows of a start and an end, or a table with sample and end. Files and
    `Recording`s supply their own. `tolerance` is the maximum distance from a label to its event;
    the hyperparameters derive from it. `groups` names each recording's subject, so that none is
    split between training and validation. `start_from` is a model to fine-tune, and `settings` are
    as for --set. The other arguments are the options of `avrflow train`; both give one model.
    """
    base_model = None if start_from is None else load(start_from)
    recording_options = {"rate": rate, "only": only, **options}
    recordings = convert_signals_to_core(signals, labels, recording_options)
    if groups is not None:
        if isinstance(groups, str) or len(groups) != len(recordings):
            raise _core.UsageError(
                f"groups must be a list of one name for each of the {len(recordings)} recordings"
            )
        for recording, group in zip(recordings, groups, strict=True):
            recording.set_group(str(group))
    train_options: dict[str, Option] = {"tolerance": tolerance, "cost": cost, "classes": classes}
    train_options |= {"seed": seed, "effort": effort, "loss": loss, "look_ahead": look_ahead}
    train_options |= {"noise": noise, "online": online, "graph": graph, "intervals": intervals}
    return Model(
        _core.train_model(
            recordings,
            serialize_settings(train_options),
            serialize_settings(settings),
            base_model._core if base_model else None,
            threads,
        )
    )
