"""Picks the past stretches that are most worth labelling.

A labelled stretch speaks for the moments whose readings are like its own. Each pick is the stretch
that brings the most moments closest to a labelled one, and a moment counts for more if its answer
was unsure. So picks are unlike the labels and one another, and a lone glitch is never worth one.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from motewise.stream.labels import Label

LENGTHS_S = (5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)  # round times are easier to recall
MIN_TICKS = 8
MIN_STRETCHES = 24  # a short history is cut finer, to have this many to choose from
MAX_STRETCHES = 1000
MAX_LABELLED = 200
MOMENTS = 4  # looked at in each stretch
MAX_DEVIATIONS = 3
DOUBT_WEIGHT = 8  # a toss-up between two classes counts five times as much as a sure answer
UNSURE = 0.2

Span = tuple[float, float]
# For some times: a row of readings at each, with NaN for a gap, and the probability that the
# answer then was wrong by its own account, or 0 if there was none.
Look = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Suggestion(NamedTuple):
    start: float
    end: float
    why: str


def free_stretches(span: Span, labels: Sequence[Label], tick_s: float) -> list[Span]:
    """The stretches of `span` that touch no label. Labels are in order and do not overlap."""
    length = _length_s(span, tick_s)
    stop = math.floor(span[1] / length)
    starts = np.arange(max(math.ceil(span[0] / length), stop - MAX_STRETCHES), stop) * length
    ended = np.searchsorted([label.end for label in labels], starts, side="right")
    begun = np.searchsorted([label.start for label in labels], starts + length)
    return [(start, start + length) for start in starts[ended == begun].tolist()]


def suggest(
    span: Span, labels: Sequence[Label], tick_s: float, look: Look, count: int
) -> list[Suggestion]:
    """At most `count` stretches of `span`, the best first. Labels outside it count too."""
    free = free_stretches(span, labels, tick_s)
    if not free:
        return []
    stretches = np.array(free + _labelled_stretches(labels, _length_s(span, tick_s), span[1]))
    shares = (np.arange(MOMENTS) + 0.5) / MOMENTS
    rows, doubt = look((stretches[:, :1] + np.diff(stretches) * shares).ravel())
    rows, open_moments = _scaled(rows), len(free) * MOMENTS
    heard = np.isfinite(rows).any(axis=1).reshape(-1, MOMENTS).mean(axis=1) > 0.5
    usable = np.flatnonzero(heard[: len(free)])
    if not len(usable):
        return []
    distances = _distances(rows[:open_moments], _centres(rows))
    known = distances[:, len(free) :][:, heard[len(free) :]]
    nearest = known.min(axis=1, initial=distances.max() + 1)
    weights = 1 + DOUBT_WEIGHT * doubt[:open_moments]
    picks = usable[_cover(distances[:, usable], nearest, weights, count)]
    doubts = doubt.reshape(-1, MOMENTS).mean(axis=1)
    return [Suggestion(free[i][0], free[i][1], _why(doubts[i], known.size > 0)) for i in picks]


def _length_s(span: Span, tick_s: float) -> float:
    fitting = [s for s in LENGTHS_S if s * MIN_STRETCHES <= span[1] - span[0]]
    shortest = MIN_TICKS * tick_s
    return float(max([*fitting, next((s for s in LENGTHS_S if s >= shortest), shortest)]))


def _labelled_stretches(labels: Sequence[Label], length: float, now: float) -> list[Span]:
    """Labelled time in pieces, thinned evenly."""
    spans = [(label.start, min(label.end, now)) for label in labels if label.start < now]
    step = max(length, sum(end - start for start, end in spans) / MAX_LABELLED)
    pieces = [
        (at, min(at + length, end))
        for start, end in spans
        for at in np.arange(start, end, step).tolist()
    ]
    return pieces[:: math.ceil(len(pieces) / MAX_LABELLED) or 1]


def _scaled(rows: np.ndarray) -> np.ndarray:
    """In standard deviations, with wild values reined in so that they cannot set the scale."""
    rows = rows[:, np.isfinite(rows).any(axis=0)]
    if not rows.size:
        return rows
    rows = np.clip(rows, *np.nanquantile(rows, [0.005, 0.995], axis=0, method="nearest"))
    spread = np.nanstd(rows, axis=0)
    scaled = (rows - np.nanmean(rows, axis=0)) / np.where(spread > 0, spread, 1)
    return np.clip(scaled, -MAX_DEVIATIONS, MAX_DEVIATIONS)


def _centres(rows: np.ndarray) -> np.ndarray:
    """Each stretch's mean. A gap counts as the usual value, so a dead sensor is no novelty."""
    return np.nan_to_num(rows).reshape(-1, MOMENTS, rows.shape[1]).mean(axis=1)


def _distances(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Squared, from each row to each centre, over the channels that the row has."""
    present, values = np.isfinite(rows), np.nan_to_num(rows)
    return (values**2).sum(axis=1)[:, None] - 2 * values @ centres.T + present @ (centres**2).T


def _cover(
    distances: np.ndarray, nearest: np.ndarray, weights: np.ndarray, count: int
) -> list[int]:
    """Greedy facility location. It ends early once no stretch would add anything."""
    picks: list[int] = []
    while len(picks) < count:
        gains = weights @ np.maximum(nearest[:, None] - distances, 0)
        if gains.max() <= 1e-9:
            break
        picks.append(int(gains.argmax()))
        nearest = np.minimum(nearest, distances[:, picks[-1]])
    return picks


def _why(doubt: float, has_labels: bool) -> str:
    if doubt >= UNSURE:
        return "the answer was unsure"
    return "least like the labels" if has_labels else "a typical kind of readings"
