from pathlib import Path
from typing import Annotated

import typer


def command(
    data: Annotated[
        Path | None, typer.Option(help="A folder with room.csv. Without it, a simulated room.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if a goal is missed.")] = False,
) -> None:
    """Measure the error after 5, 10 and 20 labelling actions, suggested and at random."""
    from motewise_tools.bench import goals, labels

    recording = labels.simulated_room() if data is None else labels.recorded_room(data / "room.csv")
    goals.report(labels.measure(recording), check)
