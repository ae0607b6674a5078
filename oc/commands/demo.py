"""oc demo: the real commands, on a synthetic corpus."""

import contextlib
import shlex
from pathlib import Path
from typing import Annotated

import typer

import ocdata
from oc.commands.terminal import example, print_wrapped, without_hints
from ocdata.core.errors import OcError

STEPS = (
    "init . --template monen2022",
    "ingest synthetic/first --pattern {speaker}/{stimulus}_{take}.wav"
    " --speakers synthetic/speakers.csv --shi synthetic/shi.csv",
    "validate",
    "shi",
    "dataset create v1",
    "features build --dataset v1",
    "ingest synthetic/second --pattern {speaker}/{stimulus}_{take}.wav",
    "dataset create v2",
    "features build --dataset v2",
    "train --dataset v2 --features mfcc",
    "report last",
    "ingest synthetic/follow-up --pattern {speaker}/{visit}/{stimulus}_{take}.wav"
    " --shi synthetic/follow-up.csv",
)

app = typer.Typer()


@app.command(epilog=example("demo"))
def demo(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", show_default="oc-demo")] = None,
    hum: Annotated[
        bool, typer.Option("--hum", help="Plant a faint hum in the patients' room.")
    ] = False,
) -> None:
    """Make a small synthetic corpus, and take it from ingest to a report."""
    names = (Path(f"oc-demo-{number}".removesuffix("-1")) for number in range(1, 10**6))
    folder = folder or next(name for name in names if not name.exists())
    if folder.exists() and any(folder.iterdir()):
        raise OcError(f"{folder} is not empty. Name a new folder for the demo.")
    print(f"Making a SYNTHETIC corpus in {folder}. None of it is real speech or a real patient's.")
    ocdata.write_demo_corpus(folder / "synthetic", hum=hum)
    with contextlib.chdir(folder), without_hints():
        for step in STEPS:
            typer.secho(f"\n$ oc {shlex.join(step.split())}", bold=True)
            context.find_root().command.main(
                ["--study", ".", *step.split()], "oc", standalone_mode=False
            )
    print()
    print_wrapped(
        "Those results come from synthetic sound, and say nothing about real speech. Now try:"
    )
    print(f"  cd {shlex.quote(str(folder))}\n  oc audit last\n  oc track PT6")
