"""A run's explanation, as figures and tables."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

import ocdata
from ocdata.core.arguments import StrPath
from ocmodels.explain.drawing import draw_evidence, draw_map, strongest
from ocmodels.explain.evidence import embed_recordings, gather_evidence
from ocmodels.notices import SYNTHETIC
from ocmodels.reports.plotting import Picture, picture_files, styled
from ocmodels.training.experiment import quiet_fitting
from ocmodels.training.run import Run


@dataclass(frozen=True)
class Explained:
    kind: str | None
    strongest: dict[str, float]  # bands or measures, the most important first
    tables: dict[str, pd.DataFrame]
    pictures: list[Picture]
    files: list[Path] = field(default_factory=list)


def explain_run(run: Run, *, may_refit: bool = True, with_map: bool = True) -> Explained:
    """Models without weights or Grad-CAM are fitted again, to shuffle their test inputs."""
    tables: dict[str, pd.DataFrame] = {}
    pictures: list[Picture] = []
    with quiet_fitting(), styled():
        if evidence := gather_evidence(run, may_refit=may_refit):
            tables[evidence.kind] = evidence.table
            pictures += draw_evidence(evidence, run.task.classes)
        if with_map and (points := embed_recordings(run)) is not None:
            tables["tsne"] = points
            pictures.append(draw_map(points, run.task.classes))
    ranked = (
        {str(name): float(value) for name, value in strongest(evidence)["value"].items()}
        if evidence
        else {}
    )
    return Explained(evidence.kind if evidence else None, ranked, tables, pictures)


def write_explanation(run: Run, out: StrPath | None = None) -> Explained:
    """The explanation as CSV, PNG and PDF files, by default in reports/RUN in the study."""
    folder = Path(out).expanduser() if out else run.reports
    with run.job():
        explained = explain_run(run)
        tables = {f"{name}.csv": ocdata.csv_text(t) for name, t in explained.tables.items()}
        files = tables | picture_files(explained.pictures, SYNTHETIC * run.is_synthetic)
        paths = [ocdata.write_whole(folder / name, content) for name, content in files.items()]
    return replace(explained, files=paths)
