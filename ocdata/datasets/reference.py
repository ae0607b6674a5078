"""A version's control speakers, as the reference of the features that are scored against them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ocdata.alignment.reference import MIN_REFERENCES
from ocdata.audio.store import StoredRecording
from ocdata.features.extractor import DerivedExtractor, SourceRows
from ocdata.features.feature import Feature
from ocdata.features.store import FeatureStore


class ControlReference:
    """Made from the whole version, and shared by its views. Nothing of it is stored."""

    def __init__(
        self, store: FeatureStore, recordings: pd.DataFrame, stored: Sequence[StoredRecording]
    ) -> None:
        self._store = store
        self._made: dict[object, Any] = {}
        # One reading of each text a control. IDs are digests, so neither the choice nor the order
        # depends on speakers' codes or on the order of rows.
        readings: dict[str, dict[str, StoredRecording]] = defaultdict(dict)
        rows = zip(stored, recordings["speaker"], recordings["control"].fillna(False), strict=True)
        for recording, speaker, is_control in sorted(rows, key=lambda row: row[0].recording):
            if is_control and recording.text:
                readings[speaker].setdefault(recording.text, recording)
        self._readings = sorted(readings.items(), key=lambda item: -len(item[1]))

    def recordings(self, feature: Feature) -> list[tuple[str, StoredRecording]]:
        """Those that a feature is scored against, with their speakers: who read most, first."""
        extractor = feature.extractor
        if not isinstance(extractor, DerivedExtractor) or len(self._readings) < MIN_REFERENCES:
            return []
        chosen = self._readings[: extractor.controls_wanted()]
        return [(speaker, recording) for speaker, own in chosen for recording in own.values()]

    def of(self, feature: Feature) -> Any:
        """What the feature's extractor makes of them, if anything. What is missing is built."""
        extractor, source = feature.extractor, feature.source
        if not isinstance(extractor, DerivedExtractor) or not (wanted := self.recordings(feature)):
            return None
        entries = tuple(source.entry(stored.recording, stored.text) for _, stored in wanted)
        if (feature.key, entries) not in self._made:
            if not (index := self._store.index(source)).keys() >= set(entries):
                self._store.build([stored for _, stored in wanted], [source])
                index = self._store.index(source)
            # A recording that the extractor cannot take is no reference.
            controls = [
                SourceRows(index[entry].read(entry).values, stored.text, speaker)
                for entry, (speaker, stored) in zip(entries, wanted, strict=True)
                if entry in index
            ]
            self._made[feature.key, entries] = extractor.reference(controls)
        return self._made[feature.key, entries]
