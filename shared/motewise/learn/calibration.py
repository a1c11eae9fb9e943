"""Calibration on rows that a network has not seen: a temperature, and thresholds for sets."""

from collections.abc import Iterator

import numpy as np

from motewise.core.arrays_numpy import Numpy
from motewise.core.network import softmax
from motewise.learn.sets import threshold_for_risk

FOLDS = 4
ENOUGH_ROWS = 400
SHARPNESSES = np.geomspace(0.1, 2, 22)
TRIALS = 3000


def held_out(
    y: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Masks of rows to hold out in turn: whole groups, with each class spread over the folds."""
    if groups is None:
        units = rng.permutation(len(y))
    else:
        units = np.unique(groups, return_inverse=True)[1]
    labels = np.zeros(units.max() + 1, int)
    labels[units] = y
    fold_of = np.empty(len(labels), int)
    fold_of[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % FOLDS
    folds = fold_of[units]
    for fold in range(FOLDS):
        mask = folds == fold
        if np.isin(y[mask], y[~mask]).any():
            yield mask
        if np.count_nonzero(fold_of <= fold) >= ENOUGH_ROWS:
            return


def probabilities(scores: np.ndarray) -> np.ndarray:
    return softmax(Numpy, scores, scores.max(0))


def sharpness(scores: np.ndarray, truth: np.ndarray, rows: int) -> float:
    """The factor on scores with the least log loss, held near 1 if few `rows` are behind them."""
    scores = scores - scores.max(0)
    own = scores[truth, np.arange(len(truth))]
    losses = [
        np.mean(np.log(np.exp((scores * factor).clip(-30)).sum(0)) - own * factor)
        for factor in SHARPNESSES.tolist()
    ]
    return float(SHARPNESSES[np.argmin(rows * np.array(losses) + 4 * np.log(SHARPNESSES) ** 2)])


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
