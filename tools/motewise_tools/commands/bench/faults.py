from typing import Annotated

import typer


def command(
    kills: Annotated[int, typer.Option(min=1, help="Kills of the sink, the broker or both.")] = 50,
    malformed: Annotated[int, typer.Option(min=1, help="Malformed messages to send.")] = 100_000,
    seed: Annotated[int, typer.Option(help="Picks the victims, the moments and the losses.")] = 0,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if a goal is missed.")] = False,
) -> None:
    """Kill the sink and Mosquitto at random, and count what is lost or doubled."""
    import logging
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from rich.console import Console

    from motewise_tools.bench import faults, goals

    logging.getLogger("motewise_sink").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder, Console(stderr=True).status("Starting") as status:
        measured = [
            *faults.kills(Path(folder), kills, seed, status.update),
            *faults.flood(Path(folder), malformed, seed, status.update),
        ]
    goals.report(measured, check)
