"""oc qc."""

import typer

import ocdata
from oc.commands.terminal import (
    AsJson,
    ShowAll,
    current_study,
    example,
    hint,
    print_json,
    print_table,
)
from ocdata.core.errors import count

app = typer.Typer()


@app.command(epilog=example("qc", "dataset create clean --where 'clipping<0.001'"))
def qc(show_all: ShowAll = False, as_json: AsJson = False) -> None:
    """Show the recordings whose quality deserves a listen."""
    report = ocdata.quality_report(current_study().recordings())
    if as_json:
        return print_json(report)
    flagged = report[report["flags"].map(bool)]
    shown = (report if show_all else flagged).round({"duration": 2, "clipping": 4})
    if len(shown):
        print_table(list(shown.columns), shown.to_numpy(object).tolist())
    print(f"{len(flagged):,} of {count(len(report), 'recording')} flagged.")
    return hint("exclude recording ID --reason TEXT" if len(flagged) else "dataset create NAME")
