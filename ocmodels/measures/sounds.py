"""Which sounds of a visit the model heard worst."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ocdata.core.arrays import Array
from ocmodels.measures.controls import is_control
from ocmodels.measures.hearing import Hearing

MAX_SHOWN = 5
MIN_EXPECTED = 0.75  # a sound that most controls have once
WEAK_BELOW = 0.95


@dataclass(frozen=True)
class WeakSound:
    sound: str
    strength: float  # 1 is as much of it as expected
    expected: float  # occurrences
    against: Literal["controls", "certainty"]


class Sounds:
    def __init__(
        self, recordings: pd.DataFrame, hearings: Sequence[Hearing], symbols: Sequence[str]
    ) -> None:
        self._hearings, self._symbols = hearings, symbols
        self._stimuli = recordings["stimulus"].fillna("").tolist()
        takes: dict[tuple[str, str], list[Array]] = defaultdict(list)
        speakers = recordings["speaker"].tolist()
        for position in np.flatnonzero(is_control(recordings)).tolist():
            if stimulus := self._stimuli[position]:
                takes[stimulus, speakers[position]].append(hearings[position].strengths)
        self._controls: dict[str, dict[str, Array]] = defaultdict(dict)
        for (stimulus, speaker), strengths in takes.items():
            self._controls[stimulus][speaker] = np.mean(strengths, axis=0)

    def weakest(self, speaker: str, positions: Array) -> list[WeakSound]:
        """Against controls who read the same, a sound that is left out or replaced shows too."""
        pairs = []
        for position in positions:
            readers = self._controls[self._stimuli[position]]
            if others := [strengths for name, strengths in readers.items() if name != speaker]:
                pairs.append((self._hearings[position].strengths, np.mean(others, axis=0)))
        own = [(self._hearings[p].strengths, self._hearings[p].counts) for p in positions]
        heard, expected = np.sum(pairs or own, axis=0)
        weak = [
            number
            for number, symbol in enumerate(self._symbols)
            if _is_sound(symbol)
            and expected[number] >= MIN_EXPECTED
            and heard[number] < WEAK_BELOW * expected[number]
        ]
        # By shortfall in SDs of a count, or rare sounds would head every list by chance.
        weak.sort(key=lambda n: (heard[n] - expected[n]) / np.sqrt(expected[n]))
        return [
            WeakSound(
                self._symbols[number],
                float(heard[number] / expected[number]),
                float(expected[number]),
                "controls" if pairs else "certainty",
            )
            for number in weak[:MAX_SHOWN]
        ]


def _is_sound(symbol: str) -> bool:
    """Not a word break, an apostrophe or a marker such as <unk>."""
    return not symbol.startswith(("<", "[")) and any(map(str.isalpha, symbol))
