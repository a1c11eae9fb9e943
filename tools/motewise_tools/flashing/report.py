"""Shows findings as they come."""

from collections.abc import Iterable

import typer

from motewise_tools.terminal import working

Finding = tuple[bool, str]  # whether it is fine, and its text


def show(findings: Iterable[Finding], doing: str) -> bool:
    """Returns whether all were fine."""
    remaining, all_fine = iter(findings), True
    while True:
        with working(doing):
            finding = next(remaining, None)
        if finding is None:
            return all_fine
        fine, text = finding
        all_fine &= fine
        mark = typer.style("ok     " if fine else "PROBLEM", fg="green" if fine else "red")
        typer.echo(f"{mark}  {_printable(text)}")


def _printable(text: str) -> str:
    """Parts of the text come from a board."""
    lines = ("".join(filter(str.isprintable, line)) for line in text.splitlines())
    return "\n         ".join(lines)
