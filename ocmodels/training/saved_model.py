"""A run's one fitted model, in formats that run no code on loading: skops and .keras."""

import shutil
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ocdata.core.digests import file_digest
from ocdata.core.errors import OcError, listing
from ocmodels.runners.backend import keras
from ocmodels.runners.base import Model
from ocmodels.runners.neural import NeuralModel
from ocmodels.training.files import HASHES, read_json, write_hashes

MODEL, NETWORK = "model.skops", "network.keras"


def save_model(run_folder: Path, scratch: Path, candidate: int, model: Model) -> None:
    staged = scratch / "model"
    staged.mkdir()
    if isinstance(model, NeuralModel):
        model.network.save(staged / NETWORK)
        model = replace(model, network=None)
    _skops().dump({"candidate": candidate, "model": model}, staged / MODEL)
    write_hashes(staged, list(staged.iterdir()))
    if not has_model(run_folder):  # an identical run may have finished meanwhile
        shutil.rmtree(run_folder / "model", ignore_errors=True)
        staged.rename(run_folder / "model")


def has_model(run_folder: Path) -> bool:
    folder = run_folder / "model"
    return (folder / HASHES).exists() and all(
        (folder / name).exists() and file_digest(folder / name) == digest
        for name, digest in read_json(folder / HASHES).items()
    )


def load_model(run_folder: Path) -> tuple[int, Model]:
    path = run_folder / "model" / MODEL
    types = _skops().get_untrusted_types(file=path)
    if foreign := [name for name in types if not _is_ours(name)]:
        raise OcError(f"{path} holds {listing(foreign)}, which oc never saves. It was not loaded.")
    stored = _skops().load(path, trusted=types)
    model = stored["model"]
    if isinstance(model, NeuralModel):
        model.network = keras().saving.load_model(
            path.with_name(NETWORK), compile=False, safe_mode=True
        )
    return stored["candidate"], model


def _is_ours(name: str) -> bool:
    module, _, kind = name.rpartition(".")
    return module.startswith("ocmodels.runners.") and kind.endswith(
        ("Model", "Scaler", "Kernel", "Feed")
    )


def _skops() -> Any:
    """skops walks all of scikit-learn on import, which would load torch and Dask for seconds."""
    adapters = (f"sklearn.externals.array_api_compat.{name}" for name in ("torch", "dask"))
    hidden = [name for name in adapters if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        return import_module("skops.io")
    finally:
        for name in hidden:
            del sys.modules[name]
