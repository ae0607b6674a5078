"""The page about one dataset version."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import ocdata
from ocdata.core.arguments import StrPath
from ocdata.core.errors import listing
from ocmodels.display import Table
from ocmodels.reports.page import write_page
from ocmodels.reports.participants import left_out_table, participants_table, version_commands
from ocmodels.reports.plotting import COLOURS, Picture, dots, line, new_plot, short, styled

QUALITY = {
    "duration": "duration (s)",
    "level": "speech level (dBFS)",
    "noise_floor": "noise floor (dBFS)",
    "silence": "share of silence",
    "clipping": "share clipped",
    "bandwidth": "bandwidth (Hz)",
}
LARGE_DIFFERENCE_SDS = 0.5
SMALLEST_RANGE_DB = 20  # of a spectrum's axis, so that a trifle does not look like a gap


def write_card(dataset: ocdata.Dataset, out: StrPath | None = None) -> Path:
    """One offline HTML page, by default reports/dataset-NAME.html in the study."""
    recordings = dataset.recordings
    recordings["group"] = recordings["group"].fillna("unknown")
    controls_first = recordings.sort_values(["control", "group"], ascending=[False, True])
    groups = list(controls_first["group"].unique())
    balance, uneven = _balance(dataset, recordings)
    with dataset.job(), styled():
        return write_page(
            "card.html",
            out,
            dataset.study.root / "reports" / f"dataset-{dataset.name}.html",
            about=dataset.summary(),
            is_synthetic=dataset.is_synthetic,
            participants=participants_table(recordings, recordings["group"], groups),
            left_out=left_out_table(dataset),
            amounts=_amounts(recordings, groups),
            forms=_forms(recordings, groups),
            quality=_quality(recordings, groups),
            balance=balance,
            uneven=uneven,
            ages=_ages(recordings, groups),
            spectra=_spectra(dataset, recordings, groups),
            commands=version_commands(dataset),
        )


def _amounts(recordings: pd.DataFrame, groups: Sequence[str]) -> Table:
    counts = pd.crosstab(recordings["source"].fillna("no source given"), recordings["group"])[
        list(groups)
    ]
    each = {g: own["speaker"].value_counts() for g, own in recordings.groupby("group")}
    rows = [
        [source, *numbers]
        for source, numbers in zip(counts.index, counts.to_numpy().tolist(), strict=True)
    ]
    rows.append(
        ["per speaker", *(f"{each[group].min()} to {each[group].max()}" for group in groups)]
    )
    return Table("Recordings, by the source of their text", ["source", *groups], rows)


def _forms(recordings: pd.DataFrame, groups: Sequence[str]) -> Table:
    visits = recordings.drop_duplicates(["speaker", "visit"])
    has_form, has_score = visits["shi_raw"].notna(), visits["shi"].notna()
    kinds = {
        "visits": pd.Series(True, visits.index),
        "no form": ~has_form,
        "scored": has_score,
        "with a value imputed": has_score & (visits["shi_imputed"] > 0),
        "with an uncertain severity": visits["severity_uncertain"].fillna(False),
        "too many blanks to score": has_form & ~has_score,
    }
    rows = [
        [name, *(int(flag[visits["group"] == g].sum()) for g in groups)]
        for name, flag in kinds.items()
    ]
    return Table("Completeness of the questionnaire", ["", *groups], rows)


def _quality(recordings: pd.DataFrame, groups: Sequence[str]) -> Table:
    def spread(values: pd.Series) -> str | None:
        low, middle, high = (
            f"{round(value, 2 if abs(value) < 10 else 0):g}" if value == value else ""
            for value in values.quantile([0.05, 0.5, 0.95])
        )
        return f"{middle} ({low} to {high})" if middle else None

    flags = ocdata.quality_report(recordings)["flags"].explode().dropna()
    own = [recordings[recordings["group"] == group] for group in groups]
    rows: list[list[str | None]] = [
        [label, *(spread(part[name]) for part in own)] for name, label in QUALITY.items()
    ]
    rows.append(
        ["sampling rate (Hz)", *(listing(sorted(part["rate"].dropna().unique())) for part in own)]
    )
    tallies = (flags[flags.index.isin(part.index)].value_counts() for part in own)
    rows.append(
        [
            "flagged by oc qc",
            *(listing(f"{n} {flag}" for flag, n in tally.items()) or "none" for tally in tallies),
        ]
    )
    return Table("Quality. Median (5th to 95th percentile)", ["", *groups], rows)


def _balance(dataset: ocdata.Dataset, recordings: pd.DataFrame) -> tuple[Table, list[str]]:
    summaries = {"sex": "first"} | dict.fromkeys(
        ["age", "duration", "level", *["noise_floor"] * _has_pauses(recordings)], "mean"
    )
    people = recordings.groupby(["speaker", "control"]).agg(summaries).reset_index()
    found = ocdata.balance(people, list(summaries))
    before = {
        row["column"]: row["before"]["difference"] for row in dataset.summary().get("balance", ())
    }
    rows = [
        [
            name.replace("_", " "),
            f"{row['patients']:.2f}",
            f"{row['controls']:.2f}",
            f"{row['difference']:+.2f}",
        ]
        + ([f"{before[name]:+.2f}" if name in before else ""] if before else [])
        for name, row in found.items()
    ]
    headers = ["", "patients", "controls", "difference in SDs", *["before matching"] * bool(before)]
    uneven = [
        name.replace("_", " ")
        for name, row in found.items()
        if abs(row["difference"]) >= LARGE_DIFFERENCE_SDS
    ]
    return Table("Balance. Means over speakers, and shares of each sex", headers, rows), uneven


def _has_pauses(recordings: pd.DataFrame) -> bool:
    return bool(recordings["noise_floor"].notna().mean() >= 0.5)


def _ages(recordings: pd.DataFrame, groups: Sequence[str]) -> Picture | None:
    ages = recordings.groupby(["group", "speaker"])["age"].mean().dropna().reset_index()
    if ages.empty:
        return None
    figure, axes = new_plot("age (years)", size=(4.4, max(2.4, 0.5 * len(groups))))
    for number, group in enumerate(groups):
        own = ages.loc[ages["group"] == group, "age"]
        places = number + np.random.default_rng(0).uniform(-0.3, 0.3, len(own))
        axes.scatter(
            own, places, 30 if len(ages) < 60 else 12, alpha=0.65, linewidths=0, **dots(number)
        )
    axes.set_yticks(range(len(groups)), [short(group) for group in groups])
    axes.set_ylim(len(groups) - 0.5, -0.5)
    return Picture("ages", "One dot a speaker.", figure)


def _spectra(
    dataset: ocdata.Dataset, recordings: pd.DataFrame, groups: Sequence[str]
) -> list[Picture]:
    pictures = []
    for name, caption in (
        ("ltas", "The speakers' median spectrum at equal level, and their middle half."),
        (
            "pauses",
            "The same for the pauses. A gap between groups points to the room or the equipment.",
        ),
    ):
        if name == "pauses" and not _has_pauses(recordings):
            continue
        arrays = dataset.arrays(name)
        columns = pd.DataFrame(arrays.vector_columns)
        wanted = (
            columns.index[columns["statistic"] == "mean"]
            if "statistic" in columns
            else columns.index
        )
        speakers = (
            pd.DataFrame(arrays.vectors()[:, wanted])
            .groupby([recordings["group"], recordings["speaker"]])
            .mean()
        )
        figure, axes = new_plot("frequency (Hz)", "level (dB)")
        for number, group in enumerate(groups[: len(COLOURS)]):
            own, hz, style = speakers.loc[[group]], columns.loc[wanted, "hz"], line(number)
            axes.plot(hz, own.median(), label=short(group), linewidth=1.2, **style)
            axes.fill_between(
                hz,
                own.quantile(0.25),
                own.quantile(0.75),
                color=style["color"],
                alpha=0.18,
                linewidth=0,
            )
        if name == "pauses":
            axes.set_xscale("log")
            axes.set_xticks([50, 200, 1000, 5000], ["50", "200", "1000", "5000"])
            axes.minorticks_off()
        low, high = axes.get_ylim()
        room = max(0, SMALLEST_RANGE_DB - (high - low)) / 2
        axes.set_ylim(low - room, high + room)
        axes.legend()
        pictures.append(Picture(name, caption, figure))
    return pictures
