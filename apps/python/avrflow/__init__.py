"""Learns to find events in signals from imprecise labels.

>>> model = avrflow.train([x1, x2], [labels1, labels2], rate=360, tolerance="50ms")
>>> events = avrflow.load("ecg").detect(x, rate=360)
>>> avrflow.score(events, labels, rate=360, tolerance="150ms")["f1"]

A signal is an array shaped (samples,) or (samples, channels), a `Recording`, or a file path.
Events are a structured array with the fields sample, time_s and score, and label if there are
several classes. A duration is text such as "50ms", or a number of samples.
"""

from ._core import Error, UsageError, Warning
from ._core import version as __version__
from ._labels import Labels, read_labels
from ._model import Model, Stream, load, train
from ._signals import Recording, read
from ._tasks import bundle, merge_scores, report, run, score

__all__ = [
    "Error",
    "Labels",
    "Model",
    "Recording",
    "Stream",
    "UsageError",
    "Warning",
    "__version__",
    "bundle",
    "load",
    "merge_scores",
    "read",
    "read_labels",
    "report",
    "run",
    "score",
    "train",
]
