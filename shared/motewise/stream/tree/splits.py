"""Where to split a leaf, and whether the Hoeffding bound allows it yet."""

import math

import numpy as np

from motewise.stream.compiled import lean_kernel, step
from motewise.stream.tree.arrays import NUMERIC, Arrays
from motewise.stream.tree.bayes import moments, pool

GRACE = 200  # rows before a new leaf is first examined
GROWTH = 2.0  # at most, in its rows, before it is examined again
DOUBT = 0.02  # the bound's delta, shared among the leaves
CHANCE = 16.0  # bits in all, plus one for each class, that the best cut through noise may gain
TIE = 0.05  # bits: two columns closer than this are equally good
MAX_DEPTH = 32
GRID = 7  # thresholds tried around a column's mean, besides those between its classes


@step
def left_share(mean: float, variance: float, threshold: float) -> float:
    """How much of a normal distribution lies at or below a threshold."""
    return 0.5 + 0.5 * math.erf((threshold - mean) / math.sqrt(2.0 * variance + 1e-200))


@step
def _x_log_x(x: float) -> float:
    return x * math.log(x) if x > 1e-6 else 0.0


@step
def _entropy(counts: np.ndarray) -> float:
    """In bits, times the number of rows."""
    rows = total = 0.0
    for label in range(len(counts)):
        rows += counts[label]
        total += _x_log_x(counts[label])
    return (_x_log_x(rows) - total) / math.log(2.0)


@step
def _threshold(stats: np.ndarray, cell: int, candidate: int) -> float:
    """A point of the grid or, past it, the border between a class and the next one up."""
    _, mean, variance = pool(stats, cell)
    if candidate < GRID:
        return mean + 0.5 * (candidate - GRID // 2) * math.sqrt(variance)
    own, above = moments(stats[candidate - GRID], cell)[1], math.inf
    for other in range(len(stats)):
        count, centre, _ = moments(stats[other], cell)
        if count > 0.0 and own < centre < above:
            above = centre
    return (own + above) / 2 if above < math.inf else mean


@step
def _best_cut(tree: Arrays, slot: int, column: int, counts: np.ndarray) -> tuple[float, float]:
    """The most information that one column gives, and the threshold or category that gives it."""
    stats, both, side = tree.stats[slot], counts[0], counts[1]
    start, size = tree.columns[column]["start"], tree.columns[column]["categories"]
    for label in range(len(stats)):
        both[label] = 0.0
        for cell in range(start, start + (1 if size == NUMERIC else size)):
            both[label] += stats[label, cell]
    before, most, best = _entropy(both), 0.0, 0.0
    for candidate in range(GRID + len(stats) if size == NUMERIC else size):
        if size == NUMERIC:
            value = _threshold(stats, start, candidate)
            for label in range(len(stats)):
                count, mean, variance = moments(stats[label], start)
                side[label] = count * left_share(mean, variance, value)
            value += tree.columns[column]["origin"]
        else:
            value = tree.categories[start + candidate]
            for label in range(len(stats)):
                side[label] = stats[label, start + candidate]
        gain = before - _entropy(side)
        for label in range(len(stats)):
            side[label] = both[label] - side[label]
        gain -= _entropy(side)
        if gain > most:
            most, best = gain, value
    return most, best


@lean_kernel
def find_split(tree: Arrays) -> tuple[int, int, float]:
    """Examine the leaves that are due, up to the first that should split.

    Returns its slot, the column and the threshold or category; the slot is 0 if there is none.
    """
    classes = len(tree.records)
    counts = np.empty((2, classes))  # working space
    for slot in range(1, tree.stream[0]["slots"]):
        leaf = tree.leaves[slot]
        if leaf["seen"] < leaf["due"]:
            continue
        first, second, chosen, cut = 0.0, 0.0, 0, 0.0
        for column in range(len(tree.columns)):
            information, value = _best_cut(tree, slot, column, counts)
            if information > first:
                first, second, chosen, cut = information, first, column, value
            elif information > second:
                second = information
        # The rows that the bound needs, to tell the best two apart or to call it a tie.
        lead = (first - second) / leaf["seen"]
        ratio = math.log(classes) / math.log(2.0) / (lead if lead > TIE else TIE)
        needed = ratio * ratio * math.log((tree.stream[0]["slots"] - 1) / DOUBT) / 2
        leaf["due"] = leaf["seen"] * GROWTH
        if leaf["seen"] < needed:
            soon = needed if needed > leaf["seen"] + GRACE else leaf["seen"] + GRACE
            leaf["due"] = soon if soon < leaf["due"] else leaf["due"]
        elif first > CHANCE + classes and leaf["depth"] < MAX_DEPTH:
            return slot, chosen, cut
    return 0, 0, 0.0
