"""Compares events' scores with the share of them that are hits."""

from statistics import mean

import numpy as np

MIN_SCORE = 0.02
MIN_BIN_SIZE = 10


def mark_hits(events: dict[str, np.ndarray], labels: np.ndarray, tolerance: int) -> np.ndarray:
    """Matches one to one: in order of falling score, each event takes the nearest free label."""
    free_labels = labels.astype(float)
    is_hit = np.zeros(len(events["sample"]), bool)
    for index in np.argsort(-events["score"]) if len(labels) else ():
        distances = np.abs(free_labels - events["sample"][index])
        if distances.min() <= tolerance:
            free_labels[distances.argmin()] = np.inf
            is_hit[index] = True
    return is_hit


def compute_calibration_gap(pairs: list[tuple[float, bool]]) -> float:
    """The mean, over five bins of score, of the distance from the score to the share of hits."""
    scores, is_hit = np.array(pairs).T
    bins = [np.minimum(scores * 5, 4).astype(int) == index for index in range(5)]
    return mean(abs(np.mean((scores - is_hit)[b])) for b in bins if b.sum() >= MIN_BIN_SIZE)
