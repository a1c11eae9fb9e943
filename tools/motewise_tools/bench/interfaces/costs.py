"""Measuring one use of an interface, and judging how its cost grows."""

import shlex
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from motewise_tools.bench.goals import Goal
from motewise_tools.bench.interfaces import stopwatch

# What ten times the input may cost. Sorting and the processor's caches add a little to ten.
LINEAR, FLAT = 13.0, 1.5
# Differences below these are lost in the noise.
NOISE_S, NOISE_MB = 0.002, 0.5
REPEATS, REPEAT_FOR_S = 5, 1.0


class Cost(NamedTuple):
    cpu_s: float
    peak_mb: float
    wall_s: float


def of_python(folder: Path, *arguments: str) -> Cost:
    """A new interpreter, with its start and the children that it waits for."""
    command = [sys.executable, "-IS", stopwatch.__file__, sys.executable, *arguments]
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        raise ChildProcessError(f"{shlex.join(arguments)[:200]} failed:\n{done.stderr[-3000:]}")
    return Cost(*map(float, done.stdout.split()))


def of_command(folder: Path, line: str) -> Cost:
    return of_python(folder, "-m", "motewise_tools", *shlex.split(line))


def of_calls(*works: Callable[[], object]) -> list[Cost]:
    """In this process, and in turns, so that a busy spell of the machine slows them all."""
    rounds: list[list[Cost]] = []
    end = time.process_time() + REPEAT_FOR_S
    while len(rounds) < 2 or len(rounds) < REPEATS and time.process_time() < end:
        rounds.append([_timed(work) for work in works])
    return [
        min(costs)._replace(peak_mb=_traced_mb(work))
        for work, *costs in zip(works, *rounds, strict=True)
    ]


def _timed(work: Callable[[], object]) -> Cost:
    cpu_s, wall_s = time.process_time(), time.monotonic()
    work()
    return Cost(time.process_time() - cpu_s, 0, time.monotonic() - wall_s)


def _traced_mb(work: Callable[[], object]) -> float:
    """The most that Python and numpy hold for it. Tracing slows it, so this run is not timed."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def growth(name: str, sizes: Sequence[int], unit: str, costs: Sequence[Cost], most: float) -> Goal:
    """The last of three costs may be `most` times the one before, in time and in memory."""
    _, usual, tenfold = costs
    return Goal(
        f"{name}: {' / '.join(f'{size:,}' for size in sizes)} {unit}: {shown(costs)};"
        f" time x{tenfold.cpu_s / max(usual.cpu_s, 1e-6):.1f},"
        f" memory x{tenfold.peak_mb / max(usual.peak_mb, 1e-6):.1f} (goal: {most:g})",
        tenfold.cpu_s <= most * usual.cpu_s + NOISE_S
        and tenfold.peak_mb <= most * usual.peak_mb + NOISE_MB,
    )


def fixed(name: str, cost: Cost, most_s: float, most_mb: float) -> Goal:
    """An input of one size has no growth to judge, so it has a budget."""
    return Goal(
        f"{name}: {shown([cost])} (goal: {most_s:g} s, {most_mb:g} MB)",
        cost.cpu_s <= most_s and cost.peak_mb <= most_mb,
    )


def shown(costs: Sequence[Cost]) -> str:
    scale, unit = (1, "s") if min(costs).cpu_s >= 0.1 or max(costs).cpu_s >= 1 else (1000, "ms")
    times = " / ".join(f"{cost.cpu_s * scale:.2f}" for cost in costs)
    return f"{times} {unit}, {' / '.join(f'{cost.peak_mb:.1f}' for cost in costs)} MB"
