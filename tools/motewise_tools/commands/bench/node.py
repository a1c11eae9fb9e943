from pathlib import Path
from typing import Annotated

import typer


def command(
    data: Annotated[
        Path | None,
        typer.Option(help="A folder with room.csv. Without it, battery mode gets a made-up room."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if a goal is missed.")] = False,
) -> None:
    """Measure the firmware's heap and inference on ulab, and what battery mode saves."""
    from rich.console import Console

    from motewise_tools.bench import goals, node

    with Console(stderr=True).status("Measuring the node"):
        measured = list(node.measure(data))
    goals.report(measured, check)
