"""Removing arrays that nothing uses."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ocdata.datasets.dataset import Dataset
from ocdata.features.listing import feature_folders, settings_digest
from ocdata.features.registry import feature_names, find_feature
from ocdata.features.shards import open_shard, write_shard
from ocdata.manifest.folder import StudyFolder
from ocdata.storage.transactions import Transaction


@dataclass
class Pruned:
    arrays: int = 0
    shards: int = 0
    bytes: int = 0


def collect_garbage(study: StudyFolder, *, dry_run: bool = False) -> Pruned:
    """Remove arrays whose recording or settings no version, manifest, preset or run uses."""
    with study.storage.writing() as transaction:
        study.storage.require_no_jobs()
        manifests = [study.manifest()]
        manifests += [
            Dataset.open(study, n, allow_revoked=True).manifest for n in study.dataset_names()
        ]
        recordings = set().union(*(m.distinct("recordings", "recording") for m in manifests))
        presets = {
            settings_digest(find_feature(name, study.settings).settings)
            for name in feature_names(study.settings)
        }
        keys_of_runs = {
            key
            for path in study.root.glob("runs/*/settings.json")
            for key in json.loads(path.read_text(encoding="utf-8"))["feature_keys"]
        }

        def is_used(key: str, definition: dict[str, Any]) -> bool:
            return key in keys_of_runs or settings_digest(definition) in presets

        return prune(study.root, None if dry_run else transaction, recordings, is_used)


def prune(
    root: Path,
    transaction: Transaction | None,
    recordings: set[str],
    is_used: Callable[[str, dict[str, Any]], bool] = lambda key, definition: True,
) -> Pruned:
    """Keep one array for each of these recordings. HDF5 does not erase, so shards are rewritten."""
    pruned = Pruned()
    for folder in feature_folders(root):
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
