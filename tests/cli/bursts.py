"""A synthetic signal with labelled intervals, and helpers for tables of intervals."""

import numpy as np

RATE = 100
PERIODS = {"fast": 4, "slow": 11}


def generate_bursts(seed, length=12000):
    """Return decaying tone bursts in noise, and their (start, end, class). A third of them abut."""
    random = np.random.default_rng(seed)
    x, intervals, start = random.normal(0, 0.1, length), [], 50
    while (end := start + random.integers(30, 120)) < length - 50:
        name = random.choice(list(PERIODS))
        wave = np.cos(2 * np.pi * np.arange(end - start) / PERIODS[name])
        x[start:end] += wave * np.linspace(2, 0.7, end - start)
        intervals.append((int(start), int(end), str(name)))
        start = end + (random.random() < 0.67) * random.integers(15, 150)
    return x, intervals


def format_intervals(intervals):
    return "sample,end,label\n" + "".join(f"{a},{b},{name}\n" for a, b, name in intervals)


def save_bursts(directory, name, x, intervals):
    np.save(directory / f"{name}.npy", x)
    (directory / f"{name}.events.csv").write_text(format_intervals(intervals))
    return f"{name}.npy"


def parse_intervals(rows):
    """A point has the end None."""
    return [
        (int(row["sample"]), int(row["end"]) if row["end"] else None, row.get("label"))
        for row in rows
    ]


def create_mask(intervals, length):
    mask = np.zeros(length, bool)
    for start, end, *_ in intervals:
        mask[start:end] = True
    return mask


def list_runs(mask):
    return [tuple(run) for run in np.flatnonzero(np.diff(mask, prepend=0, append=0)).reshape(-1, 2)]
