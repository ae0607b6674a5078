"""The words that people use for a group of healthy speakers."""

import re

from ocdata.core.errors import suggestion
from ocdata.tables.text import keyword

CONTROL_WORDS = re.compile(
    r"con|hcs?|ctrls?|ctl|cntrl|controls?|controles?|controle?(groep|group|personen|persoon)"
    r"|healthy|gezond|gezonde|gesund|gesunde|kontroll(e|en|gruppe)|normals?|normaal|normale"
    r"|normophonic|typical|reference|referentie(groep)?"
)
# Words that may stand beside those, as in "age-matched healthy volunteers".
NEUTRAL_WORDS = re.compile(
    r"group|groep|speakers?|sprekers?|subjects?|participants?|deelnemers?|persons?|personen"
    r"|volunteers?|vrijwilligers?|adults?|voices?|stem|speech|spraak|age|matched"
)
AMBIGUOUS_WORDS = re.compile(
    r"ref|ctr|cont|contr|cn|nc|hv|norm|nor|comparison|vergelijking(sgroep)?|volunteers?"
    r"|vrijwilligers?|unaffected|partners?|spouses?|sham|(non|no|geen) ?(cancer|kanker|patient"
    r"|patiënt|patholog|dysphon|tumou?r|disease).*|cancer free"
)
AMBIGUOUS_LETTERS = ("c", "h", "k", "n")
NEGATION = re.compile(r"\b(ab|un|on|a|non ?|not |niet )(norma|healthy|gezond|typical|control)")
MISSPELLABLE = ("control", "controls", "controle", "healthy", "gezond", "normal", "healthy control")


def is_usual_control(group: str) -> bool:
    """
    >>> is_usual_control("Healthy volunteers"), is_usual_control("normal swallowing")
    (True, False)
    """
    words = [word for word in _words(group) if not NEUTRAL_WORDS.fullmatch(word)]
    return bool(words) and all(map(CONTROL_WORDS.fullmatch, words))


def resembles_control(group: str, *, beside_controls: bool) -> bool:
    """Whether a group's name leaves it open that it means control.

    A single letter does so only in a study that has controls. Elsewhere it is one of A, B and C.

    >>> [resembles_control(g, beside_controls=False) for g in ("contrl", "HC2", "abnormal", "C")]
    [True, True, False, False]
    """
    letters = re.findall(r"[^\W\d]+", keyword(group))
    text = " ".join(letters)
    if NEGATION.search(text):
        return False
    if text in AMBIGUOUS_LETTERS:
        return beside_controls
    return (
        any(map(CONTROL_WORDS.fullmatch, letters))
        or any(map(AMBIGUOUS_WORDS.fullmatch, [text, *letters]))
        or bool(suggestion(text, MISSPELLABLE, cutoff=0.82))
    )


def _words(group: str) -> list[str]:
    return re.findall(r"\w+", keyword(group))
