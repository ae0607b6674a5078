"""A study's own pronunciations: the [lexicon] table of oc.toml."""

from ocdata.alignment.words import words_of

# Pairs of a word and its pronunciation: IPA between slashes, or else a respelling.
Lexicon = tuple[tuple[str, str], ...]


def pronunciations(lexicon: Lexicon) -> dict[str, str]:
    """Each entry's pronunciation, under its word without letter case."""
    return {" ".join(words_of(word)).casefold(): spoken for word, spoken in lexicon}


def entries_for(text: str, lexicon: Lexicon) -> Lexicon:
    """The entries that bear on a text, in one order and spelling.

    >>> entries_for("Dag, MARLOES!", (("Jan", "jon"), ("Marloes", "mar loes")))
    (('marloes', 'mar loes'),)
    """
    if not lexicon:
        return ()
    words = {word.casefold() for word in words_of(text)}
    return tuple(sorted(entry for entry in pronunciations(lexicon).items() if entry[0] in words))


def is_ipa(pronunciation: str) -> bool:
    return pronunciation.startswith("/") and pronunciation.endswith("/")
