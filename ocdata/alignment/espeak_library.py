"""Finding libespeak-ng, its languages, and passing it a request."""

import json
import os
import subprocess
import sys
from ctypes.util import find_library
from functools import cache
from pathlib import Path
from typing import Any

from ocdata.core.errors import OcError, UsageError

LIBRARY_VARIABLE = "OC_ESPEAK_LIBRARY"
# Where Homebrew and the Windows installer put it, which the system does not search.
INSTALLED_AT = (
    "/opt/homebrew/lib/libespeak-ng.dylib",
    "C:/Program Files/eSpeak NG/libespeak-ng.dll",
)
# espeak-ng's plain "en" is British, and has no r after a vowel. Most English recognisers have.
# Its plain Mandarin voice reads the pinyin of its own dictionary as English.
DEFAULT_DIALECTS = {"en": "en-us", "zh": "cmn-latn-pinyin", "cmn": "cmn-latn-pinyin"}
TIMEOUT_SECONDS = 300


def has_espeak() -> bool:
    """Whether espeak-ng is installed, which cutting and aligning need.

    Returns:
        True if its library is found.
    """
    return _library() is not None


def require_espeak() -> str:
    """The library's name or path."""
    if library := _library():
        return library
    if path := os.environ.get(LIBRARY_VARIABLE):
        raise UsageError(
            f"{LIBRARY_VARIABLE} names {path}, which is not a file. Correct it, or unset it."
        )
    raise UsageError(
        "Aligning speech with its text needs the program espeak-ng, which was not found.\n"
        'Install it with "sudo apt install espeak-ng" (Linux), "brew install espeak-ng" (macOS), '
        "or the Windows installer from github.com/espeak-ng/espeak-ng/releases. If it is "
        f"installed, set {LIBRARY_VARIABLE} to the path of its library."
    )


def espeak_version() -> str:
    return str(_description(require_espeak())["version"])


def require_language(language: str | None) -> str:
    """Refuse work on texts that espeak-ng could not speak.

    Args:
        language: A study's language, such as "nl", or None if it names none.

    Returns:
        The language or dialect in which espeak-ng will speak, such as "en-us" for "en".

    Raises:
        UsageError: If there is no language, or espeak-ng is not installed or does not speak it.
    """
    if not language:
        raise UsageError(
            "The study names no language, so oc does not know how its texts are pronounced.\n"
            'Add a line such as language = "nl" to oc.toml.'
        )
    require_espeak()
    if not speaks(language):
        raise UsageError(
            f'espeak-ng does not speak the language "{language}".\nIn oc.toml, set language to a '
            'code that "espeak-ng --voices" lists, such as nl, en or de.'
        )
    return _dialect(language)


def speaks(language: str) -> bool:
    """Whether espeak-ng is installed, and has a voice for this language."""
    return has_espeak() and _dialect(language) in _description(require_espeak())["voices"]


def voice_of(language: str | None) -> str:
    dialect = require_language(language)
    return str(_description(require_espeak())["voices"][dialect])


def ask(library: str, **request: object) -> tuple[dict[str, Any], bytes]:
    """The answer to a request, and the 16-bit samples of what was spoken."""
    script = Path(__file__).with_name("espeak_process.py")
    try:
        finished = subprocess.run(
            [sys.executable, "-I", "-S", str(script)],
            input=json.dumps({"library": library, **request}).encode(),
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise OcError("espeak-ng did not answer. Check that it is installed whole.") from None
    if finished.returncode:
        lines = finished.stderr.decode(errors="replace").strip().splitlines()
        raise OcError(
            f"espeak-ng failed ({lines[-1] if lines else 'it crashed'}).\nCheck that {library} is "
            "espeak-ng's library, and that the text holds only words."
        )
    header, _, samples = finished.stdout.partition(b"\n")
    return json.loads(header), samples


def _dialect(language: str) -> str:
    return DEFAULT_DIALECTS.get(language.lower(), language.lower())


def _library() -> str | None:
    if path := os.environ.get(LIBRARY_VARIABLE):
        return path if Path(path).is_file() else None
    return _system_library()


@cache
def _system_library() -> str | None:
    return find_library("espeak-ng") or next(filter(os.path.isfile, INSTALLED_AT), None)


@cache
def _description(library: str) -> dict[str, Any]:
    return ask(library)[0]
