"""Class-conditional conformal sets, widened for what held-out time could not show."""

from typing import NamedTuple

import numpy as np

from motewise.stream.fusion.discounts import withhold
from motewise.stream.fusion.ensemble import FOREST, LINEAR, OUTAGE_FOREST, TREES

LOSS_EDGES = np.array([0.02, 0.2, 0.5])  # part the degrees of outage, each with its thresholds
NOVELTY_WIDENING = 10.0
UNFAMILIAR = 0.07  # of novelty, which then halves the thresholds
ADVOCATES = [OUTAGE_FOREST, LINEAR, TREES]  # they see all kinds of input, and can do without some


class Decision(NamedTuple):
    proba: np.ndarray
    sets: np.ndarray
    unfamiliar: np.ndarray


class SetRule(NamedTuple):
    # By degree of outage and by class: how likely it must be, as a share of the best, to be kept.
    thresholds: np.ndarray
    bars: np.ndarray  # by class: it is also kept if one member finds it this likely
    doubt: np.ndarray  # one number: the belief that is withheld, as the labels were few

    def decide(
        self, fused: np.ndarray, members: np.ndarray, loss: np.ndarray, novelty: np.ndarray
    ) -> Decision:
        """`members` holds each one's probabilities, rows by members by classes."""
        least = fused.max(axis=1) * np.exp(-NOVELTY_WIDENING * novelty)
        degrees = degree(loss)
        sets = fused >= self.thresholds[degrees] * least[:, None]
        sets |= members.take(ADVOCATES, axis=1).max(axis=1) > self.bars
        # The forest was shown no outage, so at a gap its trees only guess their way.
        sets |= (members[:, FOREST] > self.bars) & (degrees == 0)[:, None]
        proba = withhold(fused, np.maximum(novelty, self.doubt))
        return Decision(proba, sets, novelty > UNFAMILIAR)


def degree(loss: np.ndarray) -> np.ndarray:
    return LOSS_EDGES.searchsorted(loss)
