"""Intervals in the package, against the command."""

import numpy as np
import pandas as pd
import pytest
from bursts import RATE, generate_bursts, parse_intervals

import avrflow

SIGNAL, LABELS = generate_bursts(2)


def list_intervals(events):
    return list(zip(*(events[key].tolist() for key in ("sample", "end", "label")), strict=True))


def test_detect_and_stream_match_the_command(command, bursts):
    model = avrflow.load(bursts / "model.yaml")
    expected = parse_intervals(
        command.read_rows("detect", bursts / "model.yaml", bursts / "test.npy", "--rate", RATE)
    )
    events = model.detect(SIGNAL, RATE)
    assert model.intervals and list_intervals(events) == expected
    assert np.array_equal(events["end_s"], events["end"] / RATE)
    stream = model.stream(RATE, starts=True)
    rows = np.concatenate([*map(stream.push, np.array_split(SIGNAL, 500)), stream.finish()])
    assert list_intervals(rows[rows["end"] >= 0]) == expected
    assert np.array_equal(rows[rows["end"] < 0]["sample"], events["sample"])


def test_each_form_of_interval_labels_gives_the_same_score(command, bursts):
    model = avrflow.load(bursts / "model.yaml")
    expected = command.read_json(
        "score", bursts / "model.yaml", bursts / "test.npy", "--rate", RATE, "--overlap", 0.95
    )
    table = pd.DataFrame(LABELS, columns=["sample", "end", "label"])
    by_class = {name: rows[["sample", "end"]].to_numpy() for name, rows in table.groupby("label")}
    path = bursts / "test.events.csv"
    for labels in (table, by_class, path, avrflow.read_labels(path)):
        scores = [
            model.score(SIGNAL, labels, rate=RATE, overlap=0.95),
            avrflow.score(
                model.detect(SIGNAL, RATE), labels, intervals=True, classes=True, overlap=0.95
            ),
        ]
        for key in ("hits", "misses", "total_end_distance", "time_f1"):
            assert [score[key] for score in scores] == [expected[key]] * 2


def test_train_takes_starts_and_ends():
    ranges = np.array([row[:2] for row in LABELS])
    options = {"tolerance": 3, "intervals": True, "effort": 0.1, "settings": {"candidate": {}}}
    with pytest.warns(avrflow.Warning, match="estimate is weak"):
        model = avrflow.train(SIGNAL, ranges, **options)
    assert model.score(SIGNAL, ranges)["f1"] > 0.9
    with pytest.raises(avrflow.Error, match="has no end"):
        avrflow.train(SIGNAL, ranges[:, 0], **options)
