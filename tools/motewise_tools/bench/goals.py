"""The verdict that ends every benchmark."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

Progress = Callable[[str], None]


class Goal(NamedTuple):
    text: str  # the measured figure, then the goal
    met: bool


def report(goals: Iterable[Goal | str], check: bool) -> None:
    """Print each goal as it is measured, and text as it is. With `check`, exit 1 on a miss."""
    missed = False
    for goal in goals:
        if isinstance(goal, Goal):
            missed |= not goal.met
            goal = f"{'ok   ' if goal.met else 'SHORT'} {goal.text}"
        print(goal, flush=True)
    if check and missed:
        raise SystemExit(1)
