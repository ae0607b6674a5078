"""One visit against the control speakers, by Crawford and Howell's t-test for a single case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from ocdata import Array
from ocmodels.measures.conditions import visit_conditions
from ocmodels.measures.student_t import (
    INVERSES,
    MIN_SAMPLE,
    TRANSFORMS,
    Scale,
    Variability,
    predictive_df,
)

MAX_WEAK_SOUNDS = 5
MIN_EXPECTED_COUNT = 0.75  # a sound that most controls have once
# A few controls often agree exactly on a sound's count, yet healthy speakers miss a sound now and
# then, and have accents. Those two variances rest on no estimate, so the test's df is fixed.
MIN_DISPERSION = 0.15  # the variance of a count, as a share of it
ACCENT_SD = 0.1  # as a share of the count
SOUND_DF = 15
MISSING = -1

Item = tuple[str, int]  # a stimulus, and which of a visit's takes of it


@dataclass(frozen=True)
class Comparison:
    """A visit's value against the controls'. docs/severity.md describes the fields."""

    speakers: int
    same_stimuli: bool
    mean: float
    difference: float
    low: float = np.nan
    high: float = np.nan
    z: float = np.nan
    flagged: bool = False


@dataclass(frozen=True)
class WeakSound:
    """A symbol that was recognised less in a visit than in the controls' same readings."""

    sound: str
    strength: float  # 1 is as much of it as expected
    expected: float  # occurrences
    against: Literal["controls"] = "controls"


@dataclass(frozen=True)
class Reference:
    """The recordings of some controls, lined up with those of one visit."""

    own_rows: list[int]
    rows: Array  # (control, item), with MISSING where a control lacks the item
    same_sex: Array  # for each control
    same_stimuli: bool
    is_exchangeable: bool  # a healthy speaker's visit would be one more of theirs

    def means(self, values: Array) -> tuple[Array, Array, int] | None:
        """From (recording, measure): the visit's means, each control's, and the items in them."""
        own, table = values[self.own_rows], values[self.rows]
        table[self.rows == MISSING] = np.nan
        readers = np.isfinite(table[..., 0] + own[:, 0]).sum(axis=0)
        if not readers.any():
            return None
        used = readers >= max(min(2, readers.max()), readers.max() / 2)
        table, readers = table[:, used], readers[used, np.newaxis]
        table = table[np.isfinite(table[..., 0]).any(axis=1)]
        item_means = np.nanmean(table, axis=0)
        # The fewer controls read an item, the closer they lie to their own mean on it.
        correction = np.sqrt(readers / np.maximum(readers - 1, 1) * (1 - 1 / len(table)))
        deviations = np.nanmean((table - item_means) * correction, axis=1)
        deviations -= deviations.mean(axis=0)
        return own[used].mean(axis=0), item_means.mean(axis=0) + deviations, int(used.sum())


class Controls:
    """Each control's fullest visit. A mean over visits would vary less than one visit does."""

    def __init__(self, recordings: pd.DataFrame) -> None:
        self._sexes = dict(zip(recordings["speaker"], recordings["sex"].fillna(""), strict=True))
        self.rows: dict[tuple[str, str], dict[Item, int]] = defaultdict(dict)
        self._visits: dict[str, str] = {}
        takes: Counter[tuple[str, str, str]] = Counter()
        stimuli = recordings["stimulus"].fillna("")
        keys = list(zip(recordings["speaker"], recordings["visit"], stimuli, strict=True))
        for row, key in enumerate(keys):
            self.rows[key[:2]][key[2], takes[key]] = row
            takes[key] += 1
        rows = {visit: list(items.values()) for visit, items in self.rows.items()}
        self._conditions = visit_conditions(recordings, rows)
        is_control = recordings["control"].fillna(False).to_numpy(bool)
        sizes = Counter(keys[row][:2] for row in np.flatnonzero(is_control))
        for (speaker, visit), _ in sizes.most_common():
            self._visits.setdefault(speaker, visit)

    def recorded_alike(self, speaker: str, visit: str) -> tuple[list[tuple[str, str]], str | None]:
        """The other controls' visits, and the reason if too few were recorded as this one was."""
        others = [key for key in self._visits.items() if key[0] != speaker]
        conditions = self._conditions[speaker, visit]
        reasons = [conditions.difference(self._conditions[key]) for key in others]
        reason = None
        # If a third of them were recorded alike, the SD of all covers the difference.
        if reasons.count(None) < len(others) / 3:
            others = [key for key, found in zip(others, reasons, strict=True) if found is None]
            if len(others) < MIN_SAMPLE:
                others, reason = [], next(filter(None, reasons))
        return others, reason

    def reference(self, speaker: str, visit: str) -> tuple[Reference, str | None]:
        """Those controls' recordings, lined up with the visit's."""
        others, reason = self.recorded_alike(speaker, visit)
        own, theirs = self.rows[speaker, visit], [self.rows[key] for key in others]
        shared = [item for item in own if item[0] and any(item in items for items in theirs)]
        if shared:
            own_rows, is_exchangeable = [own[item] for item in shared], True
            rows = [[items.get(item, MISSING) for item in shared] for items in theirs]
        else:  # as many of their recordings, which is fair if they each said something else too
            own_rows, padding = list(own.values()), [MISSING] * len(own)
            rows = [[*items.values(), *padding][: len(own)] for items in theirs]
            named = [item for items in theirs for item in items if item[0]]
            is_exchangeable = len(set(named)) == len(named)
        table = np.array(rows, int).reshape(len(others), len(own_rows))
        same_sex = np.array([self._sexes[name] == self._sexes[speaker] for name, _ in others], bool)
        return Reference(own_rows, table, same_sex, bool(shared), is_exchangeable), reason


def compare_clarity(reference: Reference, clarity: Array, alpha: float) -> Comparison | None:
    """Flag a visit that is less clear than the controls."""
    return _compare(reference, clarity, alpha, is_distance=False)


def compare_distance(reference: Reference, distances: Array, alpha: float) -> Comparison | None:
    """Flag a visit that lies further from the controls than they do from each other."""
    same_sex = reference.same_sex
    if same_sex.sum() > MIN_SAMPLE:  # then they, too, were measured against that sex alone
        reference = replace(reference, rows=reference.rows[same_sex])
    elif same_sex.sum() < len(same_sex) / 3:  # the distance would mostly be that between the sexes
        reference = replace(reference, is_exchangeable=False)
    return _compare(reference, distances, alpha, is_distance=True)


def _compare(
    reference: Reference, values: Array, alpha: float, *, is_distance: bool
) -> Comparison | None:
    if (means := reference.means(values[:, np.newaxis])) is None:
        return None
    (own,), controls, _ = means
    own, controls = float(own), controls.ravel()
    n, mean = len(controls), float(controls.mean())
    comparison = Comparison(n, reference.same_stimuli, mean, own - mean)
    if n < MIN_SAMPLE or not reference.is_exchangeable or np.ptp(controls) == 0:
        return comparison
    scale: Scale = "log" if is_distance else "logit"
    transformed = TRANSFORMS[scale](controls)
    sd = transformed.std(ddof=1) * np.sqrt(1 + 1 / n)
    if is_distance:  # controls are each other's references, which draws their distances together
        sd *= (n - 1) / (n - 2)
    variability = Variability(sd, predictive_df(n - 1), scale)
    centre = INVERSES[scale](transformed.mean())
    low, high = variability.limits(centre, alpha)
    z = float(ndtri(variability.cdf(own, centre)))
    flagged = own > high if is_distance else own < low
    return replace(comparison, low=low, high=high, z=z, flagged=flagged)


def weak_sounds(
    reference: Reference, counts: Array, symbols: Sequence[str], alpha: float
) -> list[WeakSound]:
    """The sounds that take a smaller share of a visit's reading than of the controls'."""
    if not reference.same_stimuli or (means := reference.means(counts)) is None:
        return []
    own, controls, items = means
    own, controls = own * items, controls * items
    n, expected = len(controls), controls.mean(axis=0)
    tested = np.flatnonzero((expected >= MIN_EXPECTED_COUNT) & list(map(_is_sound, symbols)))
    if n < MIN_SAMPLE or not len(tested):
        return []
    own, controls, expected = own[tested], controls[:, tested], expected[tested]
    # A speaker who is recognised less throughout has low clarity, and no particular weak sound.
    overall = np.clip(own.sum() / expected.sum(), 0, 1)
    variances = controls.var(axis=0, ddof=1)
    dispersion = max(variances.sum() / expected.sum(), MIN_DISPERSION)
    variances = np.maximum(variances, dispersion * expected) + (ACCENT_SD * expected) ** 2
    t = (own - overall * expected) / np.sqrt(variances * (1 + 1 / n))
    is_weak = stdtr(SOUND_DF, t) <= alpha / len(tested)
    return [
        WeakSound(symbols[tested[i]], float(own[i] / expected[i]), float(expected[i]))
        for i in np.argsort(t)[:MAX_WEAK_SOUNDS]
        if is_weak[i]
    ]


def _is_sound(symbol: str) -> bool:
    """Not a word break, an apostrophe or a marker such as <unk>."""
    return not symbol.startswith(("<", "[")) and any(map(str.isalpha, symbol))
