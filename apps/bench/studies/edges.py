"""Edge effects: a default model's additional errors on recordings split into segments."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..datasets import (
    BIRDSONG,
    ECG,
    ION,
    SEISMIC,
    STEPS,
    Dataset,
    format_header,
    format_row,
    run_avrflow,
    run_score,
)
from ..recordings import load_recording
from ..trained import train_default_model


def measure_added_errors(
    data: Dataset, model: Path, recordings: list[Path], directory: Path
) -> str:
    """Returns a table row with the errors added per 100 cuts, relative to unsplit recordings."""
    directory = Path(tempfile.mkdtemp(dir=directory))
    length = max(400, 100 * data.tolerance)
    options = data.get_reading_options()
    cut_count = 0
    for recording in recordings:
        signal = load_recording(recording)
        events = data.read_label_samples(recording)
        starts = range(0, len(signal), length)
        cut_count += len(starts) - 1
        for start in starts:
            name = directory / f"{recording.stem}_{start}"
            np.save(f"{name}.npy", signal[start : start + length])
            segment_events = events[(events >= start) & (events < start + length)] - start
            np.savetxt(
                f"{name}.events.csv", segment_events, "%d,P", header="sample,label", comments=""
            )
    unsplit_score, split_score = (
        run_score(model, *recordings, *options),
        run_score(model, directory, *options),
    )
    added = [
        100 * (split_score[key] - unsplit_score[key]) / cut_count
        for key in ("false_alarms", "misses")
    ]
    return format_row(data.title, length, cut_count, *(f"{count:.1f}" for count in added))


def run() -> Iterator[str]:
    yield format_header("Set", "Segment length", "Cuts", "Added false alarms", "Added misses")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        model, train_path, test_path = (directory / file for file in ("m.yaml", "a.npy", "b.npy"))
        run_avrflow("generate", "pulses", "--length", 50000, "--jitter", 1, "-o", train_path)
        run_avrflow("generate", "pulses", "--length", 400000, "--seed", 2, "-o", test_path)
        run_avrflow("train", train_path, "--tolerance", 2, "-o", model)
        pulses = Dataset("Generated pulses", "", rate=1, tolerance=2)
        yield measure_added_errors(pulses, model, [test_path], directory)
        for data in (STEPS, SEISMIC, ION, BIRDSONG, ECG):
            model = train_default_model(data, seed=1).path
            yield measure_added_errors(data, model, data.list_records("test"), directory)
