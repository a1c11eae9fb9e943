"""Lets the Hoeffding trees, which learn from every label at once, take over from stale models.

Their share of the answer follows their lead on recent labels, and fades when labels stop.
"""

import numpy as np

RATE = 1 / 16  # for each labelled tick
FADE = 0.5 ** (1 / 128)  # for each tick
FIRST_LEAD, FULL_LEAD = 0.1, 0.4  # in Brier score


class TreeFallback:
    def __init__(self) -> None:
        self._lead = 0.0

    def blend(self, fused: np.ndarray, trees: np.ndarray) -> np.ndarray:
        self._rivals = fused, trees
        share = min((self._lead - FIRST_LEAD) / (FULL_LEAD - FIRST_LEAD), 1)
        self._lead *= FADE ** len(fused)
        return fused + share * (trees - fused) if share > 0 else fused

    def score(self, rows: np.ndarray, truth: np.ndarray) -> None:
        """`rows` are of the last blend."""
        fused, trees = ((p[rows] ** 2).sum(axis=1) - 2 * p[rows, truth] for p in self._rivals)
        for lead in (fused - trees).tolist():
            self._lead += RATE * (lead - self._lead)
