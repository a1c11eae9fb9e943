"""The flat arrays that hold a tree.

A row becomes a vector of cells: 1; then (1, d, d²) for each numeric reading, d being its distance
from the column's origin; and a flag for each category of a nominal column. A gap leaves zeros.
Learning adds the vector to `stats`, and its dot product with `terms` is a naive Bayes log
likelihood. Each leaf has a slot in both, and so has the trunk, which learns every row.

Split k turns a leaf into two, of which the second takes slot k + 2. A branch is the number of a
later split or, if negative, minus the slot of a leaf.
"""

import math
from typing import Any, NamedTuple

import numpy as np

TRUNK, FIRST_LEAF = 0, 1
WEIGHT = 0  # the first cell; its term is the log of the class's weight
COUNT, SUM, SQUARES = 0, 1, 2  # the cells of a numeric column
NUMERIC = -1  # in place of a column's number of categories
MAX_CATEGORIES = 64  # further values of a nominal column are not learned
LANES = 16  # cells come in multiples of this, so that vector instructions leave no remainder
AHEAD = 32  # rows that are prepared together

COLUMN = np.dtype(
    [
        ("start", "<u4"),  # its first cell
        ("categories", "<i4"),
        ("origin", "<f8"),  # its first reading, or its lowest category
        ("lowest", "<f8"),  # this and `highest` enclose every reading learned
        ("highest", "<f8"),
    ]
)
# A reading from `low` to `high` takes the first branch. They are equal for a category.
SPLIT = np.dtype([("low", "<f8"), ("high", "<f8"), ("column", "<u8"), ("branch", "<i4", 2)])
LEAF = np.dtype(
    [
        ("seen", "<f8"),  # rows since the leaf was made
        ("due", "<f8"),  # when to look for a split
        ("stale", "<f8"),  # how far `terms` lags behind `stats`
        ("trust", "<f8"),  # the power of the likelihood: 0 is the majority class, 1 naive Bayes
        ("settled", "<f8"),  # squared gradients so far, which slow the tuning of trust
        ("depth", "<f8"),
    ]
)
RECORD = np.dtype(  # of one class under test-then-train
    [
        ("rows", "<i8"),
        ("openings", "<i8"),  # its rows outside blocks
        ("errors", "<i8"),  # in the current batch of its rows
        ("readings", "<i8"),  # likewise
        ("usual_errors", "<f8"),  # in a batch
        ("usual_readings", "<f8"),
    ]
)
STREAM = np.dtype(
    [
        ("slots", "<i8"),  # in use
        ("rows", "<i8"),
        ("openings", "<i8"),
        ("quiet", "<i8"),  # rows since a column, class or range was new
        ("label", "<i8"),  # of the last row
        ("run", "<i8"),  # rows since the label changed
        ("alarm", "<f8"),  # errors in excess of the classes' records
    ]
)
PREPARED = np.dtype(
    [
        ("node", "<i4"),  # how far down the row has got
        ("readings", "<i4"),
        ("novel", "<i4"),
        ("queued", "<u4"),  # down this field runs the queue of rows that can go further
    ]
)


class Arrays(NamedTuple):
    stats: np.ndarray  # slot, class, cell
    terms: np.ndarray
    leaves: np.ndarray  # LEAF by slot
    splits: np.ndarray  # SPLIT
    columns: np.ndarray  # COLUMN
    categories: np.ndarray  # by cell: the value that it counts, rising within a column
    records: np.ndarray  # RECORD by class
    stream: np.ndarray  # one STREAM


class Workspace(NamedTuple):
    """For the coming rows, and the one in hand. It lasts one call, as a sink holds many trees."""

    ahead: np.ndarray  # PREPARED
    vectors: np.ndarray  # by coming row and cell
    reached: np.ndarray  # the leaves that the row in hand may belong to
    scores: np.ndarray  # by reached leaf and class


def allocate(slots: int, classes: int, columns: int, cells: int) -> Arrays:
    return Arrays(*(np.zeros(*spec) for spec in _shapes(slots, classes, columns, cells)))


def bytes_needed(slots: int, classes: int, columns: int, cells: int) -> int:
    """With the workspace."""
    shapes = _shapes(slots, classes, columns, cells)
    stored = sum(math.prod(shape) * np.dtype(kind).itemsize for shape, kind in shapes)
    return stored + AHEAD * (PREPARED.itemsize + 8 * _padded(cells)) + 8 * slots * (1 + classes)


def _padded(cells: int) -> int:
    return cells + -cells % LANES


def _shapes(slots: int, classes: int, columns: int, cells: int) -> list[tuple[tuple, Any]]:
    cells = _padded(cells)
    return [
        ((slots, classes, cells), "<f8"),
        ((slots, classes, cells), "<f8"),
        ((slots,), LEAF),
        ((slots,), SPLIT),
        ((columns,), COLUMN),
        ((cells,), "<f8"),
        ((classes,), RECORD),
        ((1,), STREAM),
    ]


def dimensions(tree: Arrays) -> tuple[int, int, int, int]:
    """The arguments of `allocate` that made these arrays."""
    return len(tree.leaves), len(tree.records), len(tree.columns), 1 + int(widths(tree).sum())


def widths(tree: Arrays) -> np.ndarray:
    """The number of cells in each column."""
    return np.where(tree.columns["categories"] == NUMERIC, 3, tree.columns["categories"])


def slots_used(tree: Arrays) -> int:
    return int(tree.stream["slots"][0])
