"""Training a model of intervals, and running it on files and pipes."""

import select

import numpy as np
import pytest
from bursts import RATE, create_mask, generate_bursts, parse_intervals, save_bursts

SIGNAL, LABELS = generate_bursts(2)
QUICK = ("--effort", 0.2, "--set", "candidate={}")


def detect_intervals(avrflow, bursts, x, *options):
    np.save(avrflow.directory / "x.npy", x)
    return avrflow.read_rows("detect", bursts / "model.yaml", "x.npy", "--rate", RATE, *options)


def test_model_finds_abutting_intervals_and_their_boundaries(avrflow, bursts):
    score = avrflow.read_json("score", bursts / "model.yaml", bursts / "test.npy", "--rate", RATE)
    assert score["f1"] > 0.97 and score["time_f1"] > 0.97 and score["overlap"] == 0.5
    assert score["start_error"] < 1.5 and score["end_error"] < 3
    rows = detect_intervals(avrflow, bursts, SIGNAL)
    assert list(rows[0]) == ["sample", "time_s", "score", "end", "end_s", "label"]
    assert all(float(row["end_s"]) == int(row["end"]) / RATE for row in rows)
    found = parse_intervals(rows)
    # The classes exclude each other.
    assert all(a[1] <= b[0] for a, b in zip(found, found[1:], strict=False))
    assert sum(a[1:] == (b[0], b[2]) for a, b in zip(found, found[1:], strict=False)) >= 5


def test_level_is_a_threshold_on_the_score(avrflow, bursts):
    noisy = SIGNAL + np.random.default_rng(1).normal(0, 0.8, len(SIGNAL))
    rows = detect_intervals(avrflow, bursts, noisy, "--set", "level=0")
    level = float(np.median([float(row["score"]) for row in rows])) + 1e-6
    kept = detect_intervals(avrflow, bursts, noisy, "--set", f"level={level}")
    assert 0 < len(kept) < len(rows)
    assert kept == [row for row in rows if float(row["score"]) >= level]


def test_open_interval_is_closed_at_a_gap_and_at_the_end(avrflow, bursts):
    first, last = [label for label in LABELS if label[1] - label[0] > 100][:2]
    x = SIGNAL[: last[0] + 61].copy()
    x[first[0] + 60 : first[1] + 20] = np.nan
    found = parse_intervals(detect_intervals(avrflow, bursts, x))
    assert found[-1][1] == len(x)
    assert min(abs(end - first[0] - 60) for _, end, _ in found) <= 2
    assert not np.isnan(x[create_mask(found, len(x))]).any()


def test_pipe_gives_the_same_rows_and_a_start_before_its_end(avrflow, bursts):
    lines = [f"{value:.4f}\n" for value in SIGNAL]
    detect = ("detect", bursts / "model.yaml", "--rate", RATE)
    from_file = avrflow.read_rows(*detect, avrflow.write_file("x.csv", "".join(lines)))
    assert avrflow.read_rows(*detect, "-", stdin="".join(lines)) == from_file
    with_starts = avrflow.read_rows(*detect, "x.csv", "--starts")
    assert [row for row in with_starts if row["end"]] == from_file
    assert [row for row in with_starts if not row["end"]] == [
        row | {"end": "", "end_s": ""} for row in from_file
    ]

    start = next(
        a for (_, end, _), (a, _, _) in zip(LABELS, LABELS[1:], strict=False) if a > end + 50
    )
    delay = avrflow.read_json("explain", bursts / "model.yaml")["delay_samples"]
    tone = 1.5 * np.cos(np.pi / 2 * np.arange(int(delay) + 10))
    text = "".join(
        lines[:start] + [f"{value:.4f}\n" for value in tone + SIGNAL[np.arange(len(tone)) % 50]]
    )
    with avrflow.start_process(*detect, "-", "--starts") as process:
        process.stdin.write(text.encode())
        process.stdin.flush()
        output = b""
        while not any(
            abs(int(row.split(b",")[0]) - start) < 5 for row in output.split(b"\n")[1:-1]
        ):
            assert select.select([process.stdout], [], [], 60)[0]
            output += process.stdout.read1()
        assert output.endswith(b",,,fast\n")
        process.communicate()


def test_classes_that_overlap_in_the_labels_may_overlap_in_the_output(avrflow, tmp_path):
    names = []
    for seed in range(3):
        parts = [generate_bursts(seed + offset, 8000) for offset in (0, 10)]
        x = np.stack([part[0] for part in parts], axis=1)
        labels = [
            (a, b, name) for part, name in zip(parts, "lr", strict=True) for a, b, _ in part[1]
        ]
        names.append(save_bursts(tmp_path, f"r{seed}", x, labels))
    avrflow(
        "train", *names[:2], "--tolerance", 3, "--intervals", "--classes", *QUICK, "-o", "m.yaml"
    )
    assert avrflow.read_json("score", "m.yaml", names[2])["f1"] > 0.9


def test_training_from_a_pipe_reads_runs_of_the_label_column(avrflow, tmp_path):
    mask = np.arange(60000) % 211 < 70
    x = np.random.default_rng(1).normal(0, 0.2, len(mask)) + mask * np.cos(np.arange(len(mask)))
    text = "x,label\n" + "".join(f"{a:.3f},{b:d}\n" for a, b in zip(x, mask.tolist(), strict=True))
    avrflow("train", "-", "--tolerance", 5, "--intervals", "-o", "m.yaml", stdin=text)
    score = avrflow.read_json("score", "m.yaml", "-", stdin=text)
    assert score["labelled_samples"] == mask.sum() and score["f1"] > 0.95


def test_fine_tuning_keeps_intervals(avrflow, bursts):
    recording = (bursts / "test.npy", "--rate", RATE)
    avrflow(
        "train",
        *recording,
        "--tolerance",
        "30ms",
        "--from",
        bursts / "model.yaml",
        "--effort",
        0.05,
        "-o",
        "m.yaml",
    )
    assert avrflow.read_json("score", "m.yaml", *recording)["time_f1"] > 0.95


def test_point_classes_that_exclude_each_other_give_one_event(avrflow, tmp_path):
    random = np.random.default_rng(1)
    for name in "ab":
        x, samples = (
            random.normal(0, 0.05, 8000),
            np.arange(30, 7950, 40) + random.integers(-9, 9, 198),
        )
        x[samples] += 1
        np.save(tmp_path / name, x)
        # The class cannot be told from the signal, so each has a probability near 0.5.
        rows = "".join(f"{sample},{random.choice(['p', 'q'])}\n" for sample in samples)
        avrflow.write_file(f"{name}.events.csv", "sample,label\n" + rows)
    output = avrflow(
        "train", "a.npy", "b.npy", "--tolerance", 3, "--classes", *QUICK, "-o", "m.yaml"
    )
    assert "the classes exclude each other" in output
    detect = ("detect", "m.yaml", "b.npy", "--set", "level=0.1")
    assert np.diff(avrflow.read_event_samples(*detect)).min() > 3
    assert np.diff(avrflow.read_event_samples(*detect, "--set", "events.groups=[]")).min() <= 3


def test_repair_moves_both_boundaries(avrflow, bursts, tmp_path):
    shifts = np.random.default_rng(1).integers(-4, 5, (len(LABELS), 2))
    sloppy = [(a + i, b + j, name) for (a, b, name), (i, j) in zip(LABELS, shifts, strict=True)]
    name = save_bursts(tmp_path, "x", SIGNAL, sloppy)
    repaired = parse_intervals(
        avrflow.read_rows("repair", bursts / "model.yaml", name, "--rate", RATE, "-o", "-")
    )
    errors = np.subtract([row[:2] for row in repaired], [row[:2] for row in LABELS])
    assert np.all(np.abs(errors).mean(axis=0) < 0.7 * np.abs(shifts).mean(axis=0))


def test_shards_of_an_archive_merge_to_the_whole_score(avrflow, bursts, tmp_path):
    (tmp_path / "data").mkdir()
    for seed in range(4):
        save_bursts(tmp_path / "data", f"r{seed}", *generate_bursts(20 + seed, 2000))
    score = ("score", bursts / "model.yaml", "data", "--rate", RATE, "--overlap", 0.9)
    for shard in range(2):
        avrflow(*score, "--shard", f"{shard}/2", "-o", f"{shard}.json")
    whole = avrflow.read_json(*score)
    assert avrflow.read_json("score", "--merge", "0.json", "1.json") == whole
    avrflow("detect", bursts / "model.yaml", "data", "--rate", RATE, "-o", "found/")
    files = ("--found", "found/r0.found.csv", "--labels", "data/r0.events.csv")
    from_files = avrflow.read_json("score", *files, "--intervals", "--classes", "--overlap", 0.9)
    for key in ("hits", "errors", "total_end_distance", "common_samples"):
        assert from_files[key] == whole["recordings"][0][key]


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        (
            ("train", "x.npy", "--tolerance", 3, "--intervals", "-o", "m.yaml"),
            1,
            'class "b" at sample 70 has no end',
        ),
        (("score", "pulse", "x.npy", "--overlap", 0.5), 2, "--overlap applies only to intervals"),
        (("score", "pulse", "x.npy", "--intervals"), 2, "--intervals has no effect"),
        (("detect", "pulse", "x.npy", "--starts"), 2, "--starts applies only to intervals"),
    ],
)
def test_mismatch_of_points_and_intervals_is_an_error(
    avrflow, tmp_path, arguments, status, expected
):
    save_bursts(tmp_path, "x", SIGNAL, [(10, 30, "a"), (70, "", "b")])
    assert expected in avrflow.expect_error(*arguments, status=status)


def test_look_ahead_limits_the_delay(avrflow, bursts):
    recording = (bursts / "test.npy", "--rate", RATE)
    options = ("--tolerance", "30ms", "--intervals", "--look-ahead", "1s", "--effort", 0.1)
    avrflow("train", *recording, *options, "--set", "candidate={}", "-o", "m.yaml")
    assert avrflow.read_json("explain", "m.yaml")["delay_s"] <= 1
    assert avrflow.read_json("score", "m.yaml", *recording)["f1"] > 0.8


def test_tune_lowers_the_risk_of_intervals(avrflow, bursts):
    recording = (bursts / "test.npy", "--rate", RATE)
    avrflow("bundle", bursts / "model.yaml", "--set", "events.penalty=60", "-o", "bad.yaml")
    avrflow("tune", "bad.yaml", *recording, "--vary", "events.penalty=0:60", "-o", "good.yaml")
    bad, good = (
        avrflow.read_json("score", m, *recording)["avr"] for m in ("bad.yaml", "good.yaml")
    )
    assert good < 0.1 < bad
