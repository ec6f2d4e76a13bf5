"""The training examples of the `ecg` model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..recordings import RATE
from .corpus import NOISES, Corpus, Lead, load_leads, load_ludb_lead
from .rhythms import (
    accelerate_lead,
    add_hum,
    add_tall_waves,
    compose_rhythm,
    draw_log_uniform,
    extract_p_waves,
    generate_coloured_noise,
)

LEAD_WEIGHTS = [(1.0, 0.0), (0.0, 1.0), (1.0, 0.7), (1.0, -0.7)]
RHYTHMS_PER_LEAD = 24
MIN_SLOPE_RATIO = 7
NOISE_EXAMPLE_COUNT = 80


def has_clear_beats(lead: Lead) -> bool:
    """Labels on beats that are barely visible would teach the model to guess from the rhythm."""
    slope = np.abs(lead.signal[4:] - lead.signal[:-4])
    beats = lead.beats[2:-2].astype(int)
    beat_slopes = slope[beats[:, None] + np.arange(-25, 25)].max(axis=1)
    return bool(np.quantile(beat_slopes, 0.1) > MIN_SLOPE_RATIO * np.median(slope))


def draw_clip(rhythm: Lead, random: np.random.Generator) -> Lead:
    """At a recording's start, the beats' height is unknown, and the notch filter passes hum."""
    start = random.uniform(0, 30)
    clip = rhythm.slice_seconds(start, start + 3)
    if random.random() < 0.7:
        return clip
    frequency = random.choice([50, 60]) + random.uniform(-0.3, 0.3)
    return add_hum(clip, frequency, draw_log_uniform(random, 0.3, 6), random.uniform(0, 2 * np.pi))


def generate_variants(
    lead: Lead,
    count: int,
    p_waves: list[list[np.ndarray]],
    noises: list[np.ndarray],
    random: np.random.Generator,
) -> Iterator[Lead]:
    """Yields `count` rhythms, each from a random minute of `lead`."""
    for _ in range(count):
        start = random.uniform(0, max(len(lead.signal) / RATE - 60, 0))
        part = lead.slice_seconds(start, start + 60)
        if len(part.beats) < 4:
            continue
        rhythm = compose_rhythm(part, p_waves[random.integers(len(p_waves))], noises, random)
        yield rhythm
        yield draw_clip(rhythm, random)
        if random.random() < 0.2:
            yield accelerate_lead(part, random.uniform(140, 300))
        # The model must miss all beats of a rate that it cannot follow, since then it warns.
        if random.random() < 0.2:
            yield Lead(accelerate_lead(part, random.uniform(500, 900)).signal, np.empty(0))


def generate_examples(corpus: Corpus) -> Iterator[tuple[str, Lead]]:
    """Yields each example with the name of its patient."""
    random = np.random.default_rng(1)
    p_waves = [extract_p_waves(record) for record in corpus.ludb]
    noises = [channel for name in NOISES for channel in corpus.load_noise(name).T]
    for records, rate in ((corpus.mitdb, RATE), (corpus.cpsc, 200)):
        for record in records:
            leads = [lead.resample(RATE) for lead in load_leads(record, rate, LEAD_WEIGHTS)]
            patient = record.stem.rsplit("_", 1)[0]
            yield patient, add_tall_waves(leads[0], random)
            for lead in filter(has_clear_beats, leads):
                yield patient, lead
                count = RHYTHMS_PER_LEAD if rate == RATE else 2
                for variant in generate_variants(lead, count, p_waves, noises, random):
                    yield patient, variant
    for record in corpus.ludb:
        lead = load_ludb_lead(record).resample(RATE)
        for example in (lead, *generate_variants(lead, 6, p_waves, noises, random)):
            yield record.stem, example
    # The augmentation's background noise is rarely as flat as that of an amplifier.
    for number in range(NOISE_EXAMPLE_COUNT):
        noise = generate_coloured_noise(600 * RATE, random.uniform(-0.5, 1.5), random)
        yield f"noise {number}", Lead(noise / noise.std(), np.empty(0))


def save_labels(lead: Lead, path: Path) -> None:
    rows = [f"{round(beat)},,beat" for beat in lead.beats if round(beat) < len(lead.signal)]
    rows += [f"{start},{end},ignored" for start, end in lead.ignored]
    path.write_text("\n".join(["sample,end,label", *rows, ""]))


def save_examples(corpus: Corpus, directory: Path) -> Path:
    """Writes the examples into `directory`, and returns their manifest."""
    rows = ["path,group"]
    for number, (patient, lead) in enumerate(generate_examples(corpus)):
        np.save(directory / f"{number}.npy", lead.signal.astype(np.float32))
        save_labels(lead, directory / f"{number}.events.csv")
        rows.append(f"{number}.npy,{patient}")
    (directory / "manifest.csv").write_text("\n".join([*rows, ""]))
    return directory / "manifest.csv"
