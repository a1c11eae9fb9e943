"""Lets the tree, which learns from every label at once, stand in for models that have gone stale.

Its share of the answer follows its lead over them on recent labels, and fades when labels stop.
"""

import numpy as np

RATE = 1 / 16  # for each labelled tick
FADE = 0.5 ** (1 / 128)  # for each tick
FIRST_LEAD, FULL_LEAD = 0.1, 0.4  # in Brier score


class StandIn:
    def __init__(self) -> None:
        self._lead = 0.0

    def blend(self, trained: np.ndarray, tree: np.ndarray, classes: list[str]) -> np.ndarray:
        self._rivals, self._classes = (trained, tree), classes
        share = min((self._lead - FIRST_LEAD) / (FULL_LEAD - FIRST_LEAD), 1)
        self._lead *= FADE ** len(trained)
        return trained + share * (tree - trained) if share > 0 else trained

    def score(self, labels: dict[int, str]) -> None:
        """`labels` is by row of the last blend."""
        rows, truth = list(labels), [self._classes.index(name) for name in labels.values()]
        trained, tree = ((p[rows] ** 2).sum(axis=1) - 2 * p[rows, truth] for p in self._rivals)
        for lead in (trained - tree).tolist():
            self._lead += RATE * (lead - self._lead)
