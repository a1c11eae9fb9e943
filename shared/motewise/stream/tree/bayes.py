"""The naive Bayes model in one slot: learning a row, scoring a row, and how far to trust it."""

import math

import numpy as np

from motewise.stream.compiled import lean_kernel, step
from motewise.stream.tree.arrays import (
    COUNT,
    HEIGHT,
    MEAN,
    NUMERIC,
    SHARPNESS,
    SQUARES,
    TRUNK,
    WEIGHT,
    Arrays,
)

# Readings follow Student's t, so that one wild sensor cannot outvote all the others.
FREEDOM = 12.0
VARIANCE_FLOOR = 0.01  # of a class, as a share of its leaf's
LEAST_TRUST = 0.02


@step
def absorb(tree: Arrays, slot: int, label: int, weight: float, numbers: int, kinds: int) -> None:
    """Add the row in hand, whose readings are `cells[:numbers]` and `cells[kinds:]`."""
    stats = tree.stats[slot, label]
    stats[WEIGHT] += weight
    fewest = stats[WEIGHT]
    for k in range(numbers):
        cell = tree.cells[k]
        count = stats[cell + COUNT] + weight
        offset = tree.values[k] - stats[cell + MEAN]
        shift = offset * (weight / count)
        if stats[cell + SQUARES] == 0.0 and offset != 0.0:
            fewest = 0.0  # a column that starts to vary cannot wait
        stats[cell + COUNT] = count
        stats[cell + MEAN] += shift
        stats[cell + SQUARES] += weight * offset * (offset - shift)
        fewest = count if count < fewest else fewest
    for k in range(kinds, len(tree.cells)):
        cell = tree.cells[np.uint64(k)]
        count = stats[cell] + weight
        stats[cell] = count
        fewest = count if count < fewest else fewest
    tree.leaves[slot]["seen"] += weight
    tree.leaves[slot]["stale"] += weight / (fewest + 1.0)


@step
def score(
    tree: Arrays, slot: int, trust: float, numbers: int, kinds: int, scores: np.ndarray
) -> None:
    """For each class, the log of the joint probability of the slot, the class and the readings."""
    for label in range(len(scores)):
        terms = tree.terms[slot, label]
        total, tails = 0.0, 1.0
        for k in range(numbers):
            cell = tree.cells[k]
            offset = tree.values[k] - terms[cell + MEAN]
            total += terms[cell + HEIGHT]
            tails *= 1.0 + offset * offset * terms[cell + SHARPNESS]
            if tails > 1e100:  # one logarithm serves many columns, short of overflow
                total -= (FREEDOM + 1) / 2 * math.log(tails)
                tails = 1.0
        if numbers:
            total -= (FREEDOM + 1) / 2 * math.log(tails)
        for k in range(kinds, len(tree.cells)):
            total += terms[tree.cells[np.uint64(k)]]
        scores[label] = terms[WEIGHT] + trust * total


@step
def tune_trust(tree: Arrays, slot: int, label: int, scores: np.ndarray) -> None:
    """One AdaGrad step on the log loss of the slot's own `scores`."""
    top = scores[largest(scores)]
    total = expected = 0.0
    for other in range(len(scores)):
        odds = math.exp(scores[other] - top)
        total += odds
        expected += odds * (scores[other] - tree.terms[slot, other, WEIGHT])
    gradient = scores[label] - tree.terms[slot, label, WEIGHT] - expected / total
    gradient = -8.0 if gradient < -8.0 else gradient
    leaf = tree.leaves[slot]
    leaf["settled"] = leaf["settled"] * 0.9998 + gradient * gradient
    trust = leaf["trust"] * math.exp(0.3 * gradient / math.sqrt(leaf["settled"] + 10.0))
    leaf["trust"] = 1.0 if trust > 1.0 else LEAST_TRUST if trust < LEAST_TRUST else trust


@step
def largest(scores: np.ndarray) -> int:
    best, top = 0, scores[0]
    for index in range(1, len(scores)):
        if scores[index] > top:
            best, top = index, scores[index]
    return best


@step
def pool(stats: np.ndarray, cell: int) -> tuple[float, float, float]:
    """Count, mean and squared deviations of a numeric column over all classes of a slot."""
    count = mean = squares = 0.0
    for label in range(len(stats)):
        weight = stats[label, cell + COUNT]
        if weight > 0.0:
            offset = stats[label, cell + MEAN] - mean
            count += weight
            shift = offset * (weight / count)
            mean += shift
            squares += stats[label, cell + SQUARES] + weight * offset * (offset - shift)
    return count, mean, squares


@step
def _refresh_numeric(stats: np.ndarray, terms: np.ndarray, trunk: np.ndarray, cell: int) -> None:
    """A class with few readings borrows from its leaf, and a leaf from the trunk."""
    rows, centre, squares = pool(trunk, cell)
    overall = squares / (rows + 1e-9)
    informative = overall > 1e-60 + 1e-24 * centre * centre
    rows, mean, squares = pool(stats, cell)
    centre = mean if rows > 0.0 else centre
    spread = (squares + overall) / (rows + 1.0)
    for label in range(len(stats)):
        count = stats[label, cell + COUNT]
        variance = (stats[label, cell + SQUARES] + spread) / (count + 1.0) + VARIANCE_FLOOR * spread
        share = count / (count + 0.1)
        terms[label, cell + MEAN] = centre + share * (stats[label, cell + MEAN] - centre)
        terms[label, cell + HEIGHT] = -0.5 * math.log(variance) if informative else 0.0
        terms[label, cell + SHARPNESS] = 1.0 / ((FREEDOM - 1) * variance) if informative else 0.0


@step
def _refresh_nominal(stats: np.ndarray, terms: np.ndarray, start: int, stop: int) -> None:
    rows = 0.0
    for label in range(len(stats)):
        for cell in range(start, stop):
            rows += stats[label, cell]
    for cell in range(start, stop):
        pooled = 1.0
        for label in range(len(stats)):
            pooled += stats[label, cell]
        for label in range(len(stats)):
            terms[label, cell] = stats[label, cell] + 2.0 * pooled / (rows + stop - start)
    for label in range(len(stats)):
        total = 0.0
        for cell in range(start, stop):
            total += terms[label, cell]
        for cell in range(start, stop):
            terms[label, cell] = math.log(terms[label, cell] / total)


@lean_kernel
def refresh(tree: Arrays, first: int, stop: int) -> None:
    """Bring the terms of these slots up to date."""
    for slot in range(first, stop):
        stats, terms = tree.stats[slot], tree.terms[slot]
        for label in range(len(stats)):
            terms[label, WEIGHT] = math.log(stats[label, WEIGHT] + 1.0 / len(stats))
        for column in tree.columns:
            start = np.int64(column["start"])
            if column["categories"] == NUMERIC:
                _refresh_numeric(stats, terms, tree.stats[TRUNK], start)
            else:
                _refresh_nominal(stats, terms, start, start + column["categories"])
        tree.leaves[slot]["stale"] = 0.0
