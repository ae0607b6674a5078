"""A recipe's cells: one experiment, one feature and one model each, and each an ordinary run."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from typing import Any

import ocdata
from ocdata.core.errors import OcError, UsageError, listing
from ocmodels.runners.registry import make_runners, recipes
from ocmodels.training.options import Options
from ocmodels.training.plan import Plan
from ocmodels.training.run import Run

QUICK_EPOCHS = {"neural": 2, None: 20}
QUICK_FOLDS = 2


@dataclass(frozen=True)
class Request:
    paper: str
    only: Sequence[str] = ()
    quick: bool = False
    epochs: int | None = None  # for neural cells
    column: str | None = None
    subgroups: str | None = None
    split: str | None = None
    seed: int = 0

    def command(self, dataset: str, cell: str) -> str:
        words = [
            "oc",
            "reproduce",
            self.paper,
            "--dataset",
            dataset,
            "--only",
            cell,
            *["--quick"] * self.quick,
        ]
        for option in ("epochs", "column", "split", "seed"):
            words += [f"--{option}", str(getattr(self, option))] * bool(getattr(self, option))
        return shlex.join(words)


@dataclass
class Cell:
    experiment: str
    feature: str
    model: str
    plan: Plan | None = None
    run: Run | None = None
    why_not: str | None = None

    @property
    def name(self) -> str:
        return f"{self.experiment}/{self.feature}/{self.model}"

    def is_picked(self, patterns: Sequence[str]) -> bool:
        """A pattern such as ltas/svm picks the cells that have all its parts."""
        parts = self.experiment, self.feature, self.model
        return any(
            all(any(fnmatch(p, word) for p in parts) for word in pattern.lower().split("/"))
            for pattern in patterns
        )


def plan_cells(dataset: ocdata.Dataset, request: Request) -> list[Cell]:
    recipe = recipes()[request.paper]
    everything = list(_cells(recipe))
    for pattern in request.only:
        if not any(cell.is_picked([pattern]) for cell, _ in everything):
            raise UsageError(
                f"--only {pattern} picks no cell. The cells are: "
                f"{listing((c.name for c, _ in everything), 30)}."
            )
    cells = []
    for cell, experiment in everything:
        if request.only and not cell.is_picked(request.only):
            continue
        cells.append(cell)
        try:
            cell.plan = _plan(dataset, request, recipe, experiment, cell)
        except OcError as error:
            cell.why_not = str(error)
    return cells


def _cells(recipe: dict[str, Any]) -> Iterator[tuple[Cell, dict[str, Any]]]:
    for own in recipe["experiments"]:
        experiment = recipe.get("defaults", {}) | own
        for feature in experiment["features"]:
            for model in experiment["models"]:
                yield Cell(experiment["name"], feature, model), experiment


def _plan(
    dataset: ocdata.Dataset,
    request: Request,
    recipe: dict[str, Any],
    experiment: dict[str, Any],
    cell: Cell,
) -> Plan:
    feature = experiment.get("model_features", {}).get(
        cell.model, experiment["features"][cell.feature]
    )
    presets = recipe.get("features", {})
    own = (
        [ocdata.derive_feature(feature, presets[feature], dataset.settings.language)]
        if feature in presets
        else []
    )
    model = experiment["models"][cell.model]
    options = Options(
        task=request.column if request.column and "classes" in experiment else experiment["task"],
        classes=experiment.get("classes", False),
        features=[feature],
        model=model,
        params=_shortened(model, request),
        split=request.split or experiment["split"],
        repeats=1,
        seed=request.seed,
        most_folds=QUICK_FOLDS if request.quick else None,
        score_training=experiment.get("score_training", False),
    )
    plan, sets = Plan([dataset], options, own), experiment.get("test_sets", [])
    theirs, left_out = {name for test in sets for name in test}, set(experiment.get("left_out", ()))
    if sets and not request.split and set(plan.labelled.speakers) - left_out == theirs:
        return Plan([dataset], replace(options, test_sets=sets), own)
    return plan


def _shortened(model: str, request: Request) -> dict[str, int]:
    runner = make_runners(model, {})[0]
    epochs = getattr(runner, "epochs", None)
    if request.epochs and runner.extra == "neural":
        return {"epochs": request.epochs}
    return {"epochs": min(epochs, QUICK_EPOCHS[runner.extra])} if epochs and request.quick else {}
