"""oc train and oc runs."""

from typing import Annotated, Any

import typer

import ocmodels
from oc.commands.completion import (
    Version,
    features_option,
    version_option,
)
from oc.commands.terminal import (
    AsJson,
    Jobs,
    Scheduler,
    assignments,
    current_study,
    example,
    hint,
    names,
    print_json,
    print_notes,
    print_table,
    print_wrapped,
)
from ocdata.core.errors import UsageError, count, listing
from ocmodels.display import class_sizes, controls_table, interval, metrics_table

TASKS = ["detection", "severity", "shi"]

app = typer.Typer()


def _models() -> list[str]:
    from ocmodels.runners.registry import RUNNERS, presets

    return [*RUNNERS, "auto", *presets()]


@app.command(
    epilog=example(
        "train --dataset v2",
        "train --dataset v2 --task diagnosis --classes healthy,cancer --features ltas --model lr",
    )
)
def train(
    dataset: Version,
    class_names: Annotated[str | None, typer.Argument(metavar="", hidden=True)] = None,
    task: Annotated[
        str,
        typer.Option(help="detection, severity, shi, or any column.", autocompletion=lambda: TASKS),
    ] = "detection",
    classes: Annotated[
        bool,
        typer.Option(
            "--classes",
            help="Take numbers as classes. Follow it with A,B to keep those, B positive.",
        ),
    ] = False,
    features: Annotated[list[str] | None, features_option(show_default="mfcc")] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help=(
                "lr, svm, mlp, lightgbm, lasso, ridge, gmm, cnn1d, dilated-resnet, resnet50, "
                "auto or a preset."
            ),
            show_default="svm; lr on embedding; ridge for a number",
            autocompletion=_models,
        ),
    ] = None,
    param: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A model setting. Several values are tuned."),
    ] = None,
    split: Annotated[
        str, typer.Option(help="kfold, speaker, pairs, holdout, or a file of folds.")
    ] = "kfold",
    folds: Annotated[int | None, typer.Option(min=2, show_default="5")] = None,
    repeats: Annotated[
        int | None, typer.Option(min=1, max=1000, show_default="10, less if slow")
    ] = None,
    test_dataset: Annotated[str | None, version_option(help="Test on this version.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same run.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate a model by speaker, and check what else could explain its result."""
    if class_names and not classes:
        raise UsageError(
            f'"{class_names}" belongs to no option. Separate names by commas, without spaces.'
        )
    study = current_study()
    run = ocmodels.train(
        study.dataset(dataset),
        task,
        names(features),
        model,
        classes=class_names or classes,
        params=assignments(param, "--param"),
        split=split,
        folds=folds,
        repeats=repeats,
        test_dataset=study.dataset(test_dataset) if test_dataset else None,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
    )
    if as_json:
        return print_json(run.result)
    _print_result(run.result)
    return hint(f"report {run.name}")


@app.command(epilog=example("runs"))
def runs(as_json: AsJson = False) -> None:
    """List the stored runs."""
    listed = [run.summary() for run in ocmodels.list_runs(current_study())]
    if as_json:
        return print_json(listed)
    if not listed:
        print("There are no runs yet.")
        return hint("train --dataset NAME")
    rows = (
        [
            run["run"],
            run["created"][:10],
            run["metric"],
            interval(run["figure"]) or run["state"],
            run["findings"],
        ]
        for run in listed
    )
    print_table(["run", "created", "metric", "speaker level", "findings"], rows)
    return hint("compare RUN RUN")


def _print_result(result: dict[str, Any]) -> None:
    sizes = class_sizes(result["task"], result["speakers_per_class"])
    print(f"Run {result['run']}")
    print_wrapped(
        f"{count(result['speakers'], 'speaker')}{sizes}, "
        f"{count(result['recordings'], 'recording')}; {result['split']}."
    )
    for setting, choices in result["chosen"].items():
        times = (f"{value} in {count(folds, 'fold')}" for value, folds in choices.items())
        print_wrapped(f"Chosen {setting}: {listing(times)}.")
    print_notes(result["notes"])
    for table in (metrics_table(result), controls_table(result)):
        print(f"\n{table.title}")
        print_table(table.headers, table.rows)
    print()
    for finding in result["findings"]:
        print_wrapped(
            f"{finding['code']}: {finding['message'].removesuffix(finding['remedy'])}", "! "
        )
        print(f"    {finding['remedy']}")
    print_wrapped(" ".join(result["verdict"]))
