"""Everything that changes the shape of a tree, within its memory budget."""

import math

import numpy as np

from motewise.core.errors import InputError
from motewise.stream.tree import arrays
from motewise.stream.tree.arrays import (
    COUNT,
    FIRST_LEAF,
    MEAN,
    NUMERIC,
    SQUARES,
    TRUNK,
    WEIGHT,
    Arrays,
    dimensions,
    slots_used,
)
from motewise.stream.tree.bayes import refresh
from motewise.stream.tree.splits import GRACE, left_share

# What a new leaf knows of each class from its parent is worth this many rows. It must know
# something, or a class that is labelled in blocks would be lost at every split.
INHERITED_ROWS = 40.0
PRIOR_AFTER_DRIFT = 1000.0  # rows


def seedling() -> Arrays:
    tree = arrays.allocate(FIRST_LEAF + 1, 0, 0, 1)
    tree.leaves["trust"], tree.leaves["due"] = 1.0, GRACE
    tree.stream["slots"] = FIRST_LEAF + 1
    return tree


def add_class(tree: Arrays, max_bytes: int) -> Arrays:
    _, classes, columns, cells = dimensions(tree)
    return _refreshed(_resize(tree, max_bytes, classes + 1, columns, cells))


def add_columns(tree: Arrays, max_bytes: int, nominal: list[bool]) -> Arrays:
    _, classes, columns, cells = dimensions(tree)
    sizes = np.where(nominal, 0, 3)
    tree = _resize(tree, max_bytes, classes, columns + len(nominal), cells + int(sizes.sum()))
    tree.columns["start"][columns:] = cells + sizes.cumsum() - sizes
    tree.columns["categories"][columns:] = np.where(nominal, 0, NUMERIC)
    return _refreshed(tree)


def add_category(tree: Arrays, max_bytes: int, column: int, value: float) -> Arrays:
    _, classes, columns, cells = dimensions(tree)
    tree = _resize(tree, max_bytes, classes, columns, cells + 1)
    start, size = tree.columns[column].item()
    cell = start + int(np.searchsorted(tree.categories[start : start + size], value))
    for by_cell in (tree.stats, tree.categories):
        by_cell[..., cell:] = np.roll(by_cell[..., cell:], 1, axis=-1)
    tree.categories[cell] = value
    tree.columns["categories"][column] += 1
    tree.columns["start"][column + 1 :] += 1
    return _refreshed(tree)


def split(tree: Arrays, max_bytes: int, slot: int, column: int, value: float) -> Arrays:
    """Split a leaf, if the budget has room for one more."""
    new = slots_used(tree)
    if new == len(tree.leaves):
        if new == _most_slots(max_bytes, *dimensions(tree)[1:]):
            return tree
        tree = _resize(tree, max_bytes, *dimensions(tree)[1:], slots=new + (new + 1) // 2)
    nominal = tree.columns["categories"][column] != NUMERIC
    divide = _divide_nominal if nominal else _divide_numeric
    children = divide(tree, tree.stats[slot], column, value)
    _cap_rows(tree, children, INHERITED_ROWS)
    tree.stats[slot], tree.stats[new] = children
    leaf = tree.leaves[slot]
    leaf["seen"], leaf["due"], leaf["settled"] = 0.0, GRACE, leaf["settled"] / 4
    leaf["depth"] += 1
    tree.leaves[new] = leaf
    number = new - FIRST_LEAF - 1
    branches = tree.splits["branch"][:number]
    branches[branches == -slot] = number
    tree.splits[number] = value, column, nominal, (-slot, -new)
    tree.stream["slots"] += 1
    refresh(tree, slot, slot + 1)
    refresh(tree, new, new + 1)
    return tree


def start_over(tree: Arrays) -> None:
    """After drift: one leaf that knows every class, but so lightly that new rows soon prevail."""
    trunk = tree.stats[TRUNK]
    _cap_rows(tree, trunk, INHERITED_ROWS)
    trunk[:, WEIGHT] *= min(1.0, PRIOR_AFTER_DRIFT / trunk[:, WEIGHT].sum())
    tree.stats[FIRST_LEAF] = trunk
    tree.leaves[: FIRST_LEAF + 1] = seedling().leaves
    tree.records[:] = 0
    tree.stream["slots"], tree.stream["alarm"], tree.stream["rows"] = FIRST_LEAF + 1, 0.0, 0
    _refreshed(tree)


def _refreshed(tree: Arrays) -> Arrays:
    refresh(tree, TRUNK, slots_used(tree))
    return tree


def _divide_nominal(tree: Arrays, stats: np.ndarray, column: int, value: float) -> np.ndarray:
    start, size = tree.columns[column].item()
    counts = stats[:, start : start + size]
    matches = tree.categories[start : start + size] == value
    share = (counts[:, matches].sum(1) + 1e-9) / (counts.sum(1) + 2e-9)
    children = stats * np.array([share, 1 - share])[:, :, None]
    children[:, :, start : start + size] = counts * matches, counts * ~matches
    _keep_means(tree, stats, children)
    return children


def _divide_numeric(tree: Arrays, stats: np.ndarray, column: int, value: float) -> np.ndarray:
    cell = int(tree.columns["start"][column])
    share = np.array([left_share(row, cell, value) if row[cell + COUNT] else 0.5 for row in stats])
    shares = np.array([share, 1 - share])
    children = stats * shares[:, :, None]
    _keep_means(tree, stats, children)
    # Each side gets the moments of a truncated normal distribution.
    deviation = np.sqrt(stats[:, cell + SQUARES] / (stats[:, cell + COUNT] + 1e-9))
    edge = np.clip((value - stats[:, cell + MEAN]) / (deviation + 1e-100), -30, 30)
    pull = np.exp(-edge * edge / 2) / math.sqrt(2 * math.pi) / (shares + 1e-12) * [[-1], [1]]
    children[:, :, cell + MEAN] += pull * deviation
    children[:, :, cell + SQUARES] *= np.clip(1 + pull * (edge - pull), 0, 1)
    return children


def _numeric_cells(tree: Arrays) -> np.ndarray:
    return tree.columns["start"][tree.columns["categories"] == NUMERIC]


def _keep_means(tree: Arrays, stats: np.ndarray, scaled: np.ndarray) -> None:
    means = _numeric_cells(tree) + MEAN
    scaled[..., means] = stats[..., means]


def _cap_rows(tree: Arrays, stats: np.ndarray, rows: float) -> None:
    """Let each class's readings weigh at most this much. Its share of the leaf stays as it is."""
    for start, size in tree.columns.tolist():
        counts = stats[..., start : start + (1 if size == NUMERIC else size)]
        factor = rows / np.maximum(counts.sum(-1, keepdims=True), rows)
        counts *= factor
        if size == NUMERIC:
            stats[..., start + SQUARES] *= factor[..., 0]


def _undo_last_split(tree: Arrays) -> None:
    number = slots_used(tree) - FIRST_LEAF - 2
    kept, gone = -tree.splits["branch"][number]
    one, other, cells = tree.stats[kept], tree.stats[gone], _numeric_cells(tree)
    merged = one + other
    share = other[:, cells + COUNT] / (merged[:, cells + COUNT] + 1e-100)
    offset = other[:, cells + MEAN] - one[:, cells + MEAN]
    merged[:, cells + MEAN] = one[:, cells + MEAN] + share * offset
    merged[:, cells + SQUARES] += one[:, cells + COUNT] * share * offset**2
    tree.stats[kept] = merged
    tree.leaves["depth"][kept] -= 1
    branches = tree.splits["branch"][:number]
    branches[branches == number] = -kept
    tree.stream["slots"] -= 1


def _most_slots(max_bytes: int, classes: int, columns: int, cells: int) -> int:
    fixed = arrays.bytes_needed(0, classes, columns, cells)
    each = arrays.bytes_needed(1, classes, columns, cells) - fixed
    if max_bytes < (least := fixed + each * (FIRST_LEAF + 1)):
        raise InputError(
            f"a tree of {classes} classes and {columns} columns needs {least:,} bytes; "
            f"raise max_bytes from {max_bytes:,}"
        )
    return (max_bytes - fixed) // each


def _resize(
    tree: Arrays, max_bytes: int, classes: int, columns: int, cells: int, slots: int = 0
) -> Arrays:
    """Move into larger arrays, giving up the newest splits if the budget demands it."""
    slots = min(slots or len(tree.leaves), _most_slots(max_bytes, classes, columns, cells))
    while slots_used(tree) > slots:
        _undo_last_split(tree)
    larger = arrays.allocate(slots, classes, columns, cells)
    for old, new in zip(tree, larger, strict=True):
        common = tuple(map(slice, map(min, old.shape, new.shape)))
        new[common] = old[common]
    return larger
