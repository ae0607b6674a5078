"""Assembles the `oc` command."""

import typer

from ocdata.datasets.commands import app as dataset_commands
from ocdata.exchange.commands import app as exchange_commands
from ocdata.features.commands import app as feature_commands
from ocdata.ingest.commands import app as ingest_commands
from ocdata.main import global_options, run
from ocdata.manifest.commands import app as manifest_commands
from ocdata.study.commands import app as study_commands
from ocmodels.analysis.commands import app as analysis_commands
from ocmodels.clarity.commands import app as clarity_commands
from ocmodels.demo import app as demo_commands
from ocmodels.prediction.commands import app as prediction_commands
from ocmodels.reports.commands import app as report_commands
from ocmodels.reports.commands import dataset_app as card_commands
from ocmodels.reproduce.commands import app as reproduce_commands
from ocmodels.training.commands import app as training_commands

app = typer.Typer(callback=global_options, no_args_is_help=True, pretty_exceptions_enable=False)
dataset_commands.add_typer(card_commands)
for commands in (demo_commands, study_commands, ingest_commands, manifest_commands):
    app.add_typer(commands)
app.add_typer(dataset_commands, name="dataset")
app.add_typer(feature_commands, name="features")
for commands in (
    training_commands,
    analysis_commands,
    report_commands,
    reproduce_commands,
    prediction_commands,
    clarity_commands,
    exchange_commands,
):
    app.add_typer(commands)


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()
