"""Who took part, how they were selected, and who and what was left out."""

import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

import ocdata
from ocdata.core.errors import listing
from ocmodels.display import Table, p_value


def participants_table(recordings: pd.DataFrame, labels: pd.Series, order: Sequence[str]) -> Table:
    """One column a class. A speaker counts once in each class that they were ever in."""
    from scipy import stats

    summaries = {
        "sex": "first",
        "age": "mean",
        "shi": "mean",
        "surgery": "first",
        "duration": "sum",
    }
    people = (
        recordings.groupby([labels.rename("label"), "speaker"])
        .agg(summaries | {"recording": "size"})
        .reset_index()
    )
    groups = [people[people["label"] == label] for label in order]

    def numbers(name: str, column: str) -> list[str | None]:
        known = [group[column].dropna() for group in groups]
        tested = [values for values in known if len(values) > 1]
        p = (
            stats.kruskal(*tested).pvalue
            if len(tested) > 1 and people[column].nunique() > 1
            else None
        )
        return [
            name,
            *(_spread(values, len(group)) for values, group in zip(known, groups, strict=True)),
            p_value(p),
        ]

    sexes = pd.crosstab(people["label"], people["sex"])
    p_sex = None
    if min(sexes.shape) > 1:
        p_sex = (stats.fisher_exact if sexes.shape == (2, 2) else stats.chi2_contingency)(
            sexes.to_numpy()
        ).pvalue
    rows: list[Sequence[str | None]] = [
        ["speakers", *(str(len(group)) for group in groups), ""],
        ["sex", *(_tally(group["sex"]) for group in groups), p_value(p_sex)],
        numbers("age", "age"),
        *([numbers("questionnaire total", "shi")] if people["shi"].notna().any() else []),
        *(
            [["surgery", *(_tally(g["surgery"]) for g in groups), ""]]
            if people["surgery"].notna().any()
            else []
        ),
        ["recordings", *(f"{group['recording'].sum():,}" for group in groups), ""],
        ["minutes", *(f"{group['duration'].sum() / 60:.1f}" for group in groups), ""],
    ]
    width = len(order) + 1 + (len(order) > 1)
    title = (
        "Participants. Mean (SD), range"
        + "; p by Kruskal-Wallis, and Fisher or chi-squared" * (len(order) > 1)
    )
    return Table(title, ["", *order, "p"][:width], [row[:width] for row in rows])


def left_out_table(dataset: ocdata.Dataset) -> Table:
    """Including what the versions that this one was selected from left out."""
    study = ocdata.Study(dataset.study.root)
    rows: list[list[object]] = []
    about: dict[str, Any] | None = dataset.summary()
    while about:
        rows[:0] = [
            [
                about["name"],
                rule["rule"],
                rule["recordings"],
                rule["speakers"],
                listing(rule.get("reasons") or rule.get("who", ())),
            ]
            for rule in about["left_out"]
        ]
        parent = about["selection"]["from"]
        about = (
            study.dataset(parent, allow_revoked=True).summary()
            if parent in study.dataset_names()
            else None
        )
    return Table(
        "What was left out, and why", ["version", "rule", "recordings", "speakers", "details"], rows
    )


def _spread(values: pd.Series, among: int) -> str | None:
    if values.empty:
        return None
    unknown = f"; {among - len(values)} unknown" * (len(values) < among)
    if len(values) == 1:
        return f"{values.iloc[0]:g}{unknown}"
    return (
        f"{values.mean():.1f} ({np.std(values, ddof=1):.1f}), {values.min():.0f} to "
        f"{values.max():.0f}{unknown}"
    )


def _tally(values: pd.Series) -> str:
    return ", ".join(
        f"{number} {name}"
        for name, number in values.fillna("unknown").value_counts().sort_index().items()
    )


def version_commands(dataset: ocdata.Dataset) -> list[str]:
    selection = dataset.summary()["selection"]
    words = ["oc", "dataset", "create", dataset.name]
    for option, values in (
        ("--from", filter(None, [selection["from"]])),
        ("--where", selection["where"]),
        ("--include-source", selection["include_sources"]),
        ("--match", filter(None, [",".join(selection["match"])])),
        (
            "--tolerance",
            (f"{name}={value:g}" for name, value in selection.get("tolerances", {}).items()),
        ),
    ):
        words += [word for value in values for word in (option, value)]
    return [
        f"# {dataset.name} is frozen, with fingerprint {dataset.fingerprint[:16]}. It was made by:",
        f"#   {shlex.join(words)}",
    ]
