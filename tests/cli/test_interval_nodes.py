"""Decoding, scoring and combining intervals, against NumPy and SciPy."""

import itertools

import numpy as np
import pytest
from bursts import create_mask, format_intervals, list_runs
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

LENGTH = 3000


def draw_intervals(random, count, classes="ab"):
    """Return random intervals, which may overlap within a class."""
    starts = np.sort(random.choice(LENGTH - 1, count, replace=False))
    ends = np.minimum(starts + np.ceil(60 ** random.random(count)).astype(int), LENGTH)
    return [(a, b, random.choice(list(classes))) for a, b in zip(starts, ends, strict=True)]


def count_matches(labels, detections, min_overlap):
    a, b = (np.array([row[:2] for row in rows]) for rows in (labels, detections))
    common = np.minimum(a[:, None, 1], b[:, 1]) - np.maximum(a[:, None, 0], b[:, 0])
    union = np.maximum(a[:, None, 1], b[:, 1]) - np.minimum(a[:, None, 0], b[:, 0])
    return int((maximum_bipartite_matching(csr_array(common / union >= min_overlap)) >= 0).sum())


@pytest.mark.parametrize("overlap", [0.05, 0.3, 0.5, 0.8])
def test_matching_is_a_maximum_one_offline_and_online(avrflow, tmp_path, overlap):
    random = np.random.default_rng(int(100 * overlap))
    labels = draw_intervals(random, 400)
    shifted = [
        (a + random.integers(3), b + random.integers(3, 6), name) for a, b, name in labels[:300:2]
    ]
    detections = list({row[0]: row for row in draw_intervals(random, 200) + shifted}.values())
    np.save(tmp_path / "x.npy", np.arange(float(LENGTH)) % 7)
    files = (
        "--found",
        avrflow.write_file("f.csv", format_intervals(detections)),
        "--labels",
        avrflow.write_file("x.events.csv", format_intervals(labels)),
    )
    score = avrflow.read_json(
        "score", *files, "--intervals", "--classes", "--overlap", overlap, "--cost", "miss=3"
    )
    for name, counts in score["classes"].items():
        truth, found = ([row for row in rows if row[2] == name] for rows in (labels, detections))
        hit_count = count_matches(truth, found, overlap)
        assert (counts["hits"], counts["misses"], counts["false_alarms"]) == (
            hit_count,
            len(truth) - hit_count,
            len(found) - hit_count,
        )
        assert counts["avr"] == pytest.approx(
            (3 * counts["misses"] + counts["false_alarms"]) / len(truth)
        )
        masks = [create_mask(rows, LENGTH) for rows in (truth, found)]
        assert counts["time_f1"] == pytest.approx(2 * np.sum(masks[0] & masks[1]) / np.sum(masks))

    mask = create_mask(detections[::4], LENGTH)
    np.save(tmp_path / "x.npy", mask + random.uniform(0, 0.01, LENGTH))
    graph = f"""
        inputs: {{signal: {{}}, truth: {{kind: events}}}}
        nodes:
          found: {{use: find_intervals, in: signal}}
          risk: {{use: avr, in: {{found: found, truth: truth}}, overlap: {overlap}, every: 50}}
        outputs: [risk]
    """
    rows = avrflow.read_rows("run", avrflow.write_file("g.yaml", graph), "x.npy", "--block", 7)
    assert int(rows[-1]["hits"]) == count_matches(labels, list_runs(mask), overlap)
    assert 0 < int(rows[len(rows) // 2]["misses"]) < int(rows[-1]["misses"])


def test_boundary_errors_and_ignored_ranges(avrflow):
    labels = [(10, 30, "a"), (50, 90, "a"), (100, 200, "ignored"), (120, 140, "a")]
    detections = [(12, 29, "a"), (46, 95, "a"), (150, 210, "a"), (190, 260, "a")]
    files = (
        "--found",
        avrflow.write_file("f.csv", format_intervals(detections)),
        "--labels",
        avrflow.write_file("l.csv", format_intervals(labels)),
    )
    score = avrflow.read_json("score", *files, "--intervals")
    assert (score["hits"], score["misses"], score["false_alarms"]) == (2, 0, 1)
    assert (score["start_error"], score["end_error"], score["total_end_lateness"]) == (3, 3, 4)
    assert (score["labelled_samples"], score["detected_samples"], score["common_samples"]) == (
        60,
        126,
        57,
    )


def run_graph(avrflow, x, nodes, *options):
    np.save(avrflow.directory / "x.npy", x)
    graph = f"inputs: {{signal: {{}}, truth: {{kind: events}}}}\nnodes: {{{nodes}}}\noutputs: [it]"
    return avrflow(
        "run", avrflow.write_file("g.yaml", graph), "x.npy", "--block", 16, *options
    ).splitlines()


def read_ranges(lines):
    return [(int(line.split(",")[0]), int(line.split(",")[3])) for line in lines[1:]]


def list_paths(frame_count, class_count, min_length, first=0):
    """Yield every sequence of disjoint (start, end, class) from frame `first` on."""
    yield []
    for start, end in itertools.combinations(range(first, frame_count + 1), 2):
        if end - start >= min_length:
            for index, rest in itertools.product(
                range(class_count), list(list_paths(frame_count, class_count, min_length, end))
            ):
                yield [(start, end, index), *rest]


@pytest.mark.parametrize("seed", range(8))
def test_decoder_finds_the_path_of_highest_score(avrflow, seed):
    frame_count, min_length, gain, penalty = 8, 1 + seed % 3, 0.7, 0.2
    probabilities = np.random.default_rng(seed).uniform(0.1, 0.9, (frame_count, 6))
    inside, starts, ends = np.split(np.log(probabilities / (1 - probabilities)).T, 3)

    def compute_score(path):
        return sum(
            gain * inside[c, a:b].sum()
            + (starts[c, a] - penalty if a > 0 else 0)
            + (ends[c, b] - penalty if b < frame_count else 0)
            for a, b, c in path
        )

    avrflow.write_file("x.events.csv", "sample\n1\n")
    settings = f"boundaries: true, groups: 0, min_length: {min_length}, level: 0"
    settings += f", gain: {gain}, penalty: {penalty}"
    lines = run_graph(
        avrflow, probabilities, f"it: {{use: find_intervals, in: signal, {settings}}}"
    )
    found = [
        (*bounds, int(line[-1])) for bounds, line in zip(read_ranges(lines), lines[1:], strict=True)
    ]
    assert found == max(list_paths(frame_count, 2, min_length), key=compute_score)


@pytest.fixture
def mask_and_labels(avrflow):
    random = np.random.default_rng(1)
    labels = draw_intervals(random, 60, "a")
    avrflow.write_file("x.events.csv", format_intervals(labels))
    return create_mask(draw_intervals(random, 60), LENGTH), labels


def run_on_mask(avrflow, mask, node):
    nodes = f"found: {{use: find_intervals, in: signal, ahead: 8}}, it: {node}"
    return run_graph(avrflow, mask * 0.9, nodes, "--intervals", "--keep-constant")


def test_merge_gives_the_union_with_short_gaps_closed(avrflow, mask_and_labels):
    mask, labels = mask_and_labels
    union = mask | create_mask(labels, LENGTH)
    gaps = [(a, b) for a, b in list_runs(~union) if b - a <= 5 and a > 0 and b < LENGTH]
    assert gaps
    lines = run_on_mask(avrflow, mask, "{use: merge, in: [found, truth], within: 5}")
    assert read_ranges(lines) == list_runs(union | create_mask(gaps, LENGTH))
    lines = run_on_mask(avrflow, mask, "{use: merge, in: [found, truth]}")
    assert sorted(read_ranges(lines)) == sorted(list_runs(mask) + [row[:2] for row in labels])


def test_gate_keeps_whole_intervals_that_start_near_another(avrflow, mask_and_labels):
    mask, labels = mask_and_labels
    is_near = create_mask([(max(a - 3, 0), b + 3) for a, b, _ in labels], LENGTH)
    lines = run_on_mask(avrflow, mask, "{use: gate, in: {events: found, by: truth}, within: 3}")
    assert read_ranges(lines) == [run for run in list_runs(mask) if is_near[run[0]]]


def test_marks_fill_each_interval(avrflow, mask_and_labels):
    mask, labels = mask_and_labels
    lines = run_on_mask(avrflow, mask, "{use: marks, in: truth}")
    assert np.array_equal(np.array(lines[1:], float), create_mask(labels, LENGTH))
