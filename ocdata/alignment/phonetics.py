# ruff: noqa: RUF001, RUF002
"""What kind of sound an IPA symbol stands for."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

# By manner and place: the voiceless symbols, and the voiced ones.
CONSONANTS = {
    "plosive": {
        "bilabial": ("p", "bɓ"),
        "alveolar": ("t", "dɗ"),
        "retroflex": ("ʈ", "ɖ"),
        "palatal": ("c", "ɟʄ"),
        "velar": ("k", "ɡgɠ"),
        "uvular": ("q", "ɢ"),
        "glottal": ("ʔ", ""),
    },
    "fricative": {
        "bilabial": ("ɸ", "β"),
        "labiodental": ("f", "v"),
        "dental": ("θ", "ð"),
        "alveolar": ("sɬ", "zɮ"),
        "postalveolar": ("ʃɕ", "ʒʑ"),
        "retroflex": ("ʂ", "ʐ"),
        "palatal": ("ç", "ʝ"),
        "velar": ("xɧ", "ɣ"),
        "uvular": ("χ", "ʁ"),
        "pharyngeal": ("ħ", "ʕ"),
        "glottal": ("h", "ɦ"),
    },
    "nasal": {
        "bilabial": ("", "m"),
        "labiodental": ("", "ɱ"),
        "alveolar": ("", "n"),
        "retroflex": ("", "ɳ"),
        "palatal": ("", "ɲ"),
        "velar": ("", "ŋ"),
        "uvular": ("", "ɴ"),
    },
    "trill": {"bilabial": ("", "ʙ"), "alveolar": ("", "r"), "uvular": ("", "ʀ")},
    "tap": {"alveolar": ("", "ɾɺ"), "retroflex": ("", "ɽ")},
    "lateral": {
        "alveolar": ("", "lɫ"),
        "retroflex": ("", "ɭ"),
        "palatal": ("", "ʎ"),
        "velar": ("", "ʟ"),
    },
    "approximant": {
        "bilabial": ("ʍ", "w"),
        "labiodental": ("", "ʋ"),
        "alveolar": ("", "ɹ"),
        "retroflex": ("", "ɻ"),
        "palatal": ("", "jɥ"),
        "velar": ("", "ɰ"),
    },
}
# By height: the front, central and back symbols. The near-close and near-open ones are counted
# with their neighbours.
VOWELS = {
    "close": ("iyɪʏ", "ɨʉᵻᵿ", "ɯuʊ"),
    "mid": ("eøɛœε", "ɘɵəɚɜɝɞ", "ɤoʌɔ"),
    "open": ("aæɶ", "ɐ", "ɑɒ"),
}
BACKNESS = ("front", "central", "back")
SIBILANTS = "szʃʒɕʑʂʐ"
LIGATURES = str.maketrans({"ʦ": "ts", "ʣ": "dz", "ʧ": "tʃ", "ʤ": "dʒ", "ʨ": "tɕ", "ʥ": "dʑ"})
SYLLABIC, NON_SYLLABIC, VOICELESS, DENTAL = "\u0329", "\u032f", "\u0325", "\u032a"
UNKNOWN = "other"


@dataclass(frozen=True)
class PhoneClass:
    """What kind of sound a phone is.

    Attributes:
        manner: "vowel", "diphthong", "plosive", "affricate", "fricative", "nasal", "trill", "tap",
            "lateral" or "approximant"; "other" for a symbol that is not known.
        place: Such as "alveolar" or "velar". For a vowel it is the backness.
        is_voiced: Whether the vocal folds vibrate.
        is_sibilant: Whether it is a hissing fricative or affricate, such as s.
        is_syllabic: Whether it is the nucleus of a syllable.
        height: "close", "mid" or "open" for a vowel, or for the start of a diphthong.
        backness: "front", "central" or "back", likewise.
    """

    manner: str
    place: str
    is_voiced: bool = False
    is_sibilant: bool = False
    is_syllabic: bool = False
    height: str | None = None
    backness: str | None = None

    @property
    def is_vowel(self) -> bool:
        """Whether it is a vowel or a diphthong."""
        return self.height is not None

    @property
    def is_obstruent(self) -> bool:
        """Whether it is a plosive, an affricate or a fricative."""
        return self.manner in ("plosive", "affricate", "fricative")


@cache
def describe_phone(phone: str) -> PhoneClass:
    """Classify a speech sound.

    Args:
        phone: One phone in IPA. Marks of length and stress make no difference.

    Returns:
        Its manner, place and voicing.

    >>> sound = describe_phone("tʃ")
    >>> sound.manner, sound.place, sound.is_sibilant
    ('affricate', 'postalveolar', True)
    """
    letters = base_letters(phone)
    if vowels := [letter for letter in letters if letter in _vowels()]:
        height, backness = _vowels()[vowels[0]]
        manner = "diphthong" if len(set(vowels)) > 1 else "vowel"
        is_syllabic = len(vowels) > 1 or NON_SYLLABIC not in phone
        return PhoneClass(manner, backness, True, False, is_syllabic, height, backness)
    consonants = [letter for letter in letters if letter in _consonants()]
    if not consonants:
        return PhoneClass(UNKNOWN, UNKNOWN)
    manner, place, is_voiced = _consonants()[consonants[0]]
    last_manner, last_place, _ = _consonants()[consonants[-1]]
    if manner == "plosive" and last_manner == "fricative" and last_place != "glottal":
        manner, place = "affricate", last_place
    return PhoneClass(
        manner,
        "dental" if DENTAL in phone else place,
        is_voiced=is_voiced and VOICELESS not in phone,
        is_sibilant=any(letter in SIBILANTS for letter in consonants),
        is_syllabic=SYLLABIC in phone,
    )


def count_syllables(phones: Iterable[str]) -> int:
    """Count the nuclei among some phones.

    >>> count_syllables(["f", "aɪɚ"]), count_syllables(["b", "ʌ", "ʔ", "n̩"])
    (2, 2)
    """
    total = 0
    for phone in phones:
        if describe_phone(phone).is_syllabic:
            is_triphthong = sum(letter in _vowels() for letter in base_letters(phone)) > 2
            total += 2 if is_triphthong and phone[-1] in "əɚ" else 1
    return total


def base_letters(phone: str) -> str:
    """A phone's IPA letters, without diacritics and marks of length or stress."""
    letters = []
    for character in unicodedata.normalize("NFC", phone.translate(LIGATURES)):
        if character not in _consonants():
            character = unicodedata.normalize("NFD", character)[0]
        if character in _consonants() or character in _vowels():
            letters.append(character)
    return "".join(letters)


@cache
def _consonants() -> dict[str, tuple[str, str, bool]]:
    table = {}
    for manner, places in CONSONANTS.items():
        for place, (voiceless, voiced) in places.items():
            for symbol in voiceless + voiced:
                table[symbol] = manner, place, symbol in voiced
    return table


@cache
def _vowels() -> dict[str, tuple[str, str]]:
    table: dict[str, tuple[str, str]] = {}
    for height, row in VOWELS.items():
        for backness, symbols in zip(BACKNESS, row, strict=True):
            table |= dict.fromkeys(symbols, (height, backness))
    return table
