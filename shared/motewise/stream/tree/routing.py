"""From a row of readings to its vector and its leaves.

Rows are prepared several at a time, so that the processor can overlap their work. Unsigned
indices spare the test for a negative one, which would be a large part of these loops.
"""

from typing import Any

import numpy as np

from motewise.stream.compiled import step
from motewise.stream.readings import LARGEST
from motewise.stream.tree.arrays import (
    AHEAD,
    COUNT,
    FIRST_LEAF,
    LANES,
    MAX_CATEGORIES,
    NUMERIC,
    SQUARES,
    SUM,
    WEIGHT,
    Arrays,
    Workspace,
)


@step
def _search(categories: np.ndarray, start: int, stop: int, value: float) -> np.uint64:
    """The cell of a category; for an unknown one, the cell that is always 1."""
    cell = stop - 1
    while cell >= start and categories[cell] != value:
        cell -= 1
    return np.uint64(cell if cell >= start else WEIGHT)


@step
def _vectorise(tree: Arrays, row: np.ndarray, vector: np.ndarray) -> tuple[int, bool]:
    """Returns how many readings count, and whether any is new to its column.

    A number beyond all that have been learned counts as the nearest of them, so that a wild
    sensor has a bounded say.
    """
    for cell in range(len(vector) & -LANES):
        vector[cell] = 0.0
    vector[WEIGHT] = 1.0
    gaps, novel = 0, False
    for index in range(len(row)):
        column, value = tree.columns[index], row[index]
        start, size = column["start"], column["categories"]
        if not column["lowest"] <= value <= column["highest"]:
            novel |= abs(value) < LARGEST and size < MAX_CATEGORIES
            if not abs(value) < LARGEST or size != NUMERIC or column["lowest"] > column["highest"]:
                gaps += 1
                continue
            value = column["lowest"] if value < column["lowest"] else column["highest"]
        offset = value - column["origin"]
        if size == NUMERIC:
            vector[start + COUNT], vector[start + SUM] = 1.0, offset
            vector[start + SQUARES] = offset * offset
            continue
        guess = np.uint64(start + np.int64(offset)) if offset < size else np.uint64(start)
        if tree.categories[guess] != value:  # the guess is right for codes such as 0, 1, 2
            guess = _search(tree.categories, start, start + size, value)
            if guess == WEIGHT:
                novel |= size < MAX_CATEGORIES
                gaps += 1
        vector[guess] = 1.0
    return len(row) - gaps, novel


@step
def _branch(split: Any, value: float) -> int:
    return split["branch"][np.uint8((value < split["low"]) | (value > split["high"]))]


@step
def prepare(tree: Arrays, work: Workspace, x: np.ndarray, first: int) -> None:
    """Vectorise the coming rows and take them down, side by side, to a leaf or a gap."""
    count = len(x) - first if len(x) - first < AHEAD else AHEAD
    has_split = tree.stream[0]["slots"] > FIRST_LEAF + 1
    for index in range(count):
        ahead, row = work.ahead[index], x[np.uint64(first + index)]
        ahead["readings"], ahead["novel"] = _vectorise(tree, row, work.vectors[index])
        ahead["node"], ahead["queued"] = 0 if has_split else -FIRST_LEAF, index
    waiting = np.uint64(count if has_split else 0)
    while waiting:
        kept = np.uint64(0)
        for turn in range(waiting):
            place = work.ahead[turn]["queued"]
            split = tree.splits[np.uint64(work.ahead[place]["node"])]
            value = x[np.uint64(first) + place, split["column"]]
            if abs(value) < LARGEST:
                node = work.ahead[place]["node"] = _branch(split, value)
                work.ahead[kept]["queued"] = place
                kept += np.uint64(node >= 0)
        waiting = kept


@step
def descend(tree: Arrays, row: np.ndarray, node: int, reached: np.ndarray) -> int:
    """List in `reached` every leaf under a node that agrees with the row, and count them."""
    done, found = 0, 1
    while True:
        while node >= 0:
            split = tree.splits[node]
            value = row[split["column"]]
            if not abs(value) < LARGEST:
                reached[found] = split["branch"][1]
                found += 1
                value = split["high"]
            node = _branch(split, value)
        reached[done] = -node
        done += 1
        if done == found:
            return found
        node = reached[done]
