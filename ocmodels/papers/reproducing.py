"""Running a recipe's cells, and writing its tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import ocdata
from ocdata.core.arguments import StrPath, names_in
from ocdata.core.errors import OcError, UsageError, count, unknown_name
from ocdata.core.progress import format_duration, notify
from ocmodels.display import Table
from ocmodels.papers.cells import QUICK_FOLDS, Cell, Request, plan_cells
from ocmodels.papers.outputs import Outputs, as_csv, as_latex, finished, trust_table
from ocmodels.reports.plotting import picture_files, styled
from ocmodels.runners.registry import recipes
from ocmodels.training.experiment import quiet_fitting
from ocmodels.training.train import carry_out

CHECKING_SECONDS = 1.0  # what a run takes besides fitting


@dataclass(frozen=True)
class Reproduction:
    paper: str
    label: str  # says whose data this is, and whether the run was shortened
    quick: bool
    folder: Path
    runs: dict[str, str]  # by cell
    missing: dict[str, str]  # why a cell could not run
    tables: dict[str, Table]
    notes: list[str]
    files: list[Path]


def reproduce_paper(
    paper: str,
    dataset: ocdata.Dataset,
    *,
    only: Sequence[str] = (),
    quick: bool = False,
    epochs: int | None = None,
    column: str | None = None,
    subgroups: str | None = None,
    split: str | None = None,
    seed: int = 0,
    out: StrPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Reproduction:
    """Apply a paper's methods to a version. Finished cells are runs, and are not fitted again."""
    if paper not in recipes():
        raise unknown_name("recipe", paper, list(recipes()))
    has_classes = any("classes" in experiment for experiment in recipes()[paper]["experiments"])
    if (column or subgroups) and not has_classes:
        raise UsageError("--column and --subgroups belong to kim2024.")
    for name in filter(None, (column, subgroups)):
        ocdata.find_column(name, dataset.recordings)
    request = Request(paper, names_in(only), quick, epochs, column, subgroups, split, seed)
    with dataset.job():
        cells = plan_cells(dataset, request)
        _run_cells(dataset, cells, request, jobs, scheduler)
        missing = {cell.name: cell.why_not for cell in cells if cell.why_not}
        if not finished(cells):
            raise OcError(
                "No cell could run.\n"
                + "\n".join(f"  {why}" for why in dict.fromkeys(missing.values()))
            )
        with quiet_fitting(), styled():
            made: Outputs = import_module(f"ocmodels.papers.{paper}").outputs(
                dataset, cells, request
            )
        made.tables["checks"] = trust_table(cells)
        made.notes += dict.fromkeys(
            note for _, run in finished(cells) for note in run.result["notes"]
        )
        label = _label(dataset, request)
        name = f"{paper}-{dataset.name}{'-quick' * quick}{'-part' * bool(only)}"
        folder = Path(out).expanduser() if out else dataset.study.root / "reports" / name
        files = _write(folder, made, label, missing, "-quick" * quick)
    runs = {cell.name: run.name for cell, run in finished(cells)}
    return Reproduction(paper, label, quick, folder, runs, missing, made.tables, made.notes, files)


def _run_cells(
    dataset: ocdata.Dataset,
    cells: Sequence[Cell],
    request: Request,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    features = dict.fromkeys(name for cell in cells if cell.plan for name in cell.plan.features)
    notify(
        f"{request.paper} on {dataset.name}: {count(len(cells), 'cell')}. First, any missing "
        f"arrays of {', '.join(features) or 'nothing'}."
    )
    seconds: dict[str, float] = {}
    for cell in cells:
        try:
            if cell.plan:
                cell.plan.build(jobs, scheduler)
                seconds[cell.name] = CHECKING_SECONDS + cell.plan.seconds(jobs)
                cell.plan.forget_inputs()
        except OcError as error:
            cell.plan, cell.why_not = None, str(error)
    notify(
        f"Fitting takes roughly {format_duration(sum(seconds.values()))}, less what is stored. "
        "--only picks cells, and --quick shortens them."
    )
    for number, cell in enumerate(cells, start=1):
        if cell.plan is None:
            continue
        notify(f"[{number}/{len(cells)}] {cell.name}")
        try:
            cell.run = carry_out(
                cell.plan,
                jobs=jobs,
                scheduler=scheduler,
                made_by=request.command(dataset.name, cell.name),
            )
        except OcError as error:
            cell.why_not = str(error)
        cell.plan = None  # frees its inputs


def _label(dataset: ocdata.Dataset, request: Request) -> str:
    data = "synthetic data" if dataset.is_synthetic else "data"
    label = f"Methods of {request.paper} on the {data} of {dataset.name}; not the paper's results."
    if request.quick:
        label += f" QUICK: at most {QUICK_FOLDS} folds and few epochs; not for publication."
    return label + f" Neural models had at most {count(request.epochs or 0, 'epoch')}." * bool(
        request.epochs
    )


def _write(
    folder: Path, made: Outputs, label: str, missing: dict[str, str], suffix: str
) -> list[Path]:
    lines = [label, *made.notes, *(f"{cell} could not run: {why}" for cell, why in missing.items())]
    files: dict[str, str | bytes] = {"README.txt": "\n".join(lines) + "\n"}
    for name, table in made.tables.items():
        files[f"{name}{suffix}.csv"] = as_csv(table)
        files[f"{name}{suffix}.tex"] = as_latex(replace(table, title=f"{table.title}. {label}"))
    files |= picture_files((replace(p, name=p.name + suffix) for p in made.pictures), label)
    return [ocdata.write_whole(folder / name, content) for name, content in files.items()]
