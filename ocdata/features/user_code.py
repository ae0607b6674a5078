"""What keeps the cache key of a user's own extractor from going stale."""

import dis
import json
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import xxhash

from ocdata.core.digests import value_digest
from ocdata.core.errors import UsageError
from ocdata.features.extractor import Extractor, settings_of

SCRIPT = "__main__"  # the module of whatever a script or a notebook defines


def require_keyable(extractor: Extractor) -> None:
    """Refuse an extractor whose settings would not all enter the cache key."""
    if not isinstance(extractor, Extractor):
        raise UsageError(
            "A Feature takes an instance of a subclass of ocdata.Extractor, such as Crest(), "
            f"and {extractor!r} is not one."
        )
    kind = type(extractor)
    own_classes = [vars(base) for base in kind.mro() if issubclass(base, Extractor)]
    if any("__init__" in own and "__dataclass_fields__" not in own for own in own_classes):
        raise UsageError(
            f"What {kind.__name__}.__init__ stores would not enter the cache key. Decorate the "
            "class with @dataclass(frozen=True), and make each setting a field."
        )
    for name, value in settings_of(extractor).items():
        try:
            json.dumps(value)
        except TypeError:
            raise UsageError(
                f"The setting {name} of {kind.__name__} is a {type(value).__name__}, which cannot "
                "enter the cache key. Use numbers, text, or tuples of those."
            ) from None


def script_digest(extractor: Extractor) -> str | None:
    """A digest of an extractor's code, if a script or a notebook defines it.

    Nobody raises `version` on each edit of a cell, and two scripts may use one class name. The
    digest covers the functions and constants of the same script that the methods use.
    """
    kind = type(extractor)
    if kind.__module__ != SCRIPT:
        return None
    return value_digest(_described(kind, set()))


def _described(value: Any, seen: set[int]) -> Any:
    """A JSON value that is equal for equal code, in any process."""
    match value:
        case None | bool() | int() | float() | str() | bytes():
            return repr(value)
        case tuple() | list():
            return [_described(inner, seen) for inner in value]
        case dict():
            return _described(list(value.items()), seen)
        case np.ndarray() | np.generic():
            return [value.shape, xxhash.xxh3_128_hexdigest(value.tobytes())]
        case set() | frozenset():
            return sorted(map(repr, value))
        case staticmethod() | classmethod():
            return _described(value.__func__, seen)
        case property():
            return _described(value.fget, seen)
        case CodeType():
            return [value.co_code.hex(), value.co_names, _described(value.co_consts, seen)]
        case FunctionType() | type() if value.__module__ == SCRIPT and id(value) not in seen:
            seen.add(id(value))
            return _described(_parts(value), seen)
    return None


def _parts(value: FunctionType | type) -> tuple[Any, ...]:
    if isinstance(value, type):
        members = [item for item in vars(value).items() if not item[0].startswith("__")]
        return (*value.__bases__, *members)
    used = tuple(value.__globals__.get(name) for name in _names(value.__code__))
    enclosed = tuple(cell.cell_contents for cell in value.__closure__ or ())
    return value.__code__, value.__defaults__, used, enclosed


def _names(code: CodeType) -> Iterator[str]:
    """The global names that a function may read, in its comprehensions and inner functions too."""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
