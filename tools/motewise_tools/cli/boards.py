"""Setting a board up."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("flash")
def run_flash(
    node_file: Annotated[Path, typer.Argument(help="The node's TOML file.")],
    port: Annotated[
        str | None, typer.Option(help="The serial port; by default, that of the only board.")
    ] = None,
    image: Annotated[
        Path | None, typer.Option(help="Erase the board and write this MicroPython .bin first.")
    ] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Do not try the WiFi and the broker.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask before erasing or renaming a board.")
    ] = False,
) -> None:
    """Set a board up over USB, and show its first readings."""
    from motewise_tools.flashing.node_file import load_node
    from motewise_tools.flashing.visits import flash

    def confirm(question: str) -> bool:
        return yes or typer.confirm(question, abort=True, err=True)

    if not flash(load_node(node_file), port, image, offline, confirm):
        raise typer.Exit(1)
