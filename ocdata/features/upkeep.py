"""Listing features, and removing arrays that nothing uses."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ocdata.digests import value_digest
from ocdata.extras import has_extra
from ocdata.features.registry import feature_names, find_feature
from ocdata.features.shards import open_shard, write_shard
from ocdata.study.settings import Settings
from ocdata.study.storage import Transaction
from ocdata.study.study import Study


@dataclass
class Pruned:
    arrays: int = 0
    shards: int = 0
    bytes: int = 0


def list_features(study: Study | None) -> list[dict[str, Any]]:
    settings = study.settings if study else Settings()
    stored: dict[str, set[str]] = {}
    for folder in _feature_folders(study.root) if study else ():
        shards = [shard for path in folder.glob("*.h5") if (shard := open_shard(path))]
        if shards:
            entries = stored.setdefault(_settings_digest(shards[0].about().definition), set())
            entries.update(entry for shard in shards for entry in shard.entries)
    features = [find_feature(name, settings) for name in feature_names(settings)]
    return [
        {
            "name": feature.name,
            "description": feature.description,
            "frames": feature.has_frames,
            "extra": feature.extractor.extra,
            "installed": has_extra(feature.extractor.extra),
            "cached": len(stored.get(_settings_digest(feature.settings), ())),
            "settings": feature.recipe,
        }
        for feature in features
    ]


def collect_garbage(study: Study, *, dry_run: bool = False) -> Pruned:
    """Remove arrays whose recording or settings no version, manifest, preset or run uses."""
    with study.storage.writing() as transaction:
        study.storage.require_no_jobs()
        manifests = [study.manifest()]
        manifests += [study.dataset(n, allow_revoked=True).manifest for n in study.dataset_names()]
        recordings = set().union(*(m.distinct("recordings", "recording") for m in manifests))
        presets = {
            _settings_digest(find_feature(name, study.settings).settings)
            for name in feature_names(study.settings)
        }
        keys_of_runs = {
            key
            for path in study.root.glob("runs/*/settings.json")
            for key in json.loads(path.read_text(encoding="utf-8"))["feature_keys"]
        }

        def is_used(key: str, definition: dict[str, Any]) -> bool:
            return key in keys_of_runs or _settings_digest(definition) in presets

        return prune(study.root, None if dry_run else transaction, recordings, is_used)


def prune(
    root: Path,
    transaction: Transaction | None,
    recordings: set[str],
    is_used: Callable[[str, dict[str, Any]], bool] = lambda key, definition: True,
) -> Pruned:
    """Keep one array for each of these recordings. HDF5 does not erase, so shards are rewritten."""
    pruned = Pruned()
    for folder in _feature_folders(root):
        seen: set[str] = set()
        for path in sorted(folder.glob("*.h5")):
            shard, kept = open_shard(path), []
            if shard and is_used(folder.name, (about := shard.about()).definition):
                kept = [
                    e for e in shard.entries if e.partition("-")[0] in recordings and e not in seen
                ]
                seen.update(kept)
                if len(kept) == len(shard.entries):
                    continue
            total = len(shard.entries) if shard else 0
            pruned.arrays += total - len(kept)
            pruned.shards += 1
            pruned.bytes += round(path.stat().st_size * (1 - len(kept) / max(total, 1)))
            if transaction:
                transaction.delete(path.relative_to(root).as_posix())
            if transaction and shard and kept:
                staged = transaction.path(f"features/{folder.name}/{path.name}").parent
                write_shard(staged, about, {entry: shard.read(entry) for entry in kept})
        if transaction and not seen:
            transaction.delete(f"features/{folder.name}")
    return pruned


def _feature_folders(root: Path) -> list[Path]:
    return sorted(root.glob(f"features/*-{'[0-9a-f]' * 16}/"))


def _settings_digest(definition: dict[str, Any]) -> str:
    """Without the weights, whose digest would mean downloading every model."""
    return value_digest({name: value for name, value in definition.items() if name != "weights"})
