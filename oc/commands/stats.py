"""oc stats."""

import typer

app = typer.Typer()
