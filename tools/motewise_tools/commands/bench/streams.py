from pathlib import Path
from typing import Annotated

import typer


def command(
    data: Annotated[
        Path, typer.Option(help="A folder with room.csv, motes.csv, posture.csv and ozone.csv.")
    ],
    rows: Annotated[
        int, typer.Option(min=3000, max=10_000_000, help="Rows in each generated stream.")
    ] = 1_000_000,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if a goal is missed.")] = False,
) -> None:
    """Repeat the VFDT and ARC paper's experiments, and score ARC's repairs."""
    from rich.console import Console

    from motewise_tools.bench import goals, streams, streams_recorded

    recordings = streams_recorded.load(data)
    with Console(stderr=True).status("Starting") as status:
        measured = [
            *streams.generated(rows, status.update),
            *streams_recorded.recorded(recordings, status.update),
            *streams.memory(10 * rows, status.update),
        ]
    for result in measured:
        if isinstance(result, str):
            print(result)
    goals.report([result for result in measured if isinstance(result, goals.Goal)], check)
