"""oc phones."""

import typer

app = typer.Typer()
