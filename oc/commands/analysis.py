"""oc audit and oc compare."""

from typing import Annotated, Any

import typer

import ocmodels
from oc.commands.completion import (
    RunName,
    folders_in,
)
from oc.commands.terminal import (
    AsJson,
    Jobs,
    current_study,
    example,
    hint,
    print_json,
    print_notes,
    print_table,
    print_wrapped,
)
from ocdata.core.errors import count
from ocmodels.display import audit_tables, describe_permutation, interval

app = typer.Typer()


@app.command(epilog=example("audit last --permutations 999"))
def audit(
    run: RunName,
    permutations: Annotated[
        int | None, typer.Option(min=1, max=100_000, show_default="499, less if slow")
    ] = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Test a run against permuted labels, single speakers, doubtful labels and less data."""
    found = ocmodels.audit(
        ocmodels.open_run(current_study(), run), permutations=permutations, jobs=jobs
    )
    if as_json:
        return print_json(found)
    print(f"Run {found['run']}: speaker-level {found['metric']} {interval(found['figure'])}\n")
    print_wrapped(describe_permutation(found))
    for table in audit_tables(found):
        print(f"\n{table.title}")
        print_table(table.headers, table.rows)
    print_notes(found["notes"])
    return hint(f"report {found['run']}")


@app.command(epilog=example("compare v1-detection v2-detection"))
def compare(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", autocompletion=folders_in("runs"))],
    as_json: AsJson = False,
) -> None:
    """Set runs side by side, each against the first."""
    study = current_study()
    found = ocmodels.compare([ocmodels.open_run(study, name) for name in runs])
    if as_json:
        return print_json(found)
    differences = [None, *(interval(pair["difference"], "+") for pair in found["differences"])]
    print_table(
        ["run", "speakers", found["metric"], "minus the first", "findings"],
        (
            [run["run"], run["speakers"], interval(run["figure"]), difference, run["findings"]]
            for run, difference in zip(found["runs"], differences, strict=True)
        ),
    )
    print_wrapped("Differences are paired on shared speakers. Their 95 % intervals hold together.")
    for pair in found["differences"]:
        if "data" in pair:
            print_wrapped(f"\n{_what_data_changed(pair)}".strip())
    if best := found["best"]:
        lead = (
            "clearly better than every other"
            if best["is_clearly_best"]
            else "not clearly better than all others"
        )
        print_wrapped(
            f"Best on the {best['speakers']} shared speakers: {best['run']}, {lead}. Corrected for "
            f"having picked it from {len(found['runs'])}, expect {interval(best['corrected'])}."
        )
    print_notes(found["notes"])
    return hint(f"report {best['run'] if best else 'RUN'}")


def _what_data_changed(pair: dict[str, Any]) -> str:
    data = pair["data"]
    changes = [
        f"{count(data[f'{noun}s_{way}'], noun)} {way}"
        for way in ("added", "removed")
        for noun in ("speaker", "recording")
        if data[f"{noun}s_{way}"]
    ] + [f"{count(data['changed'], 'value')} changed"] * bool(data["changed"])
    text = f"From {data['old']} to {data['new']}: {', '.join(changes) or 'other content'}."
    if "on_shared" in pair:
        before, after = map(interval, pair["on_shared"])
        text += f" The {pair['shared_speakers']} shared speakers went from {before} to {after}."
    if pair["on_new_speakers"]:
        text += f" The new speakers alone give {interval(pair['on_new_speakers'])}."
    return text + " The runs' settings differ too." * (not pair["only_data_differs"])
