"""Progress and notes, on standard error so that results can be piped."""

from collections.abc import Iterable, Iterator
from typing import Any

import typer


def working(task: str) -> Any:
    from rich.console import Console  # here, to keep `--help` quick

    return Console(stderr=True).status(task)


def track(items: Iterable[Any], task: str) -> Iterator[Any]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    hidden = not console.is_terminal
    yield from progress.track(items, task, console=console, transient=True, disable=hidden)


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(f"note: {note}", err=True)
