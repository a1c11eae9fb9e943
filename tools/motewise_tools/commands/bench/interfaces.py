from typing import Annotated, Literal

import typer

Part = Literal["start", "tables", "library", "history", "live"]


def command(
    part: Annotated[Part | None, typer.Option(help="Measure this part alone.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if a goal is missed.")] = False,
) -> None:
    """Time each command, call, message and route on a small, a usual and a tenfold input."""
    from pathlib import Path
    from tempfile import TemporaryDirectory
    from typing import get_args

    from rich.console import Console

    from motewise_tools.bench import goals, interfaces

    parts = [part] if part else get_args(Part)
    print("CPU time and peak memory on a small input, a usual one, and ten times the usual.")
    with TemporaryDirectory() as folder, Console(stderr=True).status("Starting") as status:
        goals.report(interfaces.measure(Path(folder), parts, status.update), check)
