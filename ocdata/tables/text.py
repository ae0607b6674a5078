"""Text as people type it: cleaning it, and comparing it leniently."""

import re
import unicodedata
from functools import lru_cache

INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00\u200b\ufeff]")
CONTROL = re.compile(r"[\x01-\x1f\x7f\xa0]+")
UNKNOWN = frozenset(
    {"", "?", "-", "--", "na", "n/a", "n.a", "nan", "null", "#n/a", "#n/b", "nvt", "n.v.t"}
    | {"unknown", "onbekend", "missing"}
)


def clean(cell: str) -> str:
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", CONTROL.sub(" ", INVISIBLE.sub("", cell))).strip()


@lru_cache(maxsize=4096)
def keyword(cell: str) -> str:
    """
    >>> keyword("Bijna  Nooit.")
    'bijna nooit'
    """
    spaced = unicodedata.normalize("NFKC", cell).casefold().replace("_", " ")
    return " ".join(spaced.split()).rstrip(".")


def is_unknown(cell: str) -> bool:
    return keyword(cell) in UNKNOWN


def slug(header: str) -> str:
    """
    >>> slug("Patiënt ID "), slug("Age (years)"), slug("birthDate")
    ('patient_id', 'age_years', 'birth_date')
    """
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header)
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain).casefold()))


@lru_cache(maxsize=65536)
def natural_order(text: str) -> str:
    """A sort key that puts PT2 before PT10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), text.casefold()) + "\0" + text
