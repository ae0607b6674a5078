"""What ordinary English and Dutch names of visits say about their order."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from ocdata.tables.text import keyword


class Phase(IntEnum):
    SCREENING = 0
    BASELINE = 1
    BEFORE = 2
    DURING = 3
    AFTER = 4
    FOLLOW_UP = 5
    FINAL = 6


def _by_word(words_by_meaning: dict[float, str]) -> dict[str, float]:
    return {word: meaning for meaning, words in words_by_meaning.items() for word in words.split()}


PHASES = _by_word(
    {
        Phase.SCREENING: "screening intake enrolment enrollment inclusion inclusie",
        Phase.BASELINE: "baseline base bl bsl nulmeting basislijn initial start begin aanvang",
        Phase.BEFORE: "pre before prior voor vóór vooraf ervoor",
        Phase.DURING: "during mid midway tijdens tussen halverwege",
        Phase.AFTER: "post after na achteraf erna later discharge ontslag",
        Phase.FOLLOW_UP: "followup fu nazorg nacontrole vervolg opvolging retest hertest",
        Phase.FINAL: "final last end laatste eind einde slot",
    }
)
DAYS = _by_word(
    {
        1: "d day days dag dagen dgn",
        7: "w wk wks wkn week weeks weken",
        365.25 / 12: "m mo mos mon mth mths month months mnd mndn maand maanden",
        365.25: "y yr yrs year years j jr jaar jaren",
    }
)
NUMBERS = _by_word(
    {
        0: "zero nul",
        0.5: "half halve",
        1: "one first een één eerste i",
        1.5: "anderhalf anderhalve",
        2: "two second twee tweede ii",
        3: "three third drie derde iii",
        4: "four fourth vier vierde iv",
        5: "five fifth vijf vijfde",
        6: "six sixth zes zesde",
        7: "seven seventh zeven zevende",
        8: "eight eighth acht achtste",
        9: "nine ninth negen negende",
        10: "ten tenth tien tiende",
        11: "eleven elf",
        12: "twelve twaalf",
        18: "eighteen achttien",
    }
)
# The event that "before" and "after" count from. A name without one counts from any of these.
TREATMENTS = {
    **dict.fromkeys(["op", "ok", "operative", "operation", "surgery", "surgical"], "surgery"),
    **dict.fromkeys(["operatief", "operatieve", "operatie", "chirurgie"], "surgery"),
    **dict.fromkeys(["rt", "crt", "radiation", "radiotherapy", "radiotherapie"], "radiotherapy"),
    "bestraling": "radiotherapy",
}
FILLERS = re.compile(
    r"visit|visite|bezoek|session|sessie|ses|meting|measurement|assessment|recording|opname|test"
    r"|time|timepoint|point|moment|meetmoment|treatment|tx|behandeling|therapy|therapie"
    r"|intervention|interventie|the|de|at|of|to|a|and|en|no|nr|v|t|tp"
)
COMPOUND = re.compile(r"(pre|post|mid|voor|na|tussen|eind|begin|vervolg|half)(.+)")
TOKEN = re.compile(r"(?<![^ (])-\d+|\d+(?:[.,]\d(?!\d))?|[^\W\d]+")
MAX_COUNT = 9999  # more digits are a code, or a date in a spelling that is not known


@dataclass(frozen=True)
class VisitName:
    """What a name says.

    Attributes:
        phase: Its place around the treatment, if it gives one.
        days: The time that it counts from the treatment. Negative before it.
        in_months: Whether that time is given in months or years.
        numbers: Its other numbers, as in "visit 2".
        event: Its other words, such as "surgery" in "post-op".
        is_hyphenated: Whether a hyphen that could be a minus sign precedes a number, as in "T-1".
    """

    phase: Phase | None
    days: float | None
    in_months: bool
    numbers: tuple[float, ...]
    event: tuple[str, ...]
    is_hyphenated: bool


@lru_cache(maxsize=4096)
def read_name(name: str) -> VisitName:
    """
    >>> read_name("2 weken voor de operatie").days, read_name("month_3_arm_1").in_months
    (-14.0, True)
    """
    text = keyword(name).replace("\N{MINUS SIGN}", "-")
    tokens = _tokens(text)
    phases = {Phase(int(PHASES[t])) for t in tokens if isinstance(t, str) and t in PHASES}
    if Phase.FINAL in phases and re.search(r"treatment|therap|behandeling", text):
        phases = {Phase.AFTER}  # the end of the treatment is not the end of the study
    if phases == {Phase.BASELINE, Phase.BEFORE} and text.startswith(("pre base", "pre-base")):
        phases = {Phase.SCREENING}
    phase = max(phases, default=None)
    spans, rest = _take_durations([t for t in tokens if t not in PHASES])
    days = sum(number * unit for number, unit in spans) if spans else None
    if days is not None and Phase.BEFORE in phases:
        phase, days = Phase.BEFORE, -abs(days)
    words = [t for t in rest if isinstance(t, str) and not FILLERS.fullmatch(t)]
    return VisitName(
        phase,
        days,
        in_months=any(unit > DAYS["week"] for _, unit in spans),
        numbers=tuple(token for token in rest if isinstance(token, float)),
        event=tuple(sorted({TREATMENTS.get(word, word) for word in words})),
        is_hyphenated=bool(re.search(r"\b(t|d|day|dag|w|wk|week)-\d", text)),
    )


def name_precedes(first: str, second: str) -> bool:
    """Whether the names alone say that one visit came before another.

    >>> name_precedes("week 6", "3 maanden"), name_precedes("post-op", "pre-RT")
    (True, False)
    """
    a, b = read_name(first), read_name(second)
    if any(abs(number) > MAX_COUNT for number in (*a.numbers, *b.numbers)):
        return False
    if (a.phase, a.days, a.event) == (b.phase, b.days, b.event):
        return a.is_hyphenated == b.is_hyphenated and _counts_up(a, b)
    if _is_start(a) or _is_start(b):
        return _is_start(a) and _follows_start(a, b)
    if not _same_event(a, b):
        return False
    if a.days is not None and b.days is not None:
        return _duration_precedes(a, b)
    return _phase_precedes(a, b)


def _tokens(text: str) -> list[str | float]:
    text = re.sub(r"\barm \d+", "", text)  # REDCap's events
    text = re.sub(r"follow\W*up", " followup ", text)
    text = re.sub(r"(?<=\d)(st|nd|rd|th|e|ste|de)\b", "", text)
    text = re.sub(r"\been (?=half|halve)", "", text)
    tokens: list[str | float] = []
    for token in TOKEN.findall(text):
        compound = COMPOUND.fullmatch(token)
        parts = compound.groups() if compound and _is_known(compound[2]) else [token]
        for part in parts:
            if part[-1].isdecimal():
                tokens.append(float(part.replace(",", ".")))
            elif part in NUMBERS:
                tokens.append(float(NUMBERS[part]))
            elif part != "a":
                tokens.append(part)
    return tokens


def _is_known(word: str) -> bool:
    return len(word) > 1 and (word in TREATMENTS or word in DAYS or bool(FILLERS.fullmatch(word)))


def _take_durations(
    tokens: list[str | float],
) -> tuple[list[tuple[float, float]], list[str | float]]:
    """Each number beside a unit, with that unit's days, and the tokens that are left."""
    spans: list[tuple[float, float]] = []
    rest: list[str | float] = []
    for token in tokens:
        previous = rest[-1] if rest else None
        if isinstance(previous, float) and isinstance(token, str) and token in DAYS:
            spans.append((previous, DAYS[token]))
            rest.pop()
        elif isinstance(token, float) and isinstance(previous, str) and previous in DAYS:
            spans.append((token, DAYS[previous]))
            rest.pop()
        else:
            rest.append(token)
    return spans, rest


def _counts_up(a: VisitName, b: VisitName) -> bool:
    if not a.numbers:  # "follow-up", and then "follow-up 2"
        return a.phase is not None and len(b.numbers) == 1 and b.numbers[0] >= 2
    if len(a.numbers) != len(b.numbers) or a.numbers == b.numbers:
        return False
    return all(earlier <= later for earlier, later in zip(a.numbers, b.numbers, strict=True))


def _is_start(name: VisitName) -> bool:
    """Such as "baseline", "T0" and "test", the last of which is followed by "retest"."""
    if name.phase is None:
        return name.days is None and not name.event and name.numbers in ((), (0,))
    return name.phase <= Phase.BASELINE and name.days is None


def _follows_start(start: VisitName, other: VisitName) -> bool:
    if start.phase is None and not start.numbers:
        return other.phase is Phase.FOLLOW_UP
    if _is_start(other):
        return start.phase is Phase.SCREENING and other.phase is not Phase.SCREENING
    if start.event and not _same_event(start, other):
        return False
    if other.days is not None:
        return other.days > 0 and not other.is_hyphenated
    if other.phase is not None:
        return other.phase > Phase.BEFORE or start.phase is Phase.SCREENING
    is_counted = len(other.numbers) == 1 and other.numbers[0] >= 1
    return is_counted and not other.event and not other.is_hyphenated


def _same_event(a: VisitName, b: VisitName) -> bool:
    if a.event and b.event:
        return a.event == b.event
    return {*a.event, *b.event} <= {*TREATMENTS.values()}


def _duration_precedes(a: VisitName, b: VisitName) -> bool:
    if a.is_hyphenated != b.is_hyphenated or a.days is None or b.days is None:
        return False
    if Phase.DURING in (a.phase, b.phase) and a.phase and b.phase and a.phase != b.phase:
        return a.phase < b.phase
    # "Week 6" of a treatment comes before "2 weeks after" it.
    if a.phase != b.phase and any(name.phase is None and not name.in_months for name in (a, b)):
        return a.days < 0 < b.days or (a.phase is None and a.days < b.days)
    return a.days < b.days - 1


def _phase_precedes(a: VisitName, b: VisitName) -> bool:
    """For two names of which at most one gives a time."""
    if b.phase is Phase.FINAL:
        return a.phase is not Phase.FINAL and (a.phase is not Phase.FOLLOW_UP or a.days is not None)
    if a.phase is not None and b.phase is not None and a.phase != b.phase:
        is_timed_follow_up = a.days is not None and b.phase is Phase.FOLLOW_UP
        return a.phase < b.phase and not (is_timed_follow_up and a.phase is Phase.AFTER)
    if b.days is None or b.days <= 0:
        return a.days is not None and a.days < 0 and b.phase is not None and b.phase > Phase.BEFORE
    if a.phase is Phase.BEFORE:
        return True
    # A bare "week 2" may lie within a treatment, but months are counted from its end.
    return a.phase in (Phase.DURING, Phase.AFTER) and b.in_months
