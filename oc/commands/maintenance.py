"""oc verify and oc withdraw."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import ocdata
from oc.commands.terminal import (
    AsJson,
    current_study,
    example,
    hint,
    print_json,
    print_wrapped,
    tell,
)
from ocdata.core.errors import UsageError, count, listing

app = typer.Typer()


@app.command(epilog=example("verify", "verify --mend-from ~/recordings"))
def verify(
    mend_from: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Restore damaged audio from these originals.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check every stored file against its hash."""
    result = ocdata.verify(current_study(), mend_from)
    if as_json:
        print_json(result)
    else:
        for fault in result.faults:
            print(f"{fault.path}: {fault.problem} {fault.remedy}")
        mended = f", {result.mended} mended" if result.mended else ""
        faults = count(len(result.faults), "fault")
        print(f"Checked {count(result.checked, 'file')}: {faults}{mended}.")
    if result.faults:
        raise typer.Exit(1)


@app.command(epilog=example("withdraw PT3"))
def withdraw(
    speaker: str,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase a participant from the study, its versions and its runs, for good."""
    study = current_study()
    plan = ocdata.plan_withdrawal(study, speaker)
    tell(
        f"Withdrawing {speaker} erases {count(plan.visits, 'visit')}, "
        f"{count(plan.recordings, 'recording')} with their arrays, "
        f"{count(plan.answers, 'answer')}, "
        "and the study's reports."
    )
    if plan.shared_files:
        tell(f"  {count(plan.shared_files, 'file')} shared with others will keep only their spans.")
    if plan.datasets:
        tell(f"  Versions to revoke: {listing(plan.datasets, 40)}")
    if plan.runs:
        tell(f"  Runs that lose their models and figures: {listing(plan.runs, 40)}")
    if not yes:
        print("Erase for good? [y/N] ", end="", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline()):
            raise UsageError("Nothing was erased. Confirm with --yes.")
        if answer.strip().lower() not in ("y", "yes"):
            tell("Nothing was erased.")
            raise typer.Exit(1)
    done = ocdata.withdraw(study, speaker)
    if as_json:
        print_json(done)
        tell(ocdata.BEYOND_REACH)
    else:
        print_wrapped(f"{speaker} is erased; only the code remains. {ocdata.BEYOND_REACH}")
    if done.datasets:
        hint(f"dataset create NEW --from {done.datasets[-1]}")
