"""Plays the labelled past again with outages, and cuts it into stretches to hold out."""

from typing import NamedTuple

import numpy as np

from motewise.stream.fusion.memory import Memory, Scaling
from motewise.stream.history import UNLABELLED

FOLDS = 3
STRETCH_TICKS = 120  # rows closer than this are taken as one test, not many
MAX_DEAD_SHARE = 0.8
OUTAGE_TICKS = (300, 60, 15)
MIN_EXAMPLES, MAX_EXAMPLES, EXAMPLES_A_ROW = 1200, 24_000, 5
MAX_CELLS = 8_000_000
MIN_CORRELATION = 0.1


class Examples(NamedTuple):
    features: np.ndarray
    origin: np.ndarray  # the row that each came from


def runs(truth: np.ndarray) -> list[np.ndarray]:
    """The labelled rows, cut wherever the class changes."""
    labelled = np.flatnonzero(truth != UNLABELLED)
    return np.split(labelled, np.flatnonzero(np.diff(truth[labelled])) + 1)


def stretches(truth: np.ndarray) -> np.ndarray:
    """A number for each labelled row, shared by the rows that are no test of one another."""
    numbers, count = np.full(len(truth), -1), 0
    for run in runs(truth):
        numbers[run] = count + np.arange(len(run)) // STRETCH_TICKS
        count = numbers[run[-1]] + 1
    return numbers


def folds(truth: np.ndarray) -> np.ndarray:
    """Each class is cut in time order, so that held-out rows lie far from those learned from.

    An unlabelled row goes with the labelled one that it leads up to.
    """
    fold = np.zeros(len(truth), np.int64)
    for code in range(truth.max() + 1):
        own = np.flatnonzero(truth == code)
        fold[own] = np.arange(len(own)) * FOLDS // len(own)
    labelled = np.flatnonzero(truth != UNLABELLED)
    following = np.searchsorted(labelled, np.arange(len(truth))).clip(max=len(labelled) - 1)
    return fold[labelled[following]]


def fit_scaling(rows: np.ndarray, truth: np.ndarray) -> Scaling:
    labelled = rows[truth != UNLABELLED]
    least, low, centre, high, most = np.nanquantile(labelled, [0, 0.05, 0.5, 0.95, 1], axis=0)
    spread = np.where(high > low, high - low, np.where(most > least, most - least, 1)) / 3
    z = np.nan_to_num(np.arcsinh((rows - centre) / spread))
    z -= z.mean(axis=0)
    correlation = (z[1:] * z[:-1]).sum(axis=0) / ((z * z).sum(axis=0) + 1e-12)
    remembered = np.flatnonzero(correlation > max(MIN_CORRELATION, 3 / np.sqrt(len(rows))))
    scaled_least, scaled_most = np.arcsinh((np.array([least, most]) - centre) / spread)
    return Scaling(centre, spread, scaled_least, scaled_most, remembered)


def outages(count: int, owners: np.ndarray, ticks: int, rng: np.random.Generator) -> np.ndarray:
    """Rows by channels: whole sources die for `ticks` at a time, and now and then one sensor."""
    ticks = max(1, min(ticks, count // 20))
    blocks = count // ticks + 1
    severity = MAX_DEAD_SHARE * rng.random((blocks, 1))
    dead = (rng.random((blocks, owners.max() + 1)) < severity)[:, owners]
    dead |= (rng.random(dead.shape) < severity / 2) & (rng.random((blocks, 1)) < 0.2)
    dead[dead.all(axis=1)] = False
    return np.ascontiguousarray(dead.repeat(ticks, axis=0)[:count])


def examples(
    rows: np.ndarray,
    truth: np.ndarray,
    owners: np.ndarray,
    scaling: Scaling,
    rng: np.random.Generator,
) -> Examples:
    """The first play is as it happened. Some join the labelled runs in a new order, since labels
    seldom cover a change of class, and a model that never saw one would lean on the past.
    """
    labelled, width = (
        np.count_nonzero(truth != UNLABELLED),
        len(owners) + 4 * len(scaling.remembered),
    )
    wanted = np.clip(EXAMPLES_A_ROW * labelled, MIN_EXAMPLES, min(MAX_EXAMPLES, MAX_CELLS // width))
    plays = max(EXAMPLES_A_ROW, int(wanted / labelled))
    pieces, parts = runs(truth), []
    for play in range(plays):
        order = np.arange(len(rows))
        if play % 5 in (2, 4):
            order = np.concatenate([pieces[i] for i in rng.permutation(len(pieces))])
        dead = outages(len(order), owners, OUTAGE_TICKS[play % 3], rng) & (play > 0)
        forget = dead & (play % 5 == 3)  # an outage so long that the past is gone too
        features, _ = Memory(scaling).features(np.where(dead, np.nan, rows[order]), forget)
        usable = np.flatnonzero(truth[order] != UNLABELLED)
        kept = rng.permutation(usable)[: wanted // plays + 1]
        parts.append((features[kept], order[kept]))
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))
