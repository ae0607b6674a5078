"""Runners by name, the papers' presets of them, and the settings that a user changes."""

import itertools
import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from pkgutil import resolve_name
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ocdata.core.errors import UsageError, unknown_name
from ocmodels.runners.base import Runner

RUNNERS = {
    "lr": "lr:Lr",
    "svm": "svm:Svm",
    "mlp": "mlp:Mlp",
    "lightgbm": "boosting:LightGbm",
    "lasso": "lasso:Lasso",
    "ridge": "ridge:Ridge",
    "gmm": "gmm:Gmm",
    "cnn1d": "cnn1d:Cnn1d",
    "dilated-resnet": "dilated_resnet:DilatedResnet",
    "resnet50": "resnet50:Resnet50",
}
MAX_COMBINATIONS = 500


@cache
def recipes() -> dict[str, dict[str, Any]]:
    found = sorted(files("oc.manifests").joinpath("recipes").iterdir(), key=lambda file: file.name)
    return {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text(encoding="utf-8"))
        for file in found
        if file.name.endswith(".toml")
    }


def presets() -> dict[str, dict[str, Any]]:
    return {
        name: preset for recipe in recipes().values() for name, preset in recipe["models"].items()
    }


def runner_class(name: str) -> type[Runner]:
    base = presets().get(name, {}).get("from", name)
    if base not in RUNNERS:
        raise unknown_name("model", name, [*RUNNERS, "auto", *presets()])
    found: type[Runner] = resolve_name(f"ocmodels.runners.{RUNNERS[base]}")
    return found


def make_runners(name: str, params: Mapping[str, Any]) -> list[Runner]:
    """One runner, or one for each combination of the settings that have several values."""
    kind, preset = runner_class(name), presets().get(name, {})
    adapter: TypeAdapter[Runner] = TypeAdapter(kind)
    allowed = {setting.lower(): setting for setting in asdict(adapter.validate_python({}))}
    options: dict[str, list[Any]] = {}
    for written, value in {**kind.grid, **preset, **params}.items():
        if written == "from":
            continue
        if (setting := allowed.get(written.lower().replace("-", "_"))) is None:
            raise unknown_name(f"{name} setting", written, list(allowed.values()))
        options[setting] = _values(
            adapter, setting, _parsed(value) if isinstance(value, str) else value
        )
    combinations = list(
        itertools.islice(itertools.product(*options.values()), MAX_COMBINATIONS + 1)
    )
    if len(combinations) > MAX_COMBINATIONS:
        raise UsageError(f"At most {MAX_COMBINATIONS} combinations of settings can be tuned.")
    return [
        adapter.validate_python(dict(zip(options, values, strict=True))) for values in combinations
    ]


def _values(adapter: TypeAdapter[Runner], setting: str, value: Any) -> list[Any]:
    """A list is one value where the setting takes a list, and otherwise values to tune over."""
    readings = [
        [value],
        [[value]],
        *([list(value)] if isinstance(value, list | tuple) and value else []),
    ]
    reasons = []
    for values in readings:
        try:
            for one in values:
                adapter.validate_python({setting: one})
            return values
        except ValidationError as error:
            reasons.append(error.errors()[0]["msg"])
    reason = reasons[2] if len(reasons) > 2 else reasons[0]
    raise UsageError(f"The setting {setting} cannot be {json.dumps(value)}. {reason}.")


def _parsed(text: str) -> Any:
    """
    >>> _parsed("0.1,1"), _parsed("rbf"), _parsed("none"), _parsed("cancer:5")
    ([0.1, 1], 'rbf', None, {'cancer': 5})
    """
    parts = [part.strip() for part in text.strip("[]() ").split(",")]
    if all(":" in part for part in parts):
        return {part.rpartition(":")[0]: _parsed(part.rpartition(":")[2]) for part in parts}
    if len(parts) > 1:
        return [_parsed(part) for part in parts if part]
    with suppress(ValueError):
        return json.loads(parts[0].lower().replace("none", "null"))
    return parts[0]
