"""Digests of files and of JSON values."""

import hashlib
import json
from pathlib import Path

import xxhash


def file_digest(path: Path) -> str:
    """XXH3-128, which keeps up with the disk. It guards against accidents, not against forgery.

    Args:
        path: The file.
    """
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def value_digest(value: object) -> str:
    """SHA-256 of a value. The order of keys does not matter, and 5 is the same as 5.0.

    Args:
        value: Anything that JSON can hold.
    """
    canonical = json.loads(json.dumps(value), parse_int=float)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()
