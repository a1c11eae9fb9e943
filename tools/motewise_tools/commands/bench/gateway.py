from typing import Annotated

import typer


def command(
    zones: Annotated[int, typer.Option(min=2, max=500, help="Zones, of 10 nodes each.")] = 100,
    seconds: Annotated[int, typer.Option(min=3, max=120, help="Of each steady stretch.")] = 30,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if a goal is missed.")] = False,
) -> None:
    """Measure the sink's speed, delay, memory and start, on one core and real Mosquitto."""
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from rich.console import Console

    from motewise_tools.bench import gateway, goals

    with TemporaryDirectory() as folder, Console(stderr=True).status("Starting") as status:
        goals.report(gateway.measure(Path(folder), zones, seconds, status.update), check)
