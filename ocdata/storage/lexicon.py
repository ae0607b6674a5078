# ruff: noqa: RUF001
"""The form of the [lexicon] table of oc.toml."""

import re
import unicodedata
from collections.abc import Collection

EXAMPLE = 'Marloes = "mar loes" for a respelling, or Marloes = "/mɑrˈlus/" for IPA'
# Symbols that no ordinary spelling has.
ONLY_IPA = re.compile("[ɑɐɒɜɪʊʌʃʒɹɾʁˈˌː]")


def lexicon_entries(table: object, settings: Collection[str]) -> tuple[tuple[str, str], ...]:
    """Each word with its pronunciation, any IPA between slashes. A fault is a ValueError."""
    if not isinstance(table, dict):
        raise ValueError(f"write [lexicon] on a line of its own, and under it {EXAMPLE}")
    entries: dict[str, tuple[str, str]] = {}
    for word, written in table.items():
        if word in settings:  # a line that was added at the end of the file
            raise ValueError(
                f'"{word}" is a setting, so move it above [lexicon]. If you mean the word, write '
                "it with a capital"
            )
        if isinstance(written, dict):
            raise ValueError(f'"{word}" is followed by a full stop. Put the whole word in quotes')
        if len(word.split()) != 1:
            raise ValueError(f'"{word}" is not one word. Give each word a line of its own')
        if not isinstance(written, str) or not any(map(str.isalpha, written)):
            raise ValueError(f'"{word}" has no pronunciation. Write one such as {EXAMPLE}')
        key = unicodedata.normalize("NFC", word).casefold()
        if key in entries:
            raise ValueError(f'"{word}" is listed twice, as letter case does not count. Keep one')
        entries[key] = word, _pronunciation(word, written.strip())
    return tuple(entries.values())


def _pronunciation(word: str, written: str) -> str:
    if re.fullmatch(r"/[^][/]+/|\[[^][/]+\]", written):
        return f"/{written[1:-1]}/"
    if re.search(r"[][/]", written):
        raise ValueError(f'"{word}" has a stray slash or bracket. Write one such as {EXAMPLE}')
    return f"/{written}/" if ONLY_IPA.search(written) else written
