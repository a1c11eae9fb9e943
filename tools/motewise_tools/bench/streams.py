"""The tree and ARC on generated streams. Results are lines of a table, or goals."""

import tracemalloc
from collections.abc import Iterator, Sequence

import numpy as np

from motewise.stream import Arc, HoeffdingTree
from motewise_tools.bench.goals import Goal, Progress
from motewise_tools.bench.streams_generators import PLACES, led, led_limit, sea, third, with_gaps

Results = Iterator[str | Goal]

WINDOWS = (250, 500, 750, 1000)
TREE_BYTES = 20_000
ALLOWED_GROWTH = 32 * 1024


def generated(rows: int, show: Progress) -> Results:
    rng = np.random.default_rng(0)
    yield from _gaps_by_place(rng, *led(rng, rows, 7), show)
    x, y = led(rng, rows, 24)
    yield from _repairs(rng, "LED24", x, y, range(24), show)
    yield from _limits(rng, x, y, show)
    yield from _repairs(rng, "SEA", *sea(rng, rows), (), show)


def accuracy(
    x: np.ndarray, y: np.ndarray, nominal: Sequence[int] = (), part: slice = slice(None)
) -> float:
    return float((HoeffdingTree(nominal).test_then_train(x, y) == y)[part].mean())


def by_mean(x: np.ndarray, binary: bool = False) -> np.ndarray:
    """Each gap gets the mean, or for flags the mode, of the readings before it."""
    filled = x.copy()
    for column in filled.T:
        gaps = np.isnan(column)
        counts = (~gaps).cumsum()
        means = np.nancumsum(column) / np.where(counts, counts, np.nan)
        column[gaps] = (means.round() if binary else means)[gaps]
    return filled


def _gaps_by_place(
    rng: np.random.Generator, x: np.ndarray, y: np.ndarray, show: Progress
) -> Results:
    yield f"LED7, no gaps: {accuracy(x, y, range(7)):.2%} right"
    yield "LED7, gaps in one third, no repair: right in that third / in the whole stream"
    for share in (0.2, 0.4, 0.6, 0.8, 1.0):
        show(f"LED7 with {share:.0%} gaps")
        cells = []
        for place in PLACES:
            part = third(place, len(x))
            right = HoeffdingTree(range(7)).test_then_train(with_gaps(rng, x, share, part), y) == y
            cells.append(f"{place} {right[part].mean():6.2%} / {right.mean():6.2%}")
        yield f"  {share:4.0%}  {'  '.join(cells)}  limit {led_limit(share):.2%}"


def _repairs(
    rng: np.random.Generator,
    name: str,
    x: np.ndarray,
    y: np.ndarray,
    nominal: Sequence[int],
    show: Progress,
) -> Results:
    """As in the paper, the tree learns from the repaired rows."""
    part = third("end", len(x))
    damaged = with_gaps(rng, x, 0.5, part)
    gaps = np.isnan(damaged)

    def line(method: str, repaired: np.ndarray) -> str:
        error = np.abs(repaired[gaps] - x[gaps]).mean()
        filled = "" if np.isnan(error) or repaired is x else f"  mean error of repairs {error:.3f}"
        return f"  {method:18} {accuracy(repaired, y, nominal, part):.2%}{filled}"

    show(f"{name} without ARC")
    yield f"{name}, 50% gaps in the last third: right in that third"
    yield line("no gaps", x)
    yield line("no repair", damaged)
    yield line("mean", by_mean(damaged, bool(nominal)))
    for window in WINDOWS:
        show(f"{name} with ARC, window {window}")
        arc = Arc(x.shape[1], nominal=nominal, window=window)
        yield line(f"ARC, window {window}", arc.repair(damaged)[0])


def _limits(rng: np.random.Generator, x: np.ndarray, y: np.ndarray, show: Progress) -> Results:
    for share in (0.2, 0.5):
        show(f"LED24 with {share:.0%} gaps throughout")
        ours, limit = (
            accuracy(with_gaps(rng, x, share, slice(None)), y, range(24)),
            led_limit(share),
        )
        text = f"LED24, {share:.0%} gaps: {ours:.2%} right (goal: within 1 point of {limit:.2%})"
        yield Goal(text, ours >= limit - 0.01)


def memory(rows: int, show: Progress) -> Results:
    """Heap held after a tenth of the rows, and after all, by ARC feeding a tree at its budget."""
    rng, batch, held = np.random.default_rng(0), max(1, rows // 200), []
    arc, tree = Arc(3, window=WINDOWS[-1]), HoeffdingTree(max_bytes=TREE_BYTES)
    for index in range(200):
        show(f"Memory: {index * batch:,} rows")
        x, y = sea(rng, batch)
        tree.learn(arc.repair(with_gaps(rng, x, 0.05, slice(None)))[0], y)
        if index == 9:  # everything is compiled by now
            tracemalloc.start()
        if index in (19, 199):
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    growth = held[1] - held[0]
    yield Goal(
        f"heap grew {growth:,} bytes from row {20 * batch:,} to row {200 * batch:,}, with a tree "
        f"of {tree.nbytes:,} (goal: under {ALLOWED_GROWTH:,} and {TREE_BYTES:,})",
        growth < ALLOWED_GROWTH and tree.nbytes <= TREE_BYTES,
    )
