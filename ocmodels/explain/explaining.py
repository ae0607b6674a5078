"""A run's explanation, as figures and tables."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import ocdata
from ocmodels.explain.drawing import Picture, draw_evidence, draw_map, strongest
from ocmodels.explain.evidence import embed_recordings, gather_evidence
from ocmodels.plotting import rendered, styled
from ocmodels.training.experiment import quiet_fitting
from ocmodels.training.run import Run


@dataclass(frozen=True)
class Explained:
    kind: str | None
    strongest: dict[str, float]  # bands or measures, the most important first
    tables: dict[str, pd.DataFrame]
    pictures: list[Picture]

    def save(self, folder: Path) -> list[Path]:
        files: dict[str, str | bytes] = {
            f"{name}.csv": ocdata.csv_text(table) for name, table in self.tables.items()
        }
        files |= {
            f"{p.name}.{kind}": rendered(p.figure, kind)
            for p in self.pictures
            for kind in ("png", "pdf")
        }
        for name, content in files.items():
            ocdata.write_whole(folder / name, content)
        return [folder / name for name in files]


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
