"""Labelled time, and the ticks that it covers."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

MAX_LABELLED_TICKS = 24_000  # that one training learns from
MIN_ROWS_A_CLASS = 3  # a training needs two classes with this many labelled ticks
LEAD_IN_TICKS = 1024  # of the time before a label, which its inputs look back on


class Label(NamedTuple):
    start: float
    end: float
    name: str


class Piece(NamedTuple):
    first: int
    stop: int
    name: str


def first_tick_from(time: float, tick_s: float) -> int:
    """A tick belongs to the label that covers its middle."""
    return math.ceil(time / tick_s - 0.5)


def labelled_pieces(labels: Iterable[Label], tick_s: float, now: float) -> list[Piece]:
    pieces = (
        Piece(first_tick_from(start, tick_s), first_tick_from(min(end, now), tick_s), name)
        for start, end, name in labels
    )
    return [piece for piece in pieces if piece.first < piece.stop]


def names_at(ticks: np.ndarray, pieces: Sequence[Piece]) -> np.ndarray:
    """The label of each tick, or an empty string."""
    firsts, stops, names = zip(*pieces, (-1, -1, ""), strict=True)
    index = np.searchsorted(firsts[:-1], ticks, side="right") - 1
    return np.where(ticks < np.array(stops)[index], np.array(names, object)[index], "")
