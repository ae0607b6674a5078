"""oc ratings."""

import typer

app = typer.Typer()
