"""Runs ARC over named channels, and keeps measurements apart from guesses."""

from typing import NamedTuple

import numpy as np

from motewise.stream.arc import FILLED, OUTLIER, Arc
from motewise.stream.bucket import Channel


class Mended(NamedTuple):
    measured: np.ndarray  # outliers replaced, gaps left
    repaired: np.ndarray  # gaps filled too
    known: np.ndarray
    outliers: np.ndarray
    changed: np.ndarray


class Repairer:
    def __init__(self, channels: list[Channel], predictor: str) -> None:
        """`channels` may grow, and ARC then starts again."""
        self._channels, self._predictor = channels, predictor
        self._arc: Arc | None = None
        self._width = 0

    def repair(self, rows: np.ndarray) -> Mended:
        if self._width != len(self._channels):
            self._width = len(self._channels)
            owners = np.unique([source for source, _ in self._channels], return_inverse=True)[1]
            self._arc = Arc(self._width, sources=owners.tolist(), predictor=self._predictor)
        known = np.isfinite(rows)
        if self._arc is None:
            return Mended(rows, rows, known, known, known)
        values, marks = self._arc.repair(rows)
        outliers = marks == OUTLIER
        measured = np.where(known, values, np.nan)
        return Mended(measured, values, known, outliers, outliers | (marks == FILLED))
