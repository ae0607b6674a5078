"""Assembles the `oc` command."""

import typer

from ocdata.datasets.commands import app as dataset_commands
from ocdata.exchange.commands import app as exchange_commands
from ocdata.features.commands import app as feature_commands
from ocdata.ingest.commands import app as ingest_commands
from ocdata.main import global_options, run
from ocdata.manifest.commands import app as manifest_commands
from ocdata.study.commands import app as study_commands

app = typer.Typer(callback=global_options, no_args_is_help=True, pretty_exceptions_enable=False)
for commands in (study_commands, ingest_commands, exchange_commands, manifest_commands):
    app.add_typer(commands)
app.add_typer(dataset_commands, name="dataset")
app.add_typer(feature_commands, name="features")


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()
