"""Which further columns may be stored and shared, judged by their values over speakers.

Measurements, categories that speakers share and known clinical columns may. Nothing else may.
Ingest, exports and pages all use this one rule.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from enum import Enum
from statistics import median

from ocdata.tables import header_words
from ocdata.tables.codes import DATE, MAX_DIGITS, is_ordinary_code, word_set
from ocdata.tables.numbers import parse_number
from ocdata.tables.spreadsheet_errors import ERROR, NO_VALUE
from ocdata.tables.text import is_unknown, keyword

MIN_SPEAKERS = 5  # with a value, to judge text at all
MIN_SPEAKERS_PER_CATEGORY = 2.5  # on average; couples share a surname and an address
MIN_SHARE = 0.75  # of the values: numbers in a measurement, shared ones in a category
MIN_VALUES_OF_RECORDINGS = 3  # for each speaker, on average
MAX_CATEGORY_WORDS = 6
MAX_STRAY_WORDS = 3
MIN_ID_NUMBER = 1000  # scores, ages and counts stay under it

# Answers that say nothing of a person. A column of names may be full of them.
NEGATIVES = word_set("no none nil ok okay false never nee geen niet nooit nein keine kein")
ANSWERS = NEGATIVES | word_set("yes y n x true ja j left right both links rechts beide")
EMAIL = re.compile(r"\w@[\w-]+\.\w")
LONG_NUMBER = re.compile(r"\d{6}|(\d[ ./()-]{0,2}){8}\d")
DECIMAL = re.compile(r"(?<![\d.,])\d{1,5}[.,]\d+(?![\d.,])")
WHOLE_NUMBER = re.compile(r"\+?(\d+)([.,]0*)?")
_AMOUNT = r"-?\d{1,4}([.,]\d+)?"
WRITTEN_MEASUREMENT = re.compile(
    rf"([<>≤≥~±]=? ?)?{_AMOUNT}( ?(%|{'|'.join(sorted(header_words.UNITS))}))?"
    r"|\d{1,3} ?- ?\d{1,3}|\d\d?:\d\d(:\d\d)?([.,]\d+)?"
)


class Reason(Enum):
    """Why a column is left out."""

    HEADER = "its header may identify a person"
    CONTACT_DETAILS = "e-mail addresses or long numbers"
    ID_NUMBERS = "numbers that look like IDs"
    DATES = "dates"
    FREE_TEXT = "free text"
    UNIQUE_TEXT = "text that speakers do not share"
    FEW_SPEAKERS = f"text of fewer than {MIN_SPEAKERS} speakers"


def reason_to_leave_out(
    name: str, cells: Iterable[tuple[str, str]], *, of_stimuli: bool = False
) -> Reason | None:
    """Judge a further column. None means that it may be stored and shared.

    Args:
        name: The slug of its header.
        cells: Each row's speaker and value. A speaker's many rows count once for each value.
        of_stimuli: Whether it describes stimuli, whose texts differ without being anyone's.

    >>> wards = [(f"PT{number}", "AB"[number % 2]) for number in range(8)]
    >>> reason_to_leave_out("ward", wards), reason_to_leave_out("ward", wards[:3]).name
    (None, 'FEW_SPEAKERS')
    """
    name = name.removeprefix("own_")
    pairs = {(speaker, cell) for speaker, cell in cells if _has_value(cell)}
    if header_words.is_identifying(name) and not _holds_speech_sounds(name, pairs):
        return Reason.HEADER
    if all(keyword(cell) in ANSWERS for _, cell in pairs):
        return None
    numbers = {pair for pair in pairs if _is_measurement(pair[1])}
    texts = {cell for _, cell in pairs - numbers}
    if any(map(_holds_contact_details, texts)):
        return Reason.CONTACT_DETAILS
    if _are_id_numbers(name, numbers, of_stimuli=of_stimuli):
        return Reason.ID_NUMBERS
    if header_words.is_clinical(name):
        return None
    if any(map(DATE.search, texts)):
        return Reason.DATES if all(map(DATE.fullmatch, texts)) else Reason.FREE_TEXT
    if len(numbers) >= MIN_SHARE * len(pairs) and all(map(_is_stray_word, texts)):
        return None
    if header_words.FREE_TEXT.search(name):
        return Reason.FREE_TEXT
    return None if of_stimuli else _reason_against_text(name, pairs)


def _has_value(cell: str) -> bool:
    """A spreadsheet's error has none. Its column must stay, so that ingest can refuse the cell."""
    return not (is_unknown(cell) or ERROR.fullmatch(cell) or NO_VALUE.fullmatch(cell))


def _holds_speech_sounds(name: str, pairs: Collection[tuple[str, str]]) -> bool:
    """Here a phone is as often AH0 or ʃ as a telephone."""
    is_phone = name in ("phone", "target_phone")
    return is_phone and all(re.fullmatch(r"\D{1,4}\d?", cell) for _, cell in pairs)


def _is_measurement(cell: str) -> bool:
    return parse_number(cell) is not None or bool(WRITTEN_MEASUREMENT.fullmatch(keyword(cell)))


def _is_stray_word(cell: str) -> bool:
    """Such as "Refused" or "not done" among numbers."""
    words = cell.split()
    return len(words) == 1 or (len(words) <= MAX_STRAY_WORDS and cell[1:].islower())


def _holds_contact_details(text: str) -> bool:
    """
    >>> [_holds_contact_details(t) for t in ("06-1234 5678", "ZH204813", "2021-03-24 10:15")]
    [True, True, False]
    """
    # Six digits in a row count even where they could be a date.
    without_dates = DATE.sub(lambda date: date[0] if date[0].isdecimal() else "", text)
    return bool(EMAIL.search(text) or LONG_NUMBER.search(DECIMAL.sub("", without_dates)))


def _are_id_numbers(name: str, pairs: Collection[tuple[str, str]], *, of_stimuli: bool) -> bool:
    whole = {
        (speaker, number[1]) for speaker, cell in pairs if (number := WHOLE_NUMBER.fullmatch(cell))
    }
    digits = [number for _, number in whole]
    if not whole:
        return False
    is_numbering = bool(header_words.NUMBERING.search(name))
    is_quantity = header_words.names_a_quantity(name) and not is_numbering
    if is_quantity or (header_words.is_clinical(name) and "dat" in name):
        return min(map(len, digits)) > MAX_DIGITS + 3
    # 999999 is a code for a missing value.
    if any(len(number) > MAX_DIGITS and number.strip("9") for number in digits):
        return True
    if of_stimuli or len(whole) < MIN_SHARE * len(pairs) or _are_shared(whole):
        return False
    is_padded = any(len(number) > 2 and number.startswith("0") for number in digits)
    numbers_speakers = is_numbering and not _is_of_recordings(whole)
    return numbers_speakers or is_padded or median(map(int, digits)) >= MIN_ID_NUMBER


def _is_of_recordings(pairs: Collection[tuple[str, str]]) -> bool:
    """Whether it changes from one recording of a speaker to the next, as a word does."""
    return len(pairs) >= MIN_VALUES_OF_RECORDINGS * len({speaker for speaker, _ in pairs})


def _reason_against_text(name: str, pairs: Collection[tuple[str, str]]) -> Reason | None:
    speakers = len({speaker for speaker, _ in pairs})
    informative = {(speaker, cell) for speaker, cell in pairs if keyword(cell) not in NEGATIVES}
    holders = Counter(
        cell for _, cell in {(speaker, keyword(cell)) for speaker, cell in informative}
    )
    # A long text that most speakers have is a prompt, and not a remark on one of them.
    prompts = {cell for cell, held in holders.items() if held > max(2, speakers / 2)}
    if any(len(cell.split()) > MAX_CATEGORY_WORDS for cell in holders.keys() - prompts):
        return Reason.FREE_TEXT
    if header_words.is_descriptive(name) and (
        speakers < MIN_SPEAKERS
        or all(is_ordinary_code(cell, "stimulus") for _, cell in informative)
    ):
        return None
    if speakers < MIN_SPEAKERS:
        return Reason.FEW_SPEAKERS
    if not _are_shared(informative):
        return Reason.UNIQUE_TEXT
    common = {cell for _, cell in informative if holders[keyword(cell)] > 1}
    rare = {cell for _, cell in informative} - common
    return None if _resemble(rare, common) else Reason.FREE_TEXT


def _are_shared(pairs: Collection[tuple[str, str]]) -> bool:
    """Whether the values are a few categories, each of several speakers."""
    distinct = {(speaker, keyword(cell)) for speaker, cell in pairs}
    holders = Counter(cell for _, cell in distinct)
    speakers = len({speaker for speaker, _ in distinct})
    in_common = sum(held for held in holders.values() if held > 1)
    # Among hundreds of speakers first names are shared too, but there are many of them.
    return (
        in_common >= MIN_SHARE * len(distinct)
        and len(distinct) >= MIN_SPEAKERS_PER_CATEGORY * len(holders)
        and (_is_of_recordings(distinct) or len(holders) <= 2 * math.sqrt(speakers))
    )


def _resemble(rare: Iterable[str], categories: Collection[str]) -> bool:
    """Whether single speakers' values look like more categories, and not like remarks or names."""
    longest = max(len(category.split()) for category in categories)
    capitals = max(map(_capitalised_words, categories))
    for cell in rare:
        words = len(cell.split())
        is_plain = words <= 2 and (cell.islower() or is_ordinary_code(cell, "stimulus"))
        if not is_plain and (words > longest + 1 or _capitalised_words(cell) > capitals):
            return False
    return True


def _capitalised_words(cell: str) -> int:
    return sum(word[0].isupper() for word in cell.split())
