"""The naive Bayes model in one slot: learning a row, scoring a row, and how far to trust it."""

import math
from typing import Any

import numpy as np

from motewise.stream.compiled import lean_kernel, step
from motewise.stream.tree.arrays import COUNT, LANES, NUMERIC, SQUARES, SUM, TRUNK, WEIGHT, Arrays

VARIANCE_FLOOR = 1e-4  # of a class, as a share of its leaf's
ROUNDING = 1e-12  # a variance below this share of d² is lost in the sums
LEAST_TRUST = 0.01


@step
def absorb(stats: np.ndarray, vector: np.ndarray, share: float) -> None:
    for cell in range(len(vector) & -LANES):
        stats[cell] += share * vector[cell]


@step
def score(terms: np.ndarray, vector: np.ndarray, trust: float, scores: np.ndarray) -> None:
    """For each class, the log of the joint probability of the slot, the class and the readings."""
    for label in range(len(scores)):
        total = 0.0
        for cell in range(len(vector) & -LANES):
            total += terms[label, cell] * vector[cell]
        scores[label] = trust * total + (1.0 - trust) * terms[label, WEIGHT]


@step
def tune_trust(
    leaf: Any, terms: np.ndarray, vector: np.ndarray, label: int, weight: float, scores: np.ndarray
) -> None:
    """One AdaGrad step on the slot's log loss. `scores` is working space."""
    score(terms, vector, leaf["trust"], scores)
    total = expected = 0.0
    for other in range(len(scores)):
        lead = scores[other] - scores[label]
        odds = math.exp(lead if lead < 50.0 else 50.0)
        total += odds
        expected += odds * (scores[other] - terms[other, WEIGHT])
    gradient = scores[label] - terms[label, WEIGHT] - expected / total
    gradient = weight * (-8.0 if gradient < -8.0 else gradient)
    leaf["settled"] = leaf["settled"] * 0.9998 + gradient * gradient
    trust = leaf["trust"] * math.exp(0.7 * gradient / math.sqrt(leaf["settled"] + 10.0))
    leaf["trust"] = 1.0 if trust > 1.0 else LEAST_TRUST if trust < LEAST_TRUST else trust


@step
def _moments(count: float, total: float, squares: float) -> tuple[float, float, float]:
    if count < 1e-9:
        return 0.0, 0.0, 0.0
    mean = total / count
    variance = squares / count - mean * mean
    return count, mean, variance if variance > 0.0 else 0.0


@step
def moments(stats: np.ndarray, cell: int) -> tuple[float, float, float]:
    """Count, mean and variance of a numeric column in one class, from the column's origin."""
    return _moments(stats[cell + COUNT], stats[cell + SUM], stats[cell + SQUARES])


@step
def pool(stats: np.ndarray, cell: int) -> tuple[float, float, float]:
    """The same over all classes of a slot."""
    count = total = squares = 0.0
    for label in range(len(stats)):
        count += stats[label, cell + COUNT]
        total += stats[label, cell + SUM]
        squares += stats[label, cell + SQUARES]
    return _moments(count, total, squares)


@step
def _refresh_numeric(
    stats: np.ndarray, terms: np.ndarray, trunk: np.ndarray, cell: int, span: float
) -> None:
    """A class with few readings borrows from its leaf, and a leaf from the trunk."""
    _, centre, overall = pool(trunk, cell)
    rows, mean, variance = pool(stats, cell)
    centre = mean if rows > 0.0 else centre
    spread = (rows * variance + overall) / (rows + 1.0)
    floor = VARIANCE_FLOOR * spread + ROUNDING * (centre * centre + ROUNDING * span * span)
    for label in range(len(stats)):
        count, mean, variance = moments(stats[label], cell)
        mean = (count * mean + 0.1 * centre) / (count + 0.1)
        borrowed = spread / (1.0 + 0.1 * count)
        precision = 1.0 / ((count * variance + borrowed) / (count + 1.0) + floor)
        terms[label, cell + COUNT] = 0.5 * (math.log(precision) - precision * mean * mean)
        terms[label, cell + SUM] = precision * mean
        terms[label, cell + SQUARES] = -0.5 * precision


@step
def _refresh_nominal(stats: np.ndarray, terms: np.ndarray, start: int, stop: int) -> None:
    """Each class also gets two rows' worth of its leaf's frequencies."""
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
            start, span = column["start"], column["highest"] - column["lowest"]
            if column["categories"] != NUMERIC:
                _refresh_nominal(stats, terms, start, start + column["categories"])
            elif span > 1e-30:  # a constant says nothing
                _refresh_numeric(stats, terms, tree.stats[TRUNK], start, span)
        tree.leaves[slot]["stale"] = 0.0
