"""The features that a study knows, and how many arrays of each it has stored."""

from pathlib import Path
from typing import Any

from ocdata.core.digests import value_digest
from ocdata.core.extras import has_extra
from ocdata.features.registry import feature_names, find_feature
from ocdata.features.shards import open_shard
from ocdata.manifest.folder import StudyFolder
from ocdata.storage.settings import Settings


def list_features(study: StudyFolder | None) -> list[dict[str, Any]]:
    settings = study.settings if study else Settings()
    stored: dict[str, set[str]] = {}
    for folder in feature_folders(study.root) if study else ():
        shards = [shard for path in folder.glob("*.h5") if (shard := open_shard(path))]
        if shards:
            entries = stored.setdefault(settings_digest(shards[0].about().definition), set())
            entries.update(entry for shard in shards for entry in shard.entries)
    features = [find_feature(name, settings) for name in feature_names(settings)]
    return [
        {
            "name": feature.name,
            "description": feature.description,
            "frames": feature.has_frames,
            "extra": feature.extractor.extra,
            "installed": has_extra(feature.extractor.extra),
            "cached": len(stored.get(settings_digest(feature.settings), ())),
            "settings": feature.recipe,
        }
        for feature in features
    ]


def feature_folders(root: Path) -> list[Path]:
    return sorted(root.glob(f"features/*-{'[0-9a-f]' * 16}/"))


def settings_digest(definition: dict[str, Any]) -> str:
    """Without the weights, whose digest would mean downloading every model."""
    return value_digest({name: value for name, value in definition.items() if name != "weights"})
