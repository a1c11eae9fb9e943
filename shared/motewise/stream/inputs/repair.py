"""Runs ARC over named channels, and keeps measurements apart from guesses."""

import zlib
from typing import NamedTuple

import numpy as np

from motewise.stream.arc import FILLED, OUTLIER, Arc
from motewise.stream.settings import Channel

ARC_CHANNELS = 256  # its work grows with the square, so a larger zone has several
NO_REPAIR = "none"  # in place of a predictor, to measure what ARC is worth


class Repaired(NamedTuple):
    measured: np.ndarray  # outliers replaced, gaps left
    filled: np.ndarray  # gaps filled too
    known: np.ndarray
    outliers: np.ndarray
    changed: np.ndarray


class Repairer:
    def __init__(self, channels: list[Channel], predictor: str) -> None:
        """`channels` may grow, and ARC then starts again."""
        self._channels, self._predictor = channels, predictor
        self._arcs: list[tuple[slice, Arc]] = []
        self._width = 0

    def repair(self, rows: np.ndarray) -> Repaired:
        if self._predictor == NO_REPAIR:
            never = np.zeros(rows.shape, bool)
            return Repaired(rows, rows, np.isfinite(rows), never, never)
        if self._width != len(self._channels):
            self._width = len(self._channels)
            owners = np.unique([source for source, _ in self._channels], return_inverse=True)[1]
            parts = [slice(i, i + ARC_CHANNELS) for i in range(0, self._width, ARC_CHANNELS)]
            self._arcs = [(part, self._arc(owners[part])) for part in parts]
        known = np.isfinite(rows)
        values, marks = np.empty(rows.shape), np.empty(rows.shape, np.uint8)
        for part, arc in self._arcs:
            values[:, part], marks[:, part] = arc.repair(rows[:, part])
        outliers = marks == OUTLIER
        measured = np.where(known, values, np.nan)
        return Repaired(measured, values, known, outliers, outliers | (marks == FILLED))

    def _arc(self, owners: np.ndarray) -> Arc:
        stagger = zlib.crc32(repr(min(self._channels)).encode())
        return Arc(len(owners), sources=owners.tolist(), predictor=self._predictor, stagger=stagger)
