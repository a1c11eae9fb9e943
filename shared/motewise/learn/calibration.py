"""Calibration on held-out rows: the sharpness of scores, and thresholds for sets."""

from collections.abc import Iterator

import numpy as np

from motewise.core.arrays_numpy import Numpy
from motewise.core.network import softmax
from motewise.learn.folds import deal
from motewise.learn.sets import threshold_for_risk

FOLDS = 4
ENOUGH_ROWS = 400
SHARPNESSES = np.geomspace(0.1, 3, 25)
TRIALS = 3000


def held_out(
    y: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Masks of rows to hold out in turn: whole groups, with each class spread over the folds."""
    units = rng.permutation(len(y)) if groups is None else np.unique_inverse(groups).inverse_indices
    folds = deal(units, y, FOLDS)
    for fold in range(FOLDS):
        mask = folds == fold
        if np.isin(y[mask], y[~mask]).any():
            yield mask
        if len(np.unique(units[folds <= fold])) >= ENOUGH_ROWS:
            return


def probabilities(scores: np.ndarray) -> np.ndarray:
    return softmax(Numpy, scores.copy(), scores.max(0))


def means_by_count(values: np.ndarray, present: np.ndarray, channels: int) -> np.ndarray:
    """For each number of readings, the mean of `values` over the trials with about that many."""
    distances = (present - np.arange(channels + 1)[:, None]) / (0.1 * channels + 0.1)
    weights = np.exp(-0.5 * distances**2)
    return (weights / weights.sum(1, keepdims=True)) @ values


def sharpness(
    scores: np.ndarray, truth: np.ndarray, present: np.ndarray, channels: int, rows: int
) -> np.ndarray:
    """For each number of readings, the factor on scores with the least log loss.

    It is held near 1 if few distinct `rows` are behind the trials.
    """
    scores = scores - scores.max(0)
    own = scores[truth, np.arange(len(truth))]
    losses = [
        np.log(np.exp((scores * factor).clip(-30)).sum(0)) - own * factor
        for factor in SHARPNESSES.tolist()
    ]
    means = means_by_count(np.transpose(losses), present, channels)
    return SHARPNESSES[np.argmin(rows * means + 4 * np.log(SHARPNESSES) ** 2, axis=1)]


def thresholds(
    proba: np.ndarray, truth: np.ndarray, present: np.ndarray, channels: int, risk: float
) -> np.ndarray:
    """A threshold for each number of readings present, from the trials nearest to that number."""
    out = np.zeros(channels + 1)
    for count in range(1, channels + 1):
        distances = abs(present - count)
        near = distances <= np.quantile(distances, 0.1)
        out[count] = threshold_for_risk(proba[near], truth[near], risk)
    return out
