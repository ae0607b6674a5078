"""A frozen dataset version: its rows, and its arrays."""

import html
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ocdata.audio.sound import Span
from ocdata.audio.store import StoredRecording
from ocdata.core.arguments import names_in
from ocdata.core.errors import OcError, Problem, Refusal, count, unknown_name
from ocdata.datasets.frozen import Frozen
from ocdata.features.arrays import FeatureArrays, Frames, joined_columns, labelled
from ocdata.features.feature import Feature
from ocdata.features.pretrained.extractor import in_study
from ocdata.features.registry import find_feature
from ocdata.features.store import Built, FeatureStore
from ocdata.manifest.folder import StudyFolder
from ocdata.manifest.labels import joined
from ocdata.manifest.manifest import Manifest, Values

if TYPE_CHECKING:
    import xarray as xr

Names = str | Feature | Sequence[str | Feature]
COORDINATES = ["recording", "speaker", "visit", "stimulus", "group", "sex"]


class Dataset:
    def __init__(self, study: StudyFolder, frozen: Frozen) -> None:
        self.study, self.settings, self.frozen = study, study.settings, frozen
        self.name: str = frozen.header["name"]
        self.fingerprint: str = frozen.header["fingerprint"]
        self.manifest: Manifest = frozen.manifest

    @classmethod
    def open(cls, study: StudyFolder, name: str, *, allow_revoked: bool = False) -> "Dataset":
        with study.storage.reading():
            if name not in (names := study.dataset_names()):
                raise unknown_name("dataset version", name, names)
            frozen = Frozen.read(study.root / "datasets" / name)
        frozen.header["name"] = name
        if frozen.header.get("revoked") and not allow_revoked:
            raise OcError(
                f"{name} was revoked when a participant withdrew. For the same selection without "
                f"them, run: oc dataset create NEW --from {name}"
            )
        return cls(study, frozen)

    def __repr__(self) -> str:
        speakers, recordings = (len(self.manifest[name]) for name in ("speakers", "recordings"))
        size = f"{count(speakers, 'speaker')}, {count(recordings, 'recording')}"
        return f"<Dataset {self.name} ({self.fingerprint[:12]}): {size}>"

    def _repr_html_(self) -> str:
        groups = self._recordings.groupby("group", dropna=False).agg(
            speakers=("speaker", "nunique"),
            recordings=("recording", "size"),
            mean_age=("age", "mean"),
        )
        return f"<p>{html.escape(repr(self)[1:-1])}</p>{groups.round(1).to_html()}"

    @property
    def recordings(self) -> pd.DataFrame:
        """One row a recording, joined with its speaker, visit and scores."""
        return self._recordings.copy()

    @property
    def is_synthetic(self) -> bool:
        """Whether any recording has `origin` synthetic, as the demo's have."""
        return "origin" in self._recordings and bool(
            (self._recordings["origin"] == "synthetic").any()
        )

    def summary(self) -> dict[str, Any]:
        header = {key: value for key, value in self.frozen.header.items() if key != "files"}
        seconds = sum(float(row["duration"]) for row in self.manifest.rows("recordings"))
        sizes = {name: len(self.manifest[name]) for name in ("speakers", "visits", "recordings")}
        return {"revoked": None, **header, **sizes, "minutes": round(seconds / 60, 1)}

    def only(self, recordings: Iterable[str]) -> "Dataset":
        """A view of some recordings, to build and read their arrays alone."""
        kept = self._recordings["recording"].isin(list(recordings))
        if kept.all():
            return self
        view = Dataset(self.study, self.frozen)
        view._recordings = self._recordings[kept].reset_index(drop=True)
        return view

    @contextmanager
    def job(self) -> Iterator[Path]:
        """For work that writes about this stored version. Nobody can withdraw meanwhile."""
        with self.study.storage.job() as scratch:
            Dataset.open(self.study, self.name)  # refuses if it was revoked since it was opened
            yield scratch

    def feature(self, name: str | Feature) -> Feature:
        return in_study(find_feature(name, self.settings), self.study.root)

    def features(self, names: Names) -> "xr.DataArray":
        """(recording, feature). Frames are pooled into their mean, SD and SD of deltas.

        Several features are joined, and their columns are then labelled NAME:LABEL.
        """
        parts = [self.arrays(name) for name in names_in(names)]
        columns = joined_columns(parts)
        if len(parts) > 1:
            pairs = zip(columns["source"], columns["feature"], strict=True)
            columns["feature"] = [f"{source}:{label}" for source, label in pairs]
        values, rows = np.hstack([part.vectors() for part in parts]), self._recordings[COORDINATES]
        return labelled(values, columns, "recording", rows, *(part.feature for part in parts))

    def frames(self, name: str | Feature) -> Frames:
        """Each recording's (time, feature) array, read on demand."""
        return Frames(self.arrays(name), self._recordings)

    def chunks(self, name: str | Feature) -> "xr.DataArray":
        """(chunk, feature). Each chunk has its recording, speaker and time as coordinates."""
        arrays = self.arrays(name)
        vectors, owners, times = [], [], []
        for position in range(len(arrays)):
            seconds = arrays.rows(position).seconds
            for part in arrays.chunk_slices(position):
                vectors.append(arrays.vector(position, part))
                owners.append(position)
                times.append(seconds[part.start])
        along = self._recordings[COORDINATES].iloc[owners].assign(time=times)
        values = np.reshape(vectors, (len(owners), len(arrays.vector_columns["feature"])))
        return labelled(values, arrays.vector_columns, "chunk", along, arrays.feature)

    def arrays(self, name: str | Feature) -> FeatureArrays:
        """A feature's arrays in the order of `recordings`, built first if they are missing."""
        feature, store = self.feature(name), FeatureStore(self.study.storage)
        entries = [feature.entry(stored.recording, stored.text) for stored in self.stored]
        if not (index := store.index(feature)).keys() >= set(entries):
            self.require_built([feature])
            index = store.index(feature)
        return FeatureArrays(feature, [(index[entry], entry) for entry in entries])

    def build(
        self,
        names: Names,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> dict[str, Built]:
        features = [self.feature(name) for name in names_in(names)]
        return FeatureStore(self.study.storage).build(self.stored, features, jobs, scheduler)

    def require_built(
        self,
        names: Names,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.refuse_failures(self.build(names, jobs=jobs, scheduler=scheduler))

    def refuse_failures(self, built: dict[str, Built]) -> None:
        problems = []
        for name, report in built.items():
            for recording, reason in report.failed.items():
                row = self.manifest["recordings"][recording,]
                which = f"{recording} ({row.get('original', 'no file name')})"
                problems.append(Problem(name, reason, column=which, speaker=row["speaker"]))
        if problems:
            raise Refusal(problems, "the other recordings' arrays are kept")

    @cached_property
    def stored(self) -> list[StoredRecording]:
        """Where each recording's samples lie, in the order of `recordings`."""
        rows = self.manifest["recordings"]
        return [
            stored_recording(self.manifest, rows[name,]) for name in self._recordings["recording"]
        ]

    @cached_property
    def _recordings(self) -> pd.DataFrame:
        return joined(self.manifest, self.frozen.labels)


def stored_recording(manifest: Manifest, row: Values) -> StoredRecording:
    text = manifest["stimuli"].get((row.get("stimulus", ""),), {}).get("text")
    start, end = (float(row[name]) if name in row else None for name in ("start", "end"))
    span = Span(row["channel"], start, end)
    return StoredRecording(
        row["recording"], row["audio"], span, float(row.get("duration", 0)), text
    )
