"""Everything that changes the shape of a tree, within its memory budget."""

import math

import numpy as np

from motewise.core.errors import InputError
from motewise.stream.readings import LARGEST
from motewise.stream.tree import arrays
from motewise.stream.tree.arrays import (
    COUNT,
    FIRST_LEAF,
    MAX_CATEGORIES,
    NUMERIC,
    SQUARES,
    SUM,
    TRUNK,
    WEIGHT,
    Arrays,
    dimensions,
    slots_used,
)
from motewise.stream.tree.bayes import moments, refresh
from motewise.stream.tree.splits import GRACE, left_share

# What a new leaf knows of each class from its parent is worth this many rows. It must know
# something, or a class that is labelled in blocks would be lost at every split.
INHERITED_ROWS = 25.0
PRIOR_AFTER_DRIFT = 1000.0  # rows
MARGIN = 0.25  # added to a range that grows, so that a rising counter is seldom novel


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
    tree.columns["lowest"][columns:], tree.columns["highest"][columns:] = LARGEST, -LARGEST
    return tree


def admit(tree: Arrays, max_bytes: int, row: np.ndarray) -> Arrays:
    """Make room for a row's readings: wider ranges and new categories."""
    surprised = False
    for index, value in enumerate(row.tolist()):
        start, size, origin, lowest, highest = tree.columns[index].item()
        if not abs(value) < LARGEST or size == MAX_CATEGORIES:
            continue
        low, high = min(value, lowest), max(value, highest)
        if size == NUMERIC:
            origin = value if lowest > highest else origin
            surprised |= high - low > 2 * (highest - lowest)
            margin, edge = MARGIN * (high - low), math.nextafter(LARGEST, 0)
            low = max(low - margin * (value < lowest), -edge)
            high = min(high + margin * (value > highest), edge)
        elif value not in tree.categories[start : start + size].tolist():
            tree = _add_category(tree, max_bytes, index, value)
            size, origin, surprised = size + 1, low, True
        tree.columns[index] = start, size, origin, low, high
    return _refreshed(tree) if surprised else tree


def _add_category(tree: Arrays, max_bytes: int, column: int, value: float) -> Arrays:
    _, classes, columns, cells = dimensions(tree)
    tree = _resize(tree, max_bytes, classes, columns, cells + 1)
    start, size, *_ = tree.columns[column].item()
    cell = start + int(np.searchsorted(tree.categories[start : start + size], value))
    for by_cell in (tree.stats, tree.terms, tree.categories):
        by_cell[..., cell:] = np.roll(by_cell[..., cell:], 1, axis=-1)
    tree.categories[cell] = value
    tree.columns["categories"][column] += 1
    tree.columns["start"][column + 1 :] += 1
    return tree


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
    tree.splits[number] = value if nominal else -LARGEST, value, column, (-slot, -new)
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
    fresh = seedling()
    fresh.leaves["trust"] = tree.leaves["trust"][TRUNK]  # the sensors overlap as much as before
    tree.leaves[: FIRST_LEAF + 1] = fresh.leaves
    tree.records[:] = 0
    tree.stream[:] = fresh.stream
    _refreshed(tree)


def _refreshed(tree: Arrays) -> Arrays:
    tree.stream["quiet"] = 0
    refresh(tree, TRUNK, slots_used(tree))
    return tree


def _divide_nominal(tree: Arrays, stats: np.ndarray, column: int, value: float) -> np.ndarray:
    start, size, *_ = tree.columns[column].item()
    counts = stats[:, start : start + size]
    matches = tree.categories[start : start + size] == value
    share = (counts[:, matches].sum(1) + 1e-9) / (counts.sum(1) + 2e-9)
    children = stats * np.array([share, 1 - share])[:, :, None]
    children[:, :, start : start + size] = counts * matches, counts * ~matches
    return children


def _divide_numeric(tree: Arrays, stats: np.ndarray, column: int, value: float) -> np.ndarray:
    """Each side gets the moments of a truncated normal distribution."""
    cell, _, origin, *_ = tree.columns[column].item()
    children, threshold = np.empty((2, *stats.shape)), value - origin
    for label, own in enumerate(stats):
        count, mean, variance = map(float, moments(own, cell))
        left = left_share(mean, variance, threshold) if count else 0.5
        exponent = -((threshold - mean) ** 2) / (2 * variance + 1e-200)
        pull = count * math.sqrt(variance / (2 * math.pi)) * math.exp(exponent)
        for child, share, sign in (
            (children[0, label], left, -1),
            (children[1, label], 1 - left, 1),
        ):
            child[:] = share * own
            if share > 1e-6:
                child[cell + SUM] += sign * pull
                child[cell + SQUARES] += sign * pull * (mean + threshold)
    return children


def _cap_rows(tree: Arrays, stats: np.ndarray, rows: float) -> None:
    """Let each class's readings weigh at most this much. Its share of the leaf stays as it is."""
    sizes = arrays.widths(tree)
    columns, used = tree.columns[sizes > 0], stats[..., : 1 + sizes.sum()]
    starts, numeric = columns["start"].astype(int), columns["categories"] == NUMERIC
    counts = np.where(numeric, used[..., starts + COUNT], np.add.reduceat(used, starts, axis=-1))
    used[..., WEIGHT + 1 :] *= (rows / np.maximum(counts, rows)).repeat(sizes[sizes > 0], axis=-1)


def _undo_last_split(tree: Arrays) -> None:
    number = slots_used(tree) - FIRST_LEAF - 2
    kept, gone = -tree.splits["branch"][number]
    pair = tree.stats[[kept, gone]]
    _cap_rows(tree, pair, INHERITED_ROWS)  # or the older leaf would speak for both
    weights = pair[:, :, WEIGHT, None]
    tree.stats[kept] = (pair * weights / (weights.sum(0) + 1e-9)).sum(0)
    tree.stats[kept, :, WEIGHT] = pair[:, :, WEIGHT].sum(0)
    refresh(tree, int(kept), int(kept) + 1)
    tree.leaves["depth"][kept] -= 1
    tree.leaves["trust"][kept] = tree.leaves["trust"][TRUNK]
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
