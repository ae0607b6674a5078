"""What a recipe writes, and the figures per fold that all three papers report."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import ocdata
from ocdata.core.arrays import Array
from ocmodels.display import Table, interval
from ocmodels.metrics.figures import classification_figures
from ocmodels.metrics.predictions import Scored
from ocmodels.papers.cells import Cell
from ocmodels.reports.plotting import Picture
from ocmodels.training.run import Run

LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "[": "{[}",
}


@dataclass
class Outputs:
    tables: dict[str, Table] = field(default_factory=dict)
    pictures: list[Picture] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def finished(cells: Iterable[Cell]) -> list[tuple[Cell, Run]]:
    return [(cell, cell.run) for cell in cells if cell.run]


def figures_of(scored: Scored) -> dict[str, float]:
    everyone = np.ones((1, scored.speaker.max() + 1))
    return {name: figure.value for name, figure in classification_figures(scored, everyone).items()}


def per_fold(run: Run) -> pd.DataFrame:
    """Recording-level figures, one row a fold."""
    return pd.DataFrame(
        figures_of(run.recordings.take(np.arange(len(run.recordings))[rows]))
        for rows in run.recordings.by_fold()
    )


def percent(share: float) -> str | None:
    return f"{100 * share:.1f}" if np.isfinite(share) else None


def mean_and_sd(values: pd.Series | Array, scale: int = 1) -> str | None:
    known = pd.Series(values).dropna() * scale
    digits = 1 if scale == 100 else 2
    return (
        None
        if known.empty
        else f"{known.mean():.{digits}f} ({known.std(ddof=int(len(known) > 1)):.{digits}f})"
    )


def trust_table(cells: Sequence[Cell]) -> Table:
    rows = [
        [cell.name, interval(run.headline[1]), " ".join(f["code"] for f in run.findings), run.name]
        for cell, run in finished(cells)
    ]
    return Table(
        "Beyond the paper: speaker-level AUC with its 95 % interval, and findings",
        ["cell", "AUC", "findings", "run"],
        rows,
    )


def panels(number: int, across: int = 3, size: float = 3.2) -> tuple[Figure, list[Axes]]:
    across = min(across, number)
    down = -(-number // across)
    figure = Figure((size * across + 0.4, size * down + 0.3), layout="constrained")
    return figure, [figure.add_subplot(down, across, place + 1) for place in range(number)]


def as_csv(table: Table) -> str:
    return ocdata.csv_text(
        pd.DataFrame([list(row) for row in table.rows], columns=list(table.headers), dtype=object)
    )


def as_latex(table: Table) -> str:
    def text(cell: object) -> str:
        return (
            "--"
            if cell is None
            else re.sub(r"[\\~^<>\[&%$#_{}]", lambda m: LATEX.get(m[0], "\\" + m[0]), str(cell))
        )

    header, *rows = (" & ".join(map(text, row)) + r" \\" for row in (table.headers, *table.rows))
    columns = "l" + "r" * (len(table.headers) - 1)
    return "\n".join(
        [
            *(r"\begin{table}", r"\centering", rf"\caption{{{text(table.title)}}}"),
            *(rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"),
            *(r"\end{tabular}", r"\end{table}", ""),
        ]
    )
