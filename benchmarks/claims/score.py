"""What `oc score` says of a speaker against the controls, from synthetic values a recording.

Each study has controls and four more speakers: a healthy one, one who is less clear throughout,
one who loses one sound, and a healthy one in a noisier room.
"""

from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.claims.simulation import FALSE_CLAIM, POWER, REPORTED, Simulation
from benchmarks.claims.synthetic_speakers import (
    NOISY_SNR_DB,
    SIZES,
    design,
    deviates,
    noise_amplitude,
)
from ocmodels.measures.distance import reference_rows
from ocmodels.measures.recogniser import Recognition
from ocmodels.measures.scoring import score_visits

SPEAKERS = HEALTHY, UNCLEAR, LISPING, NOISY = ("healthy", "unclear", "lisping", "noisy")
SYMBOLS = list("ETAOINSHRDLCUMWFGYPB")
FREQUENCIES = np.linspace(2, 0.2, len(SYMBOLS)) / 22
SOUNDS_PER_SENTENCE = 45
LOST_SOUND, LOST_SHARE = SYMBOLS.index("S"), 0.7
IMPAIRMENT_SD = 4
DIMENSIONS = 12


def study(controls, seed, *, shape="normal", stimuli=8, uneven=False):
    random = np.random.default_rng([seed, controls])
    names = [*SPEAKERS, *(f"C{number}" for number in range(controls))]
    visits = dict.fromkeys(names, 1)
    if uneven:
        visits |= {name: random.integers(1, 3) for name in names[len(SPEAKERS) :]}
        visits[HEALTHY] = random.integers(2, 7)
    table, who, when, what = design(random, visits, stimuli, missing=0.2 if uneven else 0)
    table.loc[table["speaker"] == NOISY, "snr"] = random.uniform(*NOISY_SNR_DB)
    noise, draw = noise_amplitude(table), partial(deviates, random, shape)

    spread = np.exp(random.normal(0, 0.35 if uneven else 0, len(names)))[who]
    ability = 0.85 * draw(len(names))[who] + 0.5 * spread * draw((len(names), 6))[who, when]
    visit_sd = round(np.sqrt(0.85**2 + 0.5**2 + 0.7**2 / stimuli), 1)
    ability -= IMPAIRMENT_SD * visit_sd * (table["speaker"] == UNCLEAR).to_numpy() + 30 * noise
    if uneven:
        ability += 0.5 * (when > 0)  # practice
    ability += 0.7 * spread * draw(len(table))
    clarity = expit(2.5 + random.normal(0, 0.3, stimuli)[what] + 0.25 * ability)

    tokens = random.multinomial(SOUNDS_PER_SENTENCE, FREQUENCIES, stimuli)[what]
    accent = 0.6 * draw((len(names), len(SYMBOLS)))[who]
    recognised = expit(3 + 0.4 * ability[:, np.newaxis] + accent)
    recognised[table["speaker"] == LISPING, LOST_SOUND] *= 1 - LOST_SHARE
    counts = random.binomial(tokens, recognised)
    recognitions = [
        Recognition(value, 1e-4, 10, row.sum(), row * value)
        for value, row in zip(clarity, counts, strict=True)
    ]

    # Readings are points around the typical one, the further out the less able the speaker is.
    points = random.standard_normal((len(names), DIMENSIONS))[who]
    points += random.standard_normal(points.shape)
    points *= (np.exp(-0.12 * ability) / np.linalg.norm(points, axis=1))[:, np.newaxis]
    points = np.column_stack([points, 0.6 * (table["sex"] == "M")])
    to_controls = [
        0.15 * np.square(points[others] - point).sum(axis=1)
        for point, others in zip(points, reference_rows(table), strict=True)
    ]

    scores = score_visits(table, recognitions, SYMBOLS, to_controls, SPEAKERS)
    healthy, unclear, lisping, noisy = (
        [visit for visit in scores if visit.speaker == name] for name in SPEAKERS
    )
    return {
        "a healthy speaker has any flag or weak sound": any(map(has_claim, healthy)),
        "the same, in a noisier room": has_claim(noisy[0]),
        "a speaker 4 SD less clear is flagged": is_flagged(unclear[0]),
        "an S that is lost 7 times in 10 is named": "S" in [w.sound for w in lisping[0].weakest],
    }


def is_flagged(visit):
    return any(found and found.flagged for found in (visit.controls, visit.distance_controls))


def has_claim(visit):
    return is_flagged(visit) or bool(visit.weakest)


def simulation(situation, sound_power=POWER, **options):
    claims = {
        "a healthy speaker has any flag or weak sound": FALSE_CLAIM,
        "the same, in a noisier room": FALSE_CLAIM,
        "a speaker 4 SD less clear is flagged": POWER,
        "an S that is lost 7 times in 10 is named": sound_power,
    }
    return Simulation(f"`oc score`: {situation}", partial(study, **options), claims, SIZES)


SIMULATIONS = [
    simulation("8 sentences, normal values"),
    simulation("one sentence, skewed values", REPORTED, shape="skewed", stimuli=1),
    simulation("30 sentences, skewed values", shape="skewed", stimuli=30),
    simulation(
        "heavy tails, unequal spreads, missing stimuli, practice, 2 to 6 visits",
        REPORTED,
        shape="heavy",
        uneven=True,
    ),
]
