"""oc listen."""

import typer

app = typer.Typer()
