"""Dempster's rule with learned discounts.

For masses on single classes and on all classes, the rule multiplies plausibilities. Raising a
source's plausibilities to a weight counts it as that fraction of an independent source, so sources
that share evidence share one weight. Weights slide between two sets as readings are lost.
"""

from typing import NamedTuple

import numpy as np

from motewise.stream.fusion.panel import Evidence
from motewise.stream.fusion.zone_model import softmax


class Discounts(NamedTuple):
    weights: np.ndarray  # by number of readings present, then by term
    thresholds: np.ndarray  # of the set rule, by number of readings present
    limits: np.ndarray  # the contradiction past which each source is lying
    doubt: np.ndarray  # one number: what stays open because the labelled stretches were few

    def combine(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities, and the share of belief that is withheld from them."""
        scores = (self.weights[evidence.present][:, None] @ evidence.terms)[:, 0]
        return softmax(scores), np.maximum(evidence.novelty, self.doubt)


def withhold(proba: np.ndarray, doubt: np.ndarray | float) -> np.ndarray:
    """Share `doubt`, which may be one a row, equally among the classes."""
    return (proba.T * (1 - doubt) + doubt / proba.shape[1]).T


def least_committed(proba: np.ndarray) -> np.ndarray:
    """The masses with the most ignorance that give `proba` when it is shared equally."""
    return proba - proba.min(axis=1, keepdims=True)
