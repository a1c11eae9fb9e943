"""The verdict that ends every benchmark."""

from collections.abc import Iterable
from typing import NamedTuple


class Goal(NamedTuple):
    text: str  # the measured figure, then the goal
    met: bool


def report(goals: Iterable[Goal], check: bool) -> None:
    """Print each goal as it is measured; with `check`, exit 1 if any was missed."""
    missed = False
    for goal in goals:
        print("ok   " if goal.met else "SHORT", goal.text, flush=True)
        missed |= not goal.met
    if check and missed:
        raise SystemExit(1)
