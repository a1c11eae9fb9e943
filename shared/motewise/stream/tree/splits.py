"""Where to split a leaf, and whether the Hoeffding bound allows it yet."""

import math

import numpy as np

from motewise.stream.compiled import lean_kernel, step
from motewise.stream.tree.arrays import COUNT, MEAN, NUMERIC, SQUARES, Arrays
from motewise.stream.tree.bayes import pool

GRACE = 200  # rows before a new leaf is first examined
DOUBT = 1e-7  # the bound's delta
TIE = 0.05  # bits: two columns closer than this are equally good
MAX_DEPTH = 32
GRID = 9  # thresholds tried around a column's mean, besides those between its classes


@step
def left_share(stats: np.ndarray, cell: int, threshold: float) -> float:
    """How much of one class lies at or below a threshold, taking it to be normal."""
    width = math.sqrt(2.0 * stats[cell + SQUARES] / (stats[cell + COUNT] + 1e-9))
    if width == 0.0:
        return 1.0 if stats[cell + MEAN] <= threshold else 0.0
    return 0.5 + 0.5 * math.erf((threshold - stats[cell + MEAN]) / width)


@step
def _x_log_x(x: float) -> float:
    return x * math.log(x) if x > 0.0 else 0.0


@step
def _information(left: np.ndarray, both: np.ndarray) -> float:
    """The information gain in bits, times the rows, of sending `left` of each class one way."""
    total = all_left = all_both = 0.0
    for label in range(len(left)):
        total += _x_log_x(left[label]) + _x_log_x(both[label] - left[label]) - _x_log_x(both[label])
        all_left += left[label]
        all_both += both[label]
    total += _x_log_x(all_both) - _x_log_x(all_left) - _x_log_x(all_both - all_left)
    return total / math.log(2.0)


@step
def _threshold(stats: np.ndarray, cell: int, candidate: int) -> float:
    """A point of the grid or, past it, the border between a class and the next one up."""
    count, mean, squares = pool(stats, cell)
    if candidate < GRID:
        return mean + 0.4 * (candidate - GRID // 2) * math.sqrt(squares / (count + 1e-9))
    low, above = stats[candidate - GRID], math.inf
    for other in range(len(stats)):
        centre = stats[other, cell + MEAN]
        if stats[other, cell + COUNT] > 0.0 and low[cell + MEAN] < centre < above:
            above = centre
    return (low[cell + MEAN] + above) / 2 if above < math.inf else mean


@step
def _best_cut(tree: Arrays, slot: int, column: int) -> tuple[float, float]:
    """The most information that one column gives, and the threshold or category that gives it."""
    stats, left, both = tree.stats[slot], tree.scores[0], tree.scores[1]
    start, size = np.int64(tree.columns[column]["start"]), tree.columns[column]["categories"]
    for label in range(len(stats)):
        both[label] = 0.0
        for cell in range(start, start + (1 if size == NUMERIC else size)):
            both[label] += stats[label, cell]
    most = best = 0.0
    for candidate in range(GRID + len(stats) if size == NUMERIC else size):
        if size == NUMERIC:
            value = _threshold(stats, start, candidate)
            for label in range(len(stats)):
                left[label] = both[label] * left_share(stats[label], start, value)
        else:
            value = tree.categories[start + candidate]
            for label in range(len(stats)):
                left[label] = stats[label, start + candidate]
        information = _information(left, both)
        if information > most:
            most, best = information, value
    return most, best


@lean_kernel
def find_split(tree: Arrays) -> tuple[int, int, float]:
    """Examine the leaves that are due, up to the first that should split.

    Returns its slot, the column and the threshold or category; the slot is 0 if there is none.
    """
    classes = len(tree.records)
    for slot in range(1, tree.stream[0]["slots"]):
        leaf = tree.leaves[slot]
        if leaf["seen"] < leaf["due"]:
            continue
        leaf["due"] = GRACE + 1.25 * leaf["seen"]
        first, second, chosen, cut = 0.0, 0.0, 0, 0.0
        for column in range(len(tree.columns)):
            information, value = _best_cut(tree, slot, column)
            if information > first:
                first, second, chosen, cut = information, first, column, value
            elif information > second:
                second = information
        bound = math.log(classes) / math.log(2.0) * math.sqrt(-math.log(DOUBT) / 2 / leaf["seen"])
        beats_chance = first > classes - math.log(DOUBT)  # or noise would win every tie
        decided = (first - second) / leaf["seen"] > bound or bound < TIE
        if beats_chance and decided and leaf["depth"] < MAX_DEPTH:
            return slot, chosen, cut
    return 0, 0, 0.0
