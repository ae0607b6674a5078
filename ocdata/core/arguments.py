"""Arguments as Python users write them."""

import os
from collections.abc import Iterable
from typing import Any

StrPath = str | os.PathLike[str]


def listed(given: Any) -> list[Any]:
    """A list, so that a name is never taken for a list of letters.

    Args:
        given: One value or several.

    >>> listed("ltas"), listed(("mfcc", "ltas"))
    (['ltas'], ['mfcc', 'ltas'])
    """
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    return [*given] if is_several else [given]


def names_in(given: Any) -> list[Any]:
    """As `listed`, but one text may hold several names, as on the command line.

    Args:
        given: One value, several, or names between commas.

    >>> names_in("sex, age"), names_in(["a,b"])
    (['sex', 'age'], ['a,b'])
    """
    if isinstance(given, str):
        return [name for name in map(str.strip, given.split(",")) if name]
    return listed(given)
