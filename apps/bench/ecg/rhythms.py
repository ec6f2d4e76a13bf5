"""Rhythms that the recordings lack, composed from their beats or from Gaussian waves."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from scipy.signal.windows import tukey

from ..recordings import RATE
from .corpus import LUDB_RATE, Lead, read_ludb_waves

# A wave is sampled at these times in seconds, around its label.
WAVE_TIMES = np.arange(-RATE // 2, RATE) / RATE


def draw_log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** random.random()


def create_gaussian(centre: float, width: float) -> np.ndarray:
    return np.exp(-(((WAVE_TIMES - centre) / width) ** 2) / 2)


def extract_wave(lead: Lead, position: float, before: float, after: float) -> np.ndarray:
    """Returns the signal from `before` to `after` seconds around `position`, with ends of 0."""
    inside = (-before <= WAVE_TIMES) & (after >= WAVE_TIMES)
    first = max(int(position - before * lead.rate), 0)
    samples = lead.signal[first : int(position + after * lead.rate) + 2]
    part = np.interp(
        position - first + WAVE_TIMES[inside] * lead.rate, range(len(samples)), samples
    )
    wave = np.zeros(len(WAVE_TIMES))
    wave[inside] = part - np.linspace(part[:4].mean(), part[-4:].mean(), len(part))
    wave[inside] *= tukey(len(part), 8 / len(part))
    return wave


def extract_beats(lead: Lead, before: float, after: float) -> list[np.ndarray]:
    """Returns each inner beat, without its neighbours, scaled to a median height of 1."""
    intervals = np.diff(lead.beats) / lead.rate
    height = lead.measure_height()
    return [
        extract_wave(lead, beat, min(before, 0.4 * previous), min(after, 0.65 * following)) / height
        for beat, previous, following in zip(lead.beats[1:], intervals, intervals[1:], strict=False)
    ]


def extract_p_waves(record: Path) -> list[np.ndarray]:
    """Returns the labelled P waves of an LUDB record, each with a height of 1."""
    lead = Lead(np.load(record)[:, 0], np.empty(0), LUDB_RATE)
    waves = [
        extract_wave(lead, (start + end) / 2, *[(end - start) / 2 / LUDB_RATE + 0.01] * 2)
        for start, end in read_ludb_waves(record, "P")
    ]
    return [wave / np.ptp(wave) for wave in waves]


def draw_p_wave(random: np.random.Generator) -> np.ndarray:
    return create_gaussian(0, random.uniform(0.015, 0.032))


def draw_t_wave(random: np.random.Generator, interval: float) -> np.ndarray:
    """`interval` is the time between beats, in seconds."""
    scale = min(interval, 1.2) ** 0.5
    return create_gaussian(
        scale * random.uniform(0.24, 0.36), scale**0.5 * random.uniform(0.035, 0.07)
    )


def draw_beat(random: np.random.Generator, interval: float, has_p_wave: bool) -> np.ndarray:
    width = 0.007 * 3.5 ** (random.random() ** 2 * min(2 * interval, 1))
    qrs = create_gaussian(0, width)
    for side, max_amplitude in ((-1, 0.4), (1, 1.3)):
        centre = side * width * random.uniform(1.8, 3.2)
        qrs -= max_amplitude * random.random() ** 2 * create_gaussian(centre, width)
    p_wave = np.roll(draw_p_wave(random), -round(random.uniform(0.12, 0.22) * RATE))
    t_amplitude = random.choice([-1, 1]) * random.uniform(0.05, 0.5)
    p_amplitude = has_p_wave * random.uniform(0, 0.25)
    return qrs / np.ptp(qrs) + t_amplitude * draw_t_wave(random, interval) + p_amplitude * p_wave


def draw_ventricular_beat(random: np.random.Generator) -> np.ndarray:
    """A wide, asymmetric and often notched QRS complex, and a T wave of the opposite sign."""
    rise, fall = random.uniform(0.012, 0.045, 2)
    qrs = np.where(WAVE_TIMES < 0, create_gaussian(0, rise), create_gaussian(0, fall))
    for _ in range(2):
        centre, width = random.uniform(-0.07, 0.07), random.uniform(0.007, 0.02)
        qrs += random.uniform(-0.45, 0.3) * create_gaussian(centre, width)
    t_wave = create_gaussian(random.uniform(0.2, 0.32), random.uniform(0.05, 0.085))
    wave = qrs / np.ptp(qrs) - random.uniform(0.15, 0.6) * t_wave
    return random.choice([-1, 1]) * draw_log_uniform(random, 0.4, 2.5) * wave


def place_waves(waves: list[np.ndarray], positions: np.ndarray, length: int) -> np.ndarray:
    """Sums `waves`, in order and repeated as needed, at the samples `positions`."""
    signal = np.zeros(length + len(WAVE_TIMES))
    for index, position in enumerate(positions.astype(int)):
        signal[position : position + len(WAVE_TIMES)] += waves[index % len(waves)]
    return signal[RATE // 2 :][:length]


def convert_to_positions(intervals: np.ndarray, length: int) -> np.ndarray:
    positions = np.round(np.cumsum(intervals) * RATE)
    return positions[positions < length]


def add_tall_waves(lead: Lead, random: np.random.Generator) -> Lead:
    """Adds T and P waves, drawn anew for every 20 beats. MIT-BIH has few tall ones."""
    signal = lead.signal.copy()
    for beats in np.array_split(lead.beats.astype(int), len(lead.beats) // 20):
        interval = float(np.median(np.diff(beats))) / RATE
        delay = round(random.uniform(0.15, 0.26) * interval**0.5 * RATE)
        wave = random.uniform(-1.3, 1.3) * draw_t_wave(random, interval)
        wave += random.uniform(-0.6, 0.6) * np.roll(draw_p_wave(random), -delay)
        first = max(beats[0] - RATE, 0)
        part = signal[first : beats[-1] + RATE]
        height = Lead(lead.signal, beats).measure_height()
        part += place_waves([height * wave], beats - first, len(part))
    return Lead(signal, lead.beats, RATE, lead.ignored)


def add_hum(lead: Lead, frequency: float, amplitude: float, phase: float = 0) -> Lead:
    angles = 2 * np.pi * frequency / lead.rate * np.arange(len(lead.signal)) + phase
    return replace(lead, signal=lead.signal + amplitude * np.sin(angles))


def generate_coloured_noise(length: int, slope: float, random: np.random.Generator) -> np.ndarray:
    """Returns noise whose power is proportional to the frequency to the power of -`slope`."""
    spectrum = np.fft.rfft(random.normal(size=length))
    return np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** (slope / 2), length)


def draw_floor(noises: list[np.ndarray], length: int, random: np.random.Generator) -> np.ndarray:
    """Returns the noise between beats of height 1, in one case of five with spikes and steps."""
    floor = lfilter([1], [1, -random.uniform(0, 0.95)], random.normal(size=length))
    floor *= draw_log_uniform(random, 0.0003, 0.05) / floor.std()
    if random.random() < 0.6:
        noise = noises[random.integers(len(noises))]
        start = random.integers(len(noise) - length)
        floor += noise[start : start + length] / noise.std() * draw_log_uniform(random, 0.002, 0.15)
    for position in random.integers(length, size=3 * (random.random() < 0.2)):
        floor[position] += random.choice([-1, 1]) * draw_log_uniform(random, 10, 1000)
        floor[random.integers(length) :] += random.normal() * draw_log_uniform(random, 0.3, 10)
    return floor


def compose_rhythm(
    lead: Lead, p_waves: list[np.ndarray], noises: list[np.ndarray], random: np.random.Generator
) -> Lead:
    """Returns 40 s with a random heart rate, and possibly pauses and unconducted P waves."""
    length = 40 * RATE
    is_slow = random.random() < 0.7
    has_block = is_slow and random.random() < 0.7
    interval = 60 / draw_log_uniform(random, *((20, 100) if is_slow else (100, 300)))
    if random.random() < 0.3:
        beats = [draw_beat(random, interval, not has_block)]
    else:
        before = random.uniform(0.08, 0.12 if has_block else max(min(0.3, interval / 2), 0.1))
        after = random.uniform(0.4, 0.6) if is_slow else interval * random.uniform(0.5, 1)
        beats = extract_beats(lead, before, after)
    intervals = interval * np.exp(0.25 * random.random() ** 2 * random.uniform(-1, 1, 300))
    if interval > 0.4 and random.random() < 0.5:
        is_ectopic = random.random(300) < random.uniform(0.05, 0.5)
        ectopic = draw_ventricular_beat(random)
        beats = [ectopic if flag else beats[i % len(beats)] for i, flag in enumerate(is_ectopic)]
        intervals[is_ectopic] = np.maximum(intervals[is_ectopic] * random.uniform(0.5, 1), 0.35)
    if is_slow and random.random() < 0.6:
        intervals += (random.random(300) < 0.12) * 20 ** random.random(300)
    positions = convert_to_positions(intervals, length)
    signal = place_waves(beats, positions, length) + draw_floor(noises, length, random)
    if has_block:
        atrial_interval = 60 / (50 * 6.5 ** (random.random() ** 2))
        atrial_positions = convert_to_positions(
            atrial_interval * random.uniform(0.97, 1.03, 300), length
        )
        waves = p_waves if p_waves and random.random() < 0.7 else [draw_p_wave(random)]
        amplitude = random.choice([-1, 1, 1]) * random.uniform(0.08, 0.45)
        signal += amplitude * place_waves(waves, atrial_positions, length)
    return Lead(signal, positions)


def accelerate_lead(lead: Lead, per_minute: float) -> Lead:
    """Compresses `lead` in time, to a median heart rate of about `per_minute`."""
    speed = per_minute / 60 * np.median(np.diff(lead.beats)) / lead.rate
    resampled = lead.resample(round(RATE / speed))
    return Lead(resampled.signal, resampled.beats, RATE, resampled.ignored)
