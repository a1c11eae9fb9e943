"""Dempster's rule with learned discounts.

For masses on single classes and on all classes, the rule multiplies plausibilities. Raising a
source's plausibilities to a weight counts it as that fraction of an independent source, so sources
that share evidence share one weight. Weights slide between three sets as readings are lost.
"""

from typing import NamedTuple

import numpy as np

from motewise.stream.fusion.members import softmax

LOSSES = (0.0, 0.1, 0.7)  # at which each set of weights holds alone
_SETS = np.arange(float(len(LOSSES)))


class Discounts(NamedTuple):
    weights: np.ndarray  # by loss, then by term
    shares: np.ndarray  # how common each class is
    importance: np.ndarray  # of each channel; they sum to 1

    def loss(self, measured: np.ndarray) -> np.ndarray:
        """How much of what matters each row lacks, from 0 to 1."""
        return ~np.isfinite(measured) @ self.importance

    def combine(self, terms: np.ndarray, loss: np.ndarray) -> np.ndarray:
        return softmax(scores(self.weights, terms, blend(loss)))


def blend(loss: np.ndarray) -> np.ndarray:
    """Each row's share of each set of weights."""
    place = np.interp(loss, LOSSES, _SETS)
    return np.maximum(1 - abs(place[:, None] - _SETS), 0)


def scores(weights: np.ndarray, terms: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return ((shares @ weights).astype(terms.dtype)[:, None] @ terms)[:, 0].astype(float)


def withhold(proba: np.ndarray, doubt: np.ndarray | float) -> np.ndarray:
    """Share `doubt`, which may be one a row, equally among the classes."""
    return (proba.T * (1 - doubt) + doubt / proba.shape[1]).T


def least_committed(proba: np.ndarray) -> np.ndarray:
    """The masses with the most ignorance that give `proba` when it is shared equally."""
    return proba - proba.min(axis=1, keepdims=True)
