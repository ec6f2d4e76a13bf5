"""Trains the `ecg` model. As a program, it uses all splits and writes the given path."""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from ..datasets import run_avrflow
from ..recordings import RATE
from .corpus import NOISES, Corpus
from .examples import save_examples

# The decoder takes single frames, which leaves more of the decision delay to the network.
OPTIONS = ("--graph", "train_ecg", "--tolerance", "50ms", "--set", "candidate={zone: false}")
# `--effort` applies only to the folds, whose results are not used.
SCHEDULE = ("--effort", 0.01, "--set", "learn.steps=360000", "--set", "learn.passes=30")
HEADER = """\
about: Finds heartbeats in one ECG lead, at 20 to 300 per minute. Trained on the MIT-BIH \
Arrhythmia and Noise Stress Test Databases, CPSC 2021 and LUDB.
format: 1
inputs:
  signal:
    kind: signal
    channels: 1
    rate: 120
    min_rate: 50
    max_rate: 144000
    names: [ecg*, ekg*, electrocardio*, I, II, III, aVR, aVL, aVF, V, V1, V2, V3, V4, V5, V6,
            MLI, MLII, MLIII, ML2, MCL1, CM5, Lead I, Lead II, Lead III, Lead 1, Lead 2]
    units: [mV, uV, µV]
"""
# MIT-BIH's labels are at the largest extremum of the band-passed signal, and this `width`
# reproduces them best on the training split.
FOOTER = """
  # Until a clear beat has shown the beats' height, a lower score is mostly a P wave or noise.
  started: {use: filter_events, in: events, field: score, above: 0.7, latch: true}
  placed: {use: snap, in: {events: started, signal: mended}, within: 67ms, width: 17.4ms, \
templates: 8}
  checked:
    use: check_events
    in: placed
    min_per_minute: 20
    max_per_minute: 300
    min_score: 0.8
    advice: it may be noise, asystole or not an ECG. The ecg model covers 20 to 300 beats per
      minute; for other heart rates, label some beats and use avrflow train
outputs: {events: checked, scores: network, features: level}
"""


def train_ecg_model(corpus: Corpus, model: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        options = [*OPTIONS, "--manifest", save_examples(corpus, directory), "--rate", RATE]
        for noise in NOISES:
            np.save(directory / noise, corpus.load_noise(noise))
            options += ["--noise", directory / f"{noise}.npy"]
        run_avrflow("train", *options, *SCHEDULE, "-o", directory / "model.yaml")
        text = (directory / "model.yaml").read_text()
    # The errors are omitted: they describe the synthetic examples, not real ECG.
    text = re.sub(r"  (fit|validation|curve):.*\n(    .*\n)*", "", text)
    # Parsing YAML takes a third of a short job's time.
    text = re.sub(r", (stride: 1|dilation: 1|residual: false|activation: relu)\b", "", text)
    model.write_text(HEADER + text[text.index("params:") : text.index("\noutputs:")] + FOOTER)


if __name__ == "__main__":
    train_ecg_model(Corpus.select_splits("train", "extra", "test"), Path(sys.argv[1]))
