"""Optional dependencies, named in the error when they are absent."""

from importlib.util import find_spec

from ocdata.core.errors import UsageError

MODULES = {
    "neural": ("tensorflow", "keras"),
    "pretrained": ("torch", "transformers"),
    "voice": ("parselmouth", "pocketsphinx"),
    "cluster": ("distributed",),
}


def has_extra(extra: str | None) -> bool:
    return extra is None or all(find_spec(module) for module in MODULES[extra])


def require_extra(extra: str | None, purpose: str) -> None:
    if not has_extra(extra):
        raise UsageError(
            f'{purpose} needs the "{extra}" extra. In the oc checkout, run: '
            f'pip install ".[{extra}]"'
        )
