"""The flat arrays that hold a tree.

Each leaf has a slot, and so has the trunk: one naive Bayes model of every row. A slot holds a row
of cells for each class: the class's weight, then three cells for each numeric column and one for
each category of a nominal column. `stats` accumulates; `terms` is the same, ready for scoring.

Split k turns a leaf into two, of which the second takes slot k + 2. A branch is the number of a
later split or, if negative, minus the slot of a leaf.
"""

import math
from typing import Any, NamedTuple

import numpy as np

TRUNK, FIRST_LEAF = 0, 1
WEIGHT = 0  # the first cell; its term is a logarithm
COUNT, MEAN, SQUARES = 0, 1, 2  # a numeric column in `stats`
HEIGHT, SHARPNESS = 0, 2  # and in `terms`, on either side of MEAN
NUMERIC = -1  # in place of a column's number of categories
MAX_CATEGORIES = 64  # further values of a nominal column are not learned

COLUMN = np.dtype([("start", "<u4"), ("categories", "<i4")])
SPLIT = np.dtype([("value", "<f8"), ("column", "<u4"), ("nominal", "<u4"), ("branch", "<i4", 2)])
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
RECORD = np.dtype([("rows", "<f8"), ("error", "<f8")])  # one class's test-then-train history
STREAM = np.dtype(
    [
        ("slots", "<i8"),  # in use
        ("rows", "<i8"),
        ("label", "<i8"),  # of the last row
        ("run", "<i8"),  # rows since the label changed
        ("readings", "<f8"),  # in a usual row
        ("alarm", "<f8"),  # errors in excess of the classes' records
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
    # Working space for the row in hand.
    cells: np.ndarray  # of its numeric readings from the front, of its categories from the back
    values: np.ndarray  # its numeric readings
    reached: np.ndarray  # the leaves that it may belong to
    scores: np.ndarray  # by reached leaf and class


def allocate(slots: int, classes: int, columns: int, cells: int) -> Arrays:
    return Arrays(*(np.zeros(*spec) for spec in _shapes(slots, classes, columns, cells)))


def bytes_needed(slots: int, classes: int, columns: int, cells: int) -> int:
    return sum(
        math.prod(shape) * np.dtype(kind).itemsize
        for shape, kind in _shapes(slots, classes, columns, cells)
    )


def _shapes(slots: int, classes: int, columns: int, cells: int) -> list[tuple[tuple, Any]]:
    return [
        ((slots, classes, cells), "<f8"),
        ((slots, classes, cells), "<f8"),
        ((slots,), LEAF),
        ((slots,), SPLIT),
        ((columns,), COLUMN),
        ((cells,), "<f8"),
        ((classes,), RECORD),
        ((1,), STREAM),
        ((columns,), np.uint32),
        ((columns,), np.float64),
        ((slots,), np.int64),
        ((slots, classes), np.float64),
    ]


def dimensions(tree: Arrays) -> tuple[int, int, int, int]:
    """The arguments of `allocate` that made these arrays."""
    slots, classes, cells = tree.stats.shape
    return slots, classes, len(tree.columns), cells


def slots_used(tree: Arrays) -> int:
    return int(tree.stream["slots"][0])
