"""Which IDs are ordinary codes, and so may be shown outside the study.

This is a list of what may be shown. An ID that fits no rule here is not necessarily a name, but
nothing shows that it is not one.
"""

import re
from typing import Literal

from ocdata.tables.text import is_unknown

IdKind = Literal["speaker", "stimulus", "visit", "listener"]

MAX_DIGITS = 5  # hospital numbers and dates have six or more
MAX_PREFIX_LETTERS = 3
MAX_SINGLE_LETTERS = 2


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


SPEAKER_WORDS = word_set(
    """
    speaker spreker sprecher spk spkr talker participant deelnemer subject subj sub proefpersoon
    proband person persoon pp ppn patient patiënt pat pt case casus client cliënt control controle
    kontrolle ctrl ctl con hc healthy gezond normal oc id nr no code study studie site voice
    volunteer male female child adult pilot demo test retest train dev eval
    """
)
VISIT_WORDS = word_set(
    """
    visit bezoek session sessie sitzung ses meting meetmoment timepoint time tp event arm wave
    round ronde baseline bl nulmeting screening intake start end eind final first second third last
    eerste tweede derde laatste pre post voor na vor nach before after during tijdens mid follow
    up followup fu op preop postop operative preoperative postoperative preoperatief postoperatief
    surgery operatie ok treatment pretreatment posttreatment behandeling therapy therapie tx rt crt
    radiotherapy discharge ontslag day days dag dagen tag tage week weeks weken woche wochen wk wks
    month months maand maanden monat monate mo mos mnd year years jaar jahr jahre yr yrs
    one two three six nine twelve een twee drie zes negen twaalf half
    voormeting nameting tussenmeting eindmeting vervolg controle morning evening ochtend avond
    """
)
STIMULUS_WORDS = word_set(
    """
    stimulus stim item prompt task taak trial take rep part deel list lijst set block recording
    opname rec audio sample clip segment seg utterance utt sentence sentences sent zin zinnen satz
    phrase word words woord woorden wort text tekst passage story verhaal paragraph reading read
    lezen speech spraak spontaneous spontaan free monologue monoloog conversation gesprek interview
    picture description counting tellen digit digits vowel vowels klinker vokal consonant syllable
    sustained held phonation glide high low loud soft mpt ddk pa ta ka pataka aa aaa ah ee eh ie
    ii oe oh oo uu eu iau rainbow grandfather caterpillar north wind sun noordenwind zon nordwind
    sonne and en und the de
    """
)
LISTENER_WORDS = word_set(
    """
    listener rater judge assessor evaluator annotator luisteraar beoordelaar hörer bewerter expert
    naive student slp slt logopedist panel
    """
)
# How a trial recording was made. None of these is a name, so each can be a whole code.
CONDITION_WORDS = word_set(
    """
    clean plain original reference raw processed filtered denoised quiet noisy noise hum offset
    clipped reverb calibration synthetic schoon origineel ruis brom stil
    """
)
KNOWN_WORDS: dict[IdKind, frozenset[str]] = {
    "speaker": SPEAKER_WORDS | VISIT_WORDS,
    "visit": SPEAKER_WORDS | VISIT_WORDS,
    "stimulus": SPEAKER_WORDS | VISIT_WORDS | STIMULUS_WORDS,
    "listener": SPEAKER_WORDS | LISTENER_WORDS,
}
PEOPLE: tuple[IdKind, ...] = ("speaker", "listener")

_DAY, _MONTH, _YEAR = r"(0[1-9]|[12]\d|3[01])", r"(0[1-9]|1[0-2])", r"(19|20)\d\d"
_NAMED_MONTH = (
    r"(?<![a-z])((jan|feb)(r?uar[yi]?)?|mar(ch)?|maart|mrt|märz|apr(il)?|ma[yi]|mei|jun[ei]?|jul[yi]?"
    r"|aug(ust(us)?)?|sept?(ember)?|o[ck]t(ober)?|(nov|de[cz])(ember)?)"
)
DATE_FORMS = (
    rf"{_YEAR}(?P<iso>[-/._]?){_MONTH}(?P=iso){_DAY}",
    rf"{_YEAR}(?P<short>[-/._ ])\d\d?(?P=short)\d\d?",
    r"\d\d?(?P<local>[-/._])\d\d?(?P=local)(\d\d){1,2}",
    rf"\d\d{_MONTH}{_DAY}|{_DAY}{_MONTH}(\d\d){{1,2}}",
    rf"{_YEAR}[-/_]{_MONTH}|{_MONTH}[-/_]{_YEAR}",
    rf"(\d\d?\w{{0,2}}\W*)?{_NAMED_MONTH}\W*(\d\d?\w{{0,2}}\W+)?(\d\d){{1,2}}",
    rf"\d\d?[\W_]?{_NAMED_MONTH}(?![a-z])",
    rf"\d\d?\W[^\W\d]{{3,9}}\W{_YEAR}",  # between a day and a year, a month in any language
)
DATE = re.compile(rf"(?<![\d.])({'|'.join(DATE_FORMS)})(?!\d|\.\d)", re.IGNORECASE)
DAY_AND_MONTH = re.compile(rf"{_DAY}[-/.]{_MONTH}|{_MONTH}[-/.]{_DAY}")
CODE_CHARACTERS = re.compile(r"[\w .:+#/()-]+")
# Each word, with the number that follows it. A capital starts a new word, as in PreOp.
WORD_AND_NUMBER = re.compile(r"([A-Z]{2,}(?![a-z])|[^\W\d_][^\W\d_A-Z]*)(?:[-_ .#]?(\d+))?")
BIRTH_YEAR = re.compile(r"19\d\d|20[0-2]\d")


def is_ordinary_code(code: str, kind: IdKind = "speaker") -> bool:
    """Whether an ID is made only of a short number, a short prefix and the field's own words.

    >>> [is_ordinary_code(code) for code in ("PT3", "001", "HC-12", "els01", "patient_7")]
    [True, True, True, True, True]
    >>> [is_ordinary_code(code) for code in ("Jansen", "Kim2", "JB", "JB1951", "20481337")]
    [False, False, False, False, False]
    >>> [is_ordinary_code(code, "stimulus") for code in ("vowel-a", "Bos_1951-03-13_zin1")]
    [True, False]
    """
    if is_unknown(code):  # such as NA
        return True
    if code.casefold() in CONDITION_WORDS:
        return True
    if not CODE_CHARACTERS.fullmatch(code) or holds_date_or_long_number(code):
        return False
    if kind == "visit" and DAY_AND_MONTH.fullmatch(code):
        return False
    unknown = [
        (word, number)
        for word, number in WORD_AND_NUMBER.findall(code)
        if word.casefold() not in KNOWN_WORDS[kind]
    ]
    letters = [word for word, _ in unknown if _is_single_letter(word)]
    prefixes = [(word, number) for word, number in unknown if not _is_single_letter(word)]
    if len(letters) > MAX_SINGLE_LETTERS or len(prefixes) > 1:
        return False
    if prefixes:
        return _is_prefix(*prefixes[0], kind)
    if kind in PEOPLE and not re.search(r"\d", code):
        # Without a number, only a label such as "A" or "patient B". Two letters are initials.
        words = [word.casefold() for word, _ in WORD_AND_NUMBER.findall(code) if len(word) > 1]
        return len(letters) == 1 and all(word in SPEAKER_WORDS | LISTENER_WORDS for word in words)
    return True


def holds_date_or_long_number(text: str) -> bool:
    """Whether text holds a date, or enough digits in all to be a hospital's number.

    >>> [holds_date_or_long_number(text) for text in ("7mrt21", "12.34.567", "maand 12")]
    [True, True, False]
    """
    return bool(DATE.search(text)) or sum(map(str.isdigit, text)) > MAX_DIGITS


def _is_single_letter(word: str) -> bool:
    """Of an alphabet. One Chinese character or Korean syllable can be a surname."""
    return len(word) == 1 and (word.islower() or word.isupper())


def _is_prefix(word: str, number: str, kind: IdKind) -> bool:
    """Whether a word that we do not know is an abbreviation before a number, as in NKI-04."""
    if not number or not word.isascii() or len(word) > MAX_PREFIX_LETTERS or word.istitle():
        return False
    # Initials with a year of birth are a common home-made code.
    return not (kind in PEOPLE and BIRTH_YEAR.fullmatch(number))
