"""Test conditions for a beat detector, made from held-out recordings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import butter, sosfiltfilt

from ..recordings import RATE
from .corpus import NOISES, Corpus, Lead, load_leads, load_ludb_lead
from .rhythms import (
    accelerate_lead,
    add_hum,
    extract_beats,
    extract_p_waves,
    generate_coloured_noise,
    place_waves,
)

TOLERANCE = 0.15  # In seconds.

Detector = Callable[[np.ndarray, int], np.ndarray]  # Returns the beats' positions in samples.
Measure = Callable[[Lead, np.ndarray], float]  # Of a lead and the beats detected in it.


@dataclass(frozen=True)
class Condition:
    title: str
    leads: list[Lead]
    measures: dict[str, Measure]
    is_summed: bool = True  # Otherwise the leads' values are averaged.


def count_errors(lead: Lead, detections: np.ndarray, tolerance: float = TOLERANCE) -> float:
    """Misses and false beats. Matching in time order is optimal for equal tolerances."""
    beats, detections = np.round(lead.beats), np.round(detections)
    hit_count = label_index = 0
    error_count = len(beats)
    for detection in detections:
        while label_index < len(beats) and beats[label_index] < detection - tolerance * lead.rate:
            label_index += 1
        if label_index < len(beats) and beats[label_index] <= detection + tolerance * lead.rate:
            hit_count += 1
            label_index += 1
        elif lead.is_labelled(detection):
            error_count += 1
    return error_count - hit_count


def count_beats_after_last(lead: Lead, detections: np.ndarray) -> float:
    return float(np.sum(detections > lead.beats.max(initial=-lead.rate) + TOLERANCE * lead.rate))


def count_split_pauses(lead: Lead, detections: np.ndarray) -> float:
    margin = TOLERANCE * lead.rate
    return sum(
        end - start > 3 * lead.rate
        and bool(np.any((detections > start + margin) & (detections < end - margin)))
        for start, end in zip(lead.beats, lead.beats[1:], strict=False)
    )


def measure_offsets(lead: Lead, detections: np.ndarray) -> np.ndarray:
    """The time from each beat to its nearest detection in ms; NaN if that exceeds 100 ms."""
    distances = (np.r_[detections, np.inf][None] - lead.beats[:, None]) * 1000 / lead.rate
    offsets = distances[range(len(distances)), np.abs(distances).argmin(axis=1)]
    return np.where(np.abs(offsets) <= 100, offsets, np.nan)


def measure_hop_percent(lead: Lead, detections: np.ndarray) -> float:
    offsets = measure_offsets(lead, detections)
    return float(100 * np.mean(np.abs(offsets - np.nanmedian(offsets)) > 14))


def measure_rmssd_error(lead: Lead, detections: np.ndarray) -> float:
    true_changes = np.diff(lead.beats, 2) * 1000 / lead.rate
    changes = true_changes + np.diff(measure_offsets(lead, detections), 2)
    # A large change spans an omitted beat.
    is_found = ~np.isnan(changes) & (np.abs(true_changes) < 150)
    return abs(np.mean(changes[is_found] ** 2) ** 0.5 - np.mean(true_changes[is_found] ** 2) ** 0.5)


def measure_jitter(lead: Lead, detections: np.ndarray) -> float:
    return float(np.nanstd(measure_offsets(lead, detections)))


def add_noise(lead: Lead, noise: np.ndarray) -> Lead:
    """Adds `noise` at 6 dB SNR. Signal power is that of a sine with the median beat's height."""
    return replace(
        lead, signal=lead.signal + noise / noise.std() * lead.measure_height() / 8**0.5 / 2
    )


def stop_heart(lead: Lead, noise: np.ndarray) -> Lead:
    """Follows the first minute with `noise`, at 2% of the beats' height."""
    last_beat = lead.beats[lead.beats < 60 * RATE][-1]
    start = lead.slice_seconds(0, last_beat / RATE + 0.4)
    rest = start.signal[-1] + (noise - noise[0]) / noise.std() * 0.02 * start.measure_height()
    return replace(start, signal=np.r_[start.signal, rest])


def retime_beats(lead: Lead, intervals: np.ndarray, before: float, after: float) -> Lead:
    positions = np.round(np.cumsum(intervals) * RATE)
    beats = extract_beats(lead.slice_seconds(0, 240), before, after)
    return Lead(place_waves(beats, positions, int(positions[-1]) + RATE // 2), positions)


def add_floor(lead: Lead, noise: np.ndarray) -> Lead:
    return replace(lead, signal=lead.signal + 0.02 * noise[: len(lead.signal)] / noise.std())


def block_conduction(lead: Lead, p_waves: list[np.ndarray]) -> Lead:
    """Returns a minute at 35 beats per minute, with independent P waves of 0.2 times the height."""
    blocked = retime_beats(lead, np.full(35, 1.71), 0.1, 0.5)
    length = len(blocked.signal)
    atrial = place_waves(p_waves, np.arange(100, length, 0.73 * RATE), length)
    return replace(blocked, signal=blocked.signal + 0.2 * atrial)


def find_steady_beats(lead: Lead) -> Lead:
    """Moves each beat to where it best matches the mean beat, and omits those of another shape."""
    signal = sosfiltfilt(butter(2, (5, 40), "band", fs=RATE, output="sos"), lead.signal)
    beats = lead.beats[1:-1].astype(int)
    shifts, window = np.arange(-8, 9), np.arange(-25, 26)
    parts = signal[beats[:, None, None] + shifts[:, None] + window]
    template = np.median(parts[:, 8], axis=0)
    similarity = parts @ template / np.linalg.norm(parts, axis=2) / np.linalg.norm(template)
    best = similarity[:, 1:-1].argmax(axis=1) + 1
    left, peak, right = (similarity[range(len(beats)), best + k] for k in (-1, 0, 1))
    positions = beats + shifts[best] + (right - left) / (2 * peak - left - right) / 2
    return replace(lead, beats=positions[peak > 0.95])


def create_biphasic_lead(first: Lead, second: Lead) -> Lead:
    """Returns the combination of two leads whose R and S waves are the closest in height."""
    steady = find_steady_beats(first)
    window = np.round(steady.beats).astype(int)[:, None] + np.arange(-22, 23)
    shapes = np.array([np.median(lead.signal[window], axis=0) for lead in (first, second)])
    shapes -= shapes[:, [0, -1]].mean(axis=1, keepdims=True)
    angles = np.linspace(0, np.pi, 180)
    weights = np.c_[np.cos(angles), np.sin(angles)]
    mixed = weights @ shapes
    imbalance = np.abs(mixed.max(axis=1) + mixed.min(axis=1)) / np.ptp(mixed, axis=1)
    best = weights[np.argmax(np.ptp(mixed, axis=1) * (imbalance <= imbalance.min() + 0.03))]
    return replace(steady, signal=best[0] * first.signal + best[1] * second.signal)


def generate_conditions(corpus: Corpus) -> Iterator[Condition]:
    errors: dict[str, Measure] = {"Errors": count_errors}
    random = np.random.default_rng(1)
    pairs = [load_leads(record, RATE, [(1, 0), (0, 1)]) for record in corpus.mitdb]
    clean = [first for first, _ in pairs]
    strict = {"Errors at 25 ms": lambda lead, detections: count_errors(lead, detections, 0.025)}
    yield Condition("MIT-BIH", clean, errors | strict)
    yield Condition("MIT-BIH, second lead", [second for _, second in pairs], errors)
    cpsc = [lead for record in corpus.cpsc for lead in load_leads(record, 200, [(1, 0), (0, 1)])]
    yield Condition("CPSC 2021, each lead", cpsc, errors)
    yield Condition("LUDB, 10 s at 500 Hz", list(map(load_ludb_lead, corpus.ludb)), errors)
    noises = {}
    for name, title in NOISES.items():
        first, second = corpus.load_noise(name).T
        noise = noises[name] = np.r_[first, second - second[0] + first[-1]]
        noisy = [add_noise(lead.slice_seconds(0, len(noise) / RATE), noise) for lead in clean]
        yield Condition(f"With {title}", noisy, errors)
    hum = [
        add_hum(lead.slice_seconds(0, 120), frequency, 4 * lead.measure_height())
        for lead in clean
        for frequency in (50.1, 59.9)
    ]
    yield Condition("With mains hum", hum, errors)

    false_beats: dict[str, Measure] = {"False beats in 10 minutes": count_beats_after_last}
    length = len(noises["ma"])
    floors = {"white": random.normal(size=length), "muscle": noises["ma"]}
    for name, noise in floors.items():
        stopped = [stop_heart(lead, noise) for lead in clean]
        yield Condition(f"Asystole in {name} noise", stopped, false_beats, False)
    pink = [Lead(generate_coloured_noise(length, 1, random), np.empty(0)) for _ in range(5)]
    yield Condition("Pink noise", pink, false_beats, False)
    intervals = np.where(np.arange(100) % 10 == 9, np.linspace(3.1, 8, 100), 0.9)
    paused = [retime_beats(lead, intervals, 0.3, 0.6) for lead in clean]
    paused = [add_floor(lead, noises["ma"] + noises["bw"]) for lead in paused]
    yield Condition("10 pauses in each record", paused, {"Split pauses": count_split_pauses})
    p_waves = filter(None, map(extract_p_waves, corpus.ludb))
    blocked = [add_floor(block_conduction(lead, next(p_waves)), noises["ma"]) for lead in clean * 3]
    yield Condition("Heart block", blocked, errors)
    fast = [retime_beats(lead, np.full(180, 60 / 280), 0.08, 0.135) for lead in clean]
    yield Condition("280 per minute, spliced", fast, errors)
    fast = [accelerate_lead(lead.slice_seconds(0, 150), 280) for lead in clean]
    yield Condition("280 per minute, accelerated", fast, errors)

    pairs = [[lead.slice_seconds(0, 300) for lead in pair] for pair in pairs]
    pairs = [pair for pair in pairs if len(find_steady_beats(pair[0]).beats) >= 100]
    placement: dict[str, Measure] = {
        "Beats on the other wave, %": measure_hop_percent,
        "RMSSD error, ms": measure_rmssd_error,
    }
    # If the two leads nearly cancel, the combination is mostly noise.
    biphasic = [create_biphasic_lead(*pair) for pair in pairs]
    biphasic = [lead for lead in biphasic if lead.measure_height() > 0.5]
    yield Condition("Biphasic leads", biphasic, placement, False)
    slow = [find_steady_beats(first).resample(100) for first, _ in pairs]
    yield Condition("Resampled to 100 Hz", slow, {"Jitter, ms": measure_jitter}, False)


def evaluate_detector(condition: Condition, detect_beats: Detector) -> list[float]:
    """Returns the value of each of the condition's measures."""
    detections = [detect_beats(lead.signal, lead.rate) for lead in condition.leads]
    combine = np.sum if condition.is_summed else np.mean
    return [
        float(combine(list(map(measure, condition.leads, detections))))
        for measure in condition.measures.values()
    ]
