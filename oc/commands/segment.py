"""oc segment."""

import typer

app = typer.Typer()
