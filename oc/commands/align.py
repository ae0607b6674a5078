"""oc align."""

import typer

app = typer.Typer()
