"""What the folds' models looked at, as tables. Only test folds and their models are used."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ocdata.core.arrays import Array
from ocdata.core.progress import with_progress
from ocmodels.examples import Inputs
from ocmodels.metrics.figures import headline
from ocmodels.metrics.predictions import scored_recordings
from ocmodels.splits import Fold
from ocmodels.training.experiment import Candidate, recording_scores
from ocmodels.training.run import Run

BAND_EDGES_HZ = (0, 250, 500, 1000, 1500, 2000, 3000, 4000, 5000, 6000, 7000, 8000, 12000, np.inf)
MAX_GROUPS = 60
MAX_FOLDS = 10
SHUFFLES = 3
MAX_MAPPED = 1000
DELTA_SUFFIX = r"-dd?$"


@dataclass(frozen=True, eq=False)
class Evidence:
    """A row for each column and `series`, with its mean `value` and its `sd` over folds."""

    kind: str  # weights, differences, cam or importance
    table: pd.DataFrame
    maps: Array | None = None  # (class, time, column), for a network over frames
    step_seconds: float = 0.0


def usual_candidate(run: Run) -> Candidate:
    chosen = np.bincount([result.candidate for result in run.fold_results]).argmax()
    return run.plan.experiment.candidates[int(chosen)]


def gather_evidence(run: Run, *, may_refit: bool = True) -> Evidence | None:
    candidate, candidates = usual_candidate(run), run.plan.experiment.candidates
    # Folds that chose another layer or feature have other columns.
    alike = [
        r.explanation
        for r in run.fold_results
        if r.explanation and candidates[r.candidate].inputs is candidate.inputs
    ]
    kinds = [kind for explanation in alike for kind in explanation]
    if not kinds:
        return _importance(run, candidate) if may_refit else None
    kind, classes = kinds[0], run.task.classes
    stacked = [explanation[kind] for explanation in alike if kind in explanation]
    shortest = min(array.shape[1] for array in stacked)
    values, maps = np.stack([array[:, :shortest] for array in stacked]), None
    if values.ndim == 4:
        maps, values = _over_folds(values)[0], values.mean(axis=2)
    series = list(classes[-values.shape[1] :]) or [run.task.column]
    columns = pd.DataFrame(candidate.inputs.columns)
    tables = [
        columns.assign(series=name, value=mean, sd=sd)
        for name, mean, sd in zip(series, *_over_folds(values), strict=True)
    ]
    return Evidence(kind, pd.concat(tables, ignore_index=True), maps, candidate.inputs.step_seconds)


def column_groups(columns: pd.DataFrame) -> pd.Series:
    """For each column its frequency band, or else the measure that it is a statistic of."""
    # By the label, since a measure's own name can end as a statistic's does: f0-sd.
    statistics = columns["statistic"] if "statistic" in columns else [""] * len(columns)
    measures = map(str.removesuffix, columns["feature"], (f"-{name}" for name in statistics))
    groups = pd.Series(list(measures), columns.index).str.replace(DELTA_SUFFIX, "", regex=True)
    if "measure" in columns:
        groups = groups.mask(columns["measure"] != "", columns["measure"])
    if "layer" in columns:
        layer = "layer " + columns["layer"].astype("Int64").astype(str) + " " + columns["statistic"]
        groups = groups.mask(columns["layer"].notna(), layer)
    if "hz" in columns:
        # The top bin belongs to the band that ends there.
        band = np.searchsorted(BAND_EDGES_HZ, columns["hz"].fillna(0)).clip(1)
        names = [f"{BAND_EDGES_HZ[n - 1]:g}-{BAND_EDGES_HZ[n]:g} Hz" for n in band]
        groups = groups.mask(columns["hz"].notna(), pd.Series(names, columns.index))
    if groups.nunique() > MAX_GROUPS:
        codes, names_in_order = pd.factorize(groups)
        size = -(-len(names_in_order) // MAX_GROUPS)
        groups = pd.Series(
            [f"from {names_in_order[code // size * size]}" for code in codes.tolist()],
            columns.index,
        )
    return columns["source"] + " " + groups if "source" in columns else groups


def embed_recordings(run: Run) -> pd.DataFrame | None:
    """A t-SNE of the tested recordings' vectors. It is unsupervised: labels only colour it."""
    candidate, task = usual_candidate(run), run.task
    inputs = candidate.inputs
    if inputs.vectors is None:
        inputs = Inputs.of_vectors(
            [run.plan.places(run.plan.features[n], task) for n in candidate.features]
        )
    tested = np.unique(run.recordings.item)
    tested = np.sort(np.random.default_rng(run.options.seed).permutation(tested)[:MAX_MAPPED])
    if len(tested) < 5:
        return None
    vectors = pd.DataFrame(inputs.vectors).groupby(inputs.recording).mean().to_numpy()[tested]
    points = task.table.loc[tested, ["recording", "speaker"]].reset_index(drop=True)
    points["label"] = np.array(task.classes)[task.y[tested]] if task.classes else task.y[tested]
    points[["x", "y"]] = tsne(vectors, run.options.seed)
    return points


def tsne(vectors: Array, seed: int) -> Array:
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    from ocmodels.runners.scaling import Scaler

    scaled = Scaler.fit(vectors, standardise=True)(vectors)
    reduced = PCA(min(50, *scaled.shape), random_state=seed).fit_transform(scaled)
    perplexity = min(30, (len(vectors) - 1) / 3)
    start = "pca" if reduced.shape[1] > 1 else "random"
    return np.asarray(
        TSNE(perplexity=perplexity, init=start, max_iter=500, random_state=seed).fit_transform(
            reduced
        )
    )


def _importance(run: Run, candidate: Candidate) -> Evidence:
    """How much closer to chance the test predictions get when a group of columns is shuffled."""
    groups = column_groups(pd.DataFrame(candidate.inputs.columns))
    folds = [fold for fold in run.folds if fold.use != "counts"][:MAX_FOLDS]
    names = list(groups.unique())
    scores = [
        list(_shuffled_scores(run, candidate, fold, groups))
        for fold in with_progress(folds, "Shuffling columns", len(folds))
    ]
    everyone = np.ones((1, len(run.task.speakers)))
    losses, figures = np.zeros((2, len(scores[0])))
    for variant in range(len(losses)):
        units = scored_recordings(run.task, folds, [own[variant] for own in scores]).pooled(
            run.task.unit
        )
        truth = units.y[:, None] if units.is_regression else np.eye(len(run.task.classes))[units.y]
        losses[variant], figures[variant] = (
            np.square(units.scores - truth).mean(),
            headline(units, everyone).value,
        )
    rise = (losses[1:] - losses[0]).reshape(len(names), SHUFFLES)
    fall = (figures[0] - figures[1:]).reshape(len(names), SHUFFLES)
    table = {"feature": names, "series": "", "value": rise.mean(axis=1), "sd": rise.std(axis=1)}
    return Evidence(
        "importance", pd.DataFrame(table | {f"{run.headline[0]}_lost": fall.mean(axis=1)})
    )


def _shuffled_scores(
    run: Run, candidate: Candidate, fold: Fold, groups: pd.Series
) -> Iterator[Array]:
    """The fold's scores as they are, and then for each group and shuffle."""
    experiment, random = run.plan.experiment, np.random.default_rng(run.options.seed)
    model = candidate.runner.fit(experiment.examples(candidate, fold.train), experiment.seed)
    test = experiment.examples(candidate, fold.test)
    yield recording_scores(model, test)
    for name in groups.unique():
        own = (groups == name).to_numpy()
        for _ in range(SHUFFLES):
            x = test.x
            x[:, own] = x[:, own][random.permutation(len(x))]
            inputs = replace(test.inputs, vectors=x, recording=test.inputs.recording[test.rows])
            yield recording_scores(model, replace(test, inputs=inputs, rows=np.arange(len(x))))


def _over_folds(values: Array) -> tuple[Array, Array]:
    """The mean and SD over the folds that have a value."""
    masked = np.ma.masked_invalid(values)
    return np.ma.filled(masked.mean(axis=0), np.nan), np.ma.filled(masked.std(axis=0), np.nan)
