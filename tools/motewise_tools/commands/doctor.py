from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[
        Path, typer.Argument(help="A node's TOML file, or a site's file or folder.")
    ] = Path("."),
    port: Annotated[
        str | None, typer.Option(help="A node's serial port; by default, that of the only board.")
    ] = None,
) -> None:
    """Say what is wrong with a board or a site. Exits 1 if anything is."""
    from motewise_tools.flashing.node_file import is_node_file, load_node
    from motewise_tools.flashing.report import show
    from motewise_tools.flashing.visits import examine

    if port or is_node_file(file):
        fine = examine(load_node(file), port)
    else:
        from motewise_sink.diagnosis import diagnose

        fine = show(diagnose(file), "Examining the site")
    if not fine:
        raise typer.Exit(1)
