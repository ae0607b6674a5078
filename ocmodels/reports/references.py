"""The literature that the methods paragraphs cite."""

import tomllib
from functools import cache
from importlib.resources import files


@cache
def _known() -> dict[str, dict[str, str]]:
    path = files("ocmodels.reports") / "templates" / "references.toml"
    return tomllib.loads(path.read_text("utf-8"))


class Citations:
    """Gives a citation for the text, and keeps the list of what was cited.

    >>> cite = Citations()
    >>> cite("holm"), len(cite.references)
    ('(Holm, 1979)', 1)
    """

    def __init__(self) -> None:
        self._cited: set[str] = set()

    def __call__(self, *keys: str) -> str:
        self._cited.update(keys)
        return f"({'; '.join(_known()[key]['cited_as'] for key in keys)})"

    @property
    def references(self) -> list[str]:
        return sorted((_known()[key]["reference"] for key in self._cited), key=str.casefold)
