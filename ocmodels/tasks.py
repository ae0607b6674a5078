"""What is predicted: a label for each recording, and who that recording belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

import ocdata
from ocdata.core.arrays import Array
from ocdata.core.errors import OcError, UsageError, count, listing, suggestion
from ocmodels.display import class_title

ABSENCE_WORDS = ("none", "no", "normal", "false")
MAX_CLASSES = 30
MIN_SPEAKERS_IN_REGRESSION = 4


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    column: str
    classes: tuple[str, ...]  # none in regression; of two, the second is the positive one
    table: pd.DataFrame  # the labelled recordings, each with its `version_number`
    y: Array  # class numbers, or the numbers to predict
    notes: tuple[str, ...] = ()
    questionnaire: str = ""

    @property
    def is_regression(self) -> bool:
        return not self.classes

    @property
    def title(self) -> str:
        """What is predicted. The column `shi` holds any questionnaire's total, so that is named."""
        family, _, part = self.column.partition("_")
        if family != "shi":
            return self.column
        words = {"": "total", "raw": "raw total", "imputed": "imputed items"}
        return f"{self.questionnaire.upper()} {words.get(part, f'subscale {part.upper()}')}"

    @property
    def class_titles(self) -> list[str]:
        return [class_title(self.column, label) for label in self.classes]

    @cached_property
    def speakers(self) -> list[str]:
        return list(self.table["speaker"].unique())

    @cached_property
    def speaker(self) -> Array:
        """Each recording's place in `speakers`."""
        return pd.factorize(self.table["speaker"])[0]

    @cached_property
    def unit(self) -> Array:
        """Recordings of one unit share a speaker-level prediction."""
        second = self.table["visit"].to_numpy() if self.is_regression else self.y
        keys = pd.DataFrame({"speaker": self.speaker, "second": second})
        return keys.groupby(["speaker", "second"], sort=False).ngroup().to_numpy()

    @cached_property
    def block(self) -> Array:
        """For each speaker, the set that stays together in a fold: those linked by `match_set`."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        if "match_set" not in self.table:
            return np.arange(len(self.speakers))
        sets = pd.factorize(self.table["match_set"] + self.table["version_number"].astype(str))[0]
        speaker, sets = self.speaker[sets >= 0], sets[sets >= 0]
        first_member = speaker[np.unique(sets, return_index=True)[1]]
        shape = (len(self.speakers),) * 2
        links = coo_array((np.ones(len(sets)), (speaker, first_member[sets])), shape=shape)
        return np.asarray(connected_components(links, directed=False)[1])

    @cached_property
    def visit_order(self) -> Array:
        """Each recording's visit, counted from 0 for its speaker: by date if all have one."""
        visits = self.table.drop_duplicates(["speaker", "visit"])[["speaker", "visit", "date"]]
        is_dated = visits["date"].notna().groupby(visits["speaker"]).transform("all")
        visits = visits.assign(date=visits["date"].where(is_dated, "")).sort_values(
            "date", kind="stable"
        )
        visits["order"] = visits.groupby("speaker").cumcount()
        return self.table[["speaker", "visit"]].merge(visits, how="left")["order"].to_numpy()

    def take(self, rows: Array) -> "Task":
        return replace(self, table=self.table[rows].reset_index(drop=True), y=self.y[rows])

    def with_labels(self, y: Array) -> "Task":
        return replace(self, y=y)

    def speakers_per_class(self) -> dict[str, int]:
        return {name: len(set(self.speaker[self.y == c])) for c, name in enumerate(self.classes)}


def make_task(
    versions: Sequence[ocdata.Dataset], name: str, classes: Sequence[str] | bool = False
) -> Task:
    """`classes` names the classes to keep, in order; True takes a column's numbers as classes."""
    parts = [version.recordings for version in versions]
    for number, part in enumerate(parts):
        part["version_number"] = number
    table = pd.concat(parts, ignore_index=True)
    column = "group" if name == "detection" else ocdata.find_column(name, table)
    if column in ("speaker", "recording"):
        raise UsageError(f"A {column} cannot be predicted for speakers that the model never saw.")
    values, notes = table[column], []
    if name == "detection":
        values = table["control"].map({True: "control", False: "patient"})
        notes += _describe_groups(table, versions[0])
    elif column == "severity":
        table = table[~table["control"].fillna(False).astype(bool)]
        values = table[column]
    if values.isna().all():
        raise OcError(_nobody_has(column, versions[0].name))
    if lacking := table.loc[values.isna(), "speaker"].unique().tolist():
        left_out = count(int(values.isna().sum()), "recording")
        notes.append(f"Left out for lack of {column}: {left_out} of {listing(lacking)}.")
    table, values = table[values.notna()], values.dropna()
    is_numeric = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
    if is_numeric and not classes and column != "severity":
        task = Task(
            name, column, (), table.reset_index(drop=True), values.to_numpy(float), (*notes,)
        )
    else:
        labels = _one_spelling(values.map(ocdata.cell_text).astype(str))
        names = _class_names(labels, classes, versions[0], column)
        kept = labels.isin(names)
        y = labels[kept].map({label: number for number, label in enumerate(names)}).to_numpy(int)
        task = Task(name, column, names, table[kept].reset_index(drop=True), y, (*notes,))
    require_learnable(task)
    return replace(task, questionnaire=versions[0].summary()["scoring"]["questionnaire"])


def require_learnable(task: Task) -> None:
    if task.is_regression:
        if len(task.speakers) < MIN_SPEAKERS_IN_REGRESSION or np.ptp(task.y) == 0:
            raise OcError(
                f"Predicting {task.column} needs {MIN_SPEAKERS_IN_REGRESSION} speakers or more, "
                f"with different values. There are {len(task.speakers)}."
            )
    elif scarce := [name for name, number in task.speakers_per_class().items() if number < 2]:
        raise OcError(
            f"Each class needs two speakers, one to train on and one to test. Too few have "
            f"{task.column} {listing(scarce)}. Add speakers, or choose with --classes A,B."
        )


def _describe_groups(table: pd.DataFrame, version: ocdata.Dataset) -> list[str]:
    known = table.dropna(subset="group")
    controls, patients = (
        sorted(known.loc[known["control"] == flag, "group"].unique()) for flag in (True, False)
    )
    if patients and not controls:
        raise OcError(
            f"{version.name} has no controls: its groups are {listing(patients)}. If one of these "
            "means control, add it to control_groups in oc.toml and create a new version."
        )
    if controls and not patients:
        raise OcError(f"{version.name} has only controls, so there is nothing to detect.")
    return (
        [f"Counted as patients: the groups {listing(patients, 20)}."] if len(patients) > 1 else []
    )


def _nobody_has(column: str, version: str) -> str:
    remedy = (
        f"Add it with oc ingest --speakers TABLE, or repeat an import with --set {column}=VALUE"
    )
    if column == "severity" or column.startswith("shi"):
        remedy = "It needs scored forms (oc ingest --shi TABLE)"
        remedy += " and severity_cutoffs in oc.toml" * (column == "severity")
    return f"Nobody in {version} has a known {column}. {remedy}. Then create a new version."


def _one_spelling(labels: pd.Series) -> pd.Series:
    return labels.groupby(labels.str.casefold()).transform("min")


def _class_names(
    labels: pd.Series, asked: Sequence[str] | bool, version: ocdata.Dataset, column: str
) -> tuple[str, ...]:
    present = {label.casefold(): label for label in labels.unique()}
    if isinstance(asked, bool) or not asked:
        names = sorted(
            present.values(),
            key=lambda label: (
                not (version.settings.is_control(label) or label.casefold() in ABSENCE_WORDS),
                float(label) if label.lstrip("-").replace(".", "", 1).isdecimal() else 0,
                ocdata.natural_order(label),
            ),
        )
    else:
        for label in asked:
            if label.casefold() not in present:
                raise OcError(
                    f'Nobody has {column} "{label}".{suggestion(label, present.values())} '
                    f"Its values: {listing(sorted(present.values()), 20)}."
                )
        names = list(dict.fromkeys(present[label.casefold()] for label in asked))
    if not 2 <= len(names) <= MAX_CLASSES:
        raise OcError(f"A task has 2 to {MAX_CLASSES} classes, and {column} has: {listing(names)}.")
    return tuple(names)
