"""The repair command, which moves labels to the matching detections."""

import csv
import os
import subprocess

import numpy as np
import pytest
import wfdb

PEAKS = "{inputs: {x: {}}, nodes: {peaks: {use: threshold, in: x}}, outputs: [peaks]}"


@pytest.fixture
def repair_command(tmp_path):
    """Spikes at 10, 30, 50 and 70. That at 50 has no label, and the label at 90 no spike."""
    signal = np.zeros(100, np.float32)
    signal[[10, 30, 50, 70]] = 1
    np.save(tmp_path / "x.npy", signal)
    (tmp_path / "x.events.csv").write_text("sample,label\n8,N\n33,V\n70,N\n90,V\n")
    (tmp_path / "peaks.yaml").write_text(PEAKS)
    return ["repair", "peaks.yaml", "x.npy", "--tolerance", 3]


def extract_sample_labels(rows):
    return [(int(row["sample"]), row["label"]) for row in rows]


def test_repair_moves_labels_and_preserves_class(avrflow, repair_command, tmp_path):
    flagged_rows = avrflow.read_rows(*repair_command, "-o", "fixed.csv")
    assert extract_sample_labels(flagged_rows) == [(50, "missing"), (90, "spurious")]
    repaired = csv.DictReader((tmp_path / "fixed.csv").read_text().splitlines())
    assert extract_sample_labels(repaired) == [(10, "N"), (30, "V"), (70, "N"), (90, "V")]


def test_repair_reports_score_of_suppressed_peak(avrflow, repair_command, tmp_path):
    signal = np.load(tmp_path / "x.npy")
    signal[89] = 0.75
    np.save(tmp_path / "x.npy", signal)
    flagged_row = avrflow.read_rows(
        *repair_command, "--set", "peaks.spacing=19", "-o", "fixed.csv"
    )[-1]
    assert (flagged_row["sample"], flagged_row["label"], flagged_row["score"]) == (
        "90",
        "spurious",
        "0.75",
    )


def test_repair_adds_and_drops_labels_on_request(avrflow, repair_command):
    repaired = avrflow.read_rows(*repair_command, "--add-missing", "--drop-spurious", "-o", "-")
    assert extract_sample_labels(repaired) == [(10, "N"), (30, "V"), (50, "0"), (70, "N")]


def test_repair_preserves_ignored_ranges_and_does_not_add_gaps(avrflow, repair_command, tmp_path):
    signal = np.load(tmp_path / "x.npy")
    signal[80:85] = np.nan
    np.save(tmp_path / "x.npy", signal)
    (tmp_path / "x.events.csv").write_text("sample,label\n8,N\n20,[\n75,]\n")
    assert extract_sample_labels(avrflow.read_rows(*repair_command, "-o", "-")) == [
        (10, "N"),
        (20, "["),
        (75, "]"),
    ]


def test_repair_does_not_overwrite_original_labels(avrflow, repair_command, tmp_path):
    before = (tmp_path / "x.events.csv").read_text()
    for outputs in (["-o", "x.events.csv"], ["-o", "fixed.csv", "--doubts", "x.events.csv"]):
        assert "x.events.csv" in avrflow.expect_error(*repair_command, *outputs, status=2)
        assert (tmp_path / "x.events.csv").read_text() == before
        assert not (tmp_path / "fixed.csv").exists()
    assert "same" in avrflow.expect_error(
        *repair_command, "-o", "f.csv", "--doubts", "./f.csv", status=2
    )
    (tmp_path / "x.events.csv").unlink()
    assert "no labels" in avrflow.expect_error(*repair_command, "-o", "fixed.csv")


def test_repair_writes_labels_when_stdout_is_closed(avrflow, repair_command, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [avrflow.program, *map(str, repair_command), "-o", "fixed.csv"]
    subprocess.run(command, cwd=tmp_path, stdout=writer, check=True)
    os.close(writer)
    assert (tmp_path / "fixed.csv").exists()


@pytest.mark.heavy
def test_repair_reduces_median_error_of_jittered_beats_to_one_third(
    avrflow, data_directory, tmp_path
):
    directory = data_directory / "ecg_mitdb"
    index = csv.DictReader((directory / "index.csv").read_text().splitlines())
    names = [row["record"] for row in index if row["split"] == "train"]
    random = np.random.default_rng(1)
    reference_labels, before = {}, []
    for name in names:
        annotations = wfdb.rdann(str(directory / name), "atr")
        beats = annotations.sample[np.isin(annotations.symbol, list("NLRBAaJSVrFejnE/fQ?"))]
        reference_labels[name] = beats[(beats >= 18) & (beats < 650000 - 18)]
        shifts = random.integers(-18, 19, len(reference_labels[name]))  # 50 ms
        before.extend(shifts)
        labels = tmp_path / f"{name}.events.csv"
        np.savetxt(labels, reference_labels[name] + shifts, fmt="%d", header="sample", comments="")
        for extension in (".hea", ".dat"):
            (tmp_path / (name + extension)).symlink_to(directory / (name + extension))
    records = [f"{name}.hea" for name in names]
    options = ("--channels", 0, "--tolerance", "50ms", "--effort", 0.25, "--set", "candidate={}")
    avrflow("train", *records, *options, "-o", "model.yaml")
    after = np.array(avrflow.read_event_samples("repair", "model.yaml", *records, "-o", "-"))
    after -= np.concatenate(list(reference_labels.values()))
    for stage, errors in (("before", np.abs(before)), ("after", np.abs(after))):
        print(
            f"{stage}: {len(errors)} labels, median {np.median(errors)}, mean {errors.mean():.2f}"
        )
    assert np.median(np.abs(after)) <= np.median(np.abs(before)) / 3
    assert np.mean(np.abs(after)) <= np.mean(np.abs(before)) / 5
