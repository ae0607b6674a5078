"""From a run's options to its experiment and folds."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

import ocdata
from ocdata.core.errors import OcError, UsageError, count, listing
from ocdata.core.extras import has_extra, require_extra
from ocmodels.examples import Inputs, Place
from ocmodels.runners.base import Runner
from ocmodels.runners.registry import RUNNERS, make_runners, runner_class
from ocmodels.splits import Fold, checked, folds_of, make_folds
from ocmodels.tasks import Task, make_task, require_learnable
from ocmodels.training.experiment import Candidate, Experiment
from ocmodels.training.options import Options

DEFAULT_FEATURE = "mfcc"
FEATURE_FOR = {"dilated-resnet": "kaldi-spectrogram", "cnn1d": "ltas", "resnet50": "kim-resnet50"}
AUTO_FEATURES = (("mfcc",), ("ltas",), ("voice",), ("mfcc", "voice"), ("embedding",))
TUNED_REPEATS = 3  # choosing a layer or a model inside each fold multiplies the work


class Plan:
    """`versions` is the training version, and perhaps a test version."""

    def __init__(
        self,
        versions: Sequence[ocdata.Dataset],
        options: Options,
        features: Sequence[ocdata.Feature] = (),
    ) -> None:
        self.versions = list(versions)
        if len(versions) > 1:
            _require_disjoint(*versions)
        self.labelled = make_task(versions, options.task, options.classes)
        given = {feature.name: feature for feature in features}
        asked = [versions[0].feature(given.get(name, name)) for name in options.features]
        model = options.model or _default_model(self.labelled, asked)
        if model == "auto" and options.params:
            raise UsageError(
                "--param sets one model's settings, so it cannot go with --model auto."
            )
        self.feature_sets = self._feature_sets(model, options.features)
        names = dict.fromkeys(itertools.chain(*self.feature_sets))
        self.features = {name: versions[0].feature(given.get(name, name)) for name in names}
        self.options = replace(
            options, model=model, features=options.features or ([] if model == "auto" else [*names])
        )
        self.model = model
        self.no_speech: list[str] = []  # known once `task` is
        self._runners = self._make_runners()

    def build(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        for version in self.versions:
            used = self.labelled.table["recording"]
            version.only(used).require_built(
                [*self.features.values()], jobs=jobs, scheduler=scheduler
            )

    @cached_property
    def task(self) -> Task:
        """The labelled recordings that have speech."""
        task = self.labelled
        if self.options.test_sets:
            task = task.take(
                task.table["speaker"].isin([*itertools.chain(*self.options.test_sets)]).to_numpy()
            )
        has_rows = np.ones(len(task.y), bool)
        for feature in self.features.values():
            has_rows &= [bool(arrays.chunk_slices(at)) for arrays, at in self.places(feature, task)]
        if not has_rows.all():
            self.no_speech = silent = task.table.loc[~has_rows, "recording"].tolist()
            note = (
                f"Left out, as VAD leaves nothing: {count(len(silent), 'recording')} "
                f"({listing(silent)})."
            )
            task = replace(task.take(has_rows), notes=(*task.notes, note))
            require_learnable(task)
        return task

    def places(self, feature: ocdata.Feature, task: Task) -> list[Place]:
        """Where each of the task's recordings has its values."""
        found: dict[str, Place] = {}
        for version in self.versions:
            part = version.only(task.table["recording"])
            arrays = part.arrays(feature)
            found |= {stored.recording: (arrays, at) for at, stored in enumerate(part.stored)}
        return [found[recording] for recording in task.table["recording"]]

    def inputs(self, places: dict[str, list[Place]]) -> Inputs:
        """Of the features in `places`, joined."""
        if self.takes_frames(list(places)):
            return Inputs.of_frames(*places.values())
        return Inputs.of_vectors(list(places.values()))

    def takes_frames(self, names: Sequence[str]) -> bool:
        takes = self._runners[0][1].takes
        return takes == "frames" or (takes == "either" and self._is_frames(names))

    def seconds(self, jobs: int | None = None) -> float:
        """Roughly how long fitting all folds takes here."""
        return len(self.folds) * self.experiment.seconds_a_fold() / self.experiment.workers(jobs)

    def forget_inputs(self) -> None:
        vars(self).pop("experiment", None)

    @cached_property
    def experiment(self) -> Experiment:
        places = {name: self.places(feature, self.task) for name, feature in self.features.items()}
        candidates = []
        for names in self.feature_sets:
            inputs = self.inputs({name: places[name] for name in names})
            # Middle layers first: they are the fallback when there are too few speakers to tune.
            layers = sorted(inputs.layers, key=lambda layer: abs(layer - np.median(inputs.layers)))
            views: dict[float | None, Inputs] = {layer: inputs.of_layer(layer) for layer in layers}
            candidates += [
                Candidate(model, runner, names, view, layer)
                for layer, view in (views or {None: inputs}).items()
                for model, runner in self._runners
            ]
        return Experiment(self.task, candidates, self.options.seed)

    @cached_property
    def folds(self) -> list[Fold]:
        return self.folds_for(self.task)

    def folds_for(self, task: Task, repeats: int | None = None) -> list[Fold]:
        """The folds of this task, or of the same recordings under other labels."""
        options = self.options
        if len(self.versions) > 1:
            sides = [np.unique(task.speaker[task.table["version_number"] == n]) for n in (1, 0)]
            if not len(sides[0]):
                raise OcError(f"Nobody in {self.versions[1].name} has a known {task.column}.")
            return checked(task, [Fold(sides[0], sides[1])])
        if options.test_sets:
            return folds_of(task, [(0, test, None) for test in options.test_sets])[
                : options.most_folds
            ]
        usual = self._runners[0][1].repeats
        if self.model == "auto" or any(c.layer is not None for c in self.experiment.candidates):
            usual = min(usual, TUNED_REPEATS)
        repeats = repeats or options.repeats or usual
        return make_folds(task, options.split, options.folds, repeats, options.seed)[
            : options.most_folds
        ]

    def caveats(self) -> list[str]:
        language = self.versions[0].settings.language
        found = (feature.extractor.caveat(language) for feature in self.features.values())
        return list(dict.fromkeys(filter(None, found)))

    def _feature_sets(self, model: str, asked: Sequence[str]) -> list[tuple[str, ...]]:
        if model != "auto":
            kind = runner_class(model)
            usual = next(
                (f for name, f in FEATURE_FOR.items() if runner_class(name) is kind),
                DEFAULT_FEATURE,
            )
            return [tuple(asked) or (usual,)]
        if asked:
            return list(dict.fromkeys([*((name,) for name in asked), tuple(asked)]))
        version = self.versions[0]
        return [
            s
            for s in AUTO_FEATURES
            if all(has_extra(version.feature(n).extractor.extra) for n in s)
        ]

    def _make_runners(self) -> list[tuple[str, Runner]]:
        is_regression = self.labelled.is_regression
        if self.model == "auto":
            models = ("ridge", "svm") if is_regression else ("svm", "lr")
            return [(model, runner) for model in models for runner in make_runners(model, {})]
        kind = runner_class(self.model)
        if not (kind.regresses if is_regression else kind.classifies):
            able = [
                n
                for n in RUNNERS
                if getattr(runner_class(n), "regresses" if is_regression else "classifies")
            ]
            other = " Or take its numbers as classes with --classes." if is_regression else ""
            what = "a number" if is_regression else "a class"
            raise UsageError(
                f"{self.model} cannot predict {what}. These can: {listing(able, 20)}.{other}"
            )
        if not self._fits(kind, self.feature_sets[0]):
            raise UsageError(self._misfit(kind))
        require_extra(kind.extra, f"The model {self.model}")
        return [(self.model, runner) for runner in make_runners(self.model, self.options.params)]

    def _is_frames(self, names: Sequence[str]) -> bool:
        return len(names) == 1 and self.features[names[0]].has_frames

    def _is_sequence(self, names: Sequence[str]) -> bool:
        """Chunks' vectors can serve a GMM as frames, as Halpern's LTAS does."""
        is_chunked = len(names) == 1 and self.features[names[0]].preprocessing.chunk_seconds
        return self._is_frames(names) or bool(is_chunked)

    def _fits(self, kind: type[Runner], names: Sequence[str]) -> bool:
        bases = [self.features[name].base or name for name in names]
        has_rows = self._is_frames(names) if kind.extra else self._is_sequence(names)
        return (kind.takes != "frames" or has_rows) and kind.only_feature in (None, *bases)

    def _misfit(self, kind: type[Runner]) -> str:
        names, version = self.feature_sets[0], self.versions[0]
        framed = (
            name
            for name in ocdata.feature_names(version.settings)
            if version.feature(name).has_frames
        )
        features = [kind.only_feature] if kind.only_feature else list(framed)
        models = [name for name in RUNNERS if self._fits(runner_class(name), names)]
        return (
            f"{self.model} does not fit {','.join(names)}. {self.model} goes with one of: "
            f"{listing(features, 20)}. {','.join(names)} goes with: {listing(models, 20)}."
        )


def _default_model(task: Task, features: Sequence[ocdata.Feature]) -> str:
    """A pretrained model has done the non-linear work, so its layers get a linear probe."""
    if task.is_regression:
        return "ridge"
    return "lr" if any((f.base or f.name) == "embedding" for f in features) else "svm"


def _require_disjoint(train: ocdata.Dataset, test: ocdata.Dataset) -> None:
    for shared, what in _shared(train, test):
        raise OcError(
            f"{test.name} cannot test a model trained on {train.name}: they share {what} "
            f"({listing(shared)}). Make versions that do not, with --where."
        )


def _shared(train: ocdata.Dataset, test: ocdata.Dataset) -> Iterator[tuple[list[str], str]]:
    ours, theirs = train.recordings, test.recordings
    for column, what in (
        ("speaker", "speakers"),
        ("recording", "recordings"),
        ("audio", "audio files"),
    ):
        if both := sorted(set(ours[column]) & set(theirs[column]), key=ocdata.natural_order):
            yield both, what
