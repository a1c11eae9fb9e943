"""Plays the labelled past again with outages, and cuts it into stretches to hold out."""

from typing import NamedTuple

import numpy as np

from motewise.stream.fusion.memory import Memory, Scaling
from motewise.stream.history import UNLABELLED

FOLDS = 3
STRETCH_TICKS = 120  # rows closer than this are taken as one test, not many
MAX_DEAD_SHARE = 0.8
OUTAGE_TICKS = (500, 100, 30)
PIECES_A_CLASS = 12
MAX_FOLD_SHARE = 0.75
MIN_EXAMPLES, MAX_EXAMPLES, EXAMPLES_A_ROW = 2000, 64_000, 14
MAX_CELLS = 10_000_000
MIN_PLAYS, MAX_PLAYS, PLAYED_CELLS = 8, 48, 6_000_000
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
    """Time is cut into pieces, dealt out in turn, since a neighbouring row is no test.

    A class that would fall mostly into one fold is cut by itself. An unlabelled row goes with the
    labelled one that it leads up to.
    """
    labelled, classes = np.flatnonzero(truth != UNLABELLED), truth.max() + 1
    pieces = np.clip(len(labelled) // STRETCH_TICKS, FOLDS, PIECES_A_CLASS * classes)
    fold = np.zeros(len(truth), np.int64)
    fold[labelled] = np.arange(len(labelled)) * pieces // len(labelled) % FOLDS
    for code in range(classes):
        own = np.flatnonzero(truth == code)
        if np.bincount(fold[own]).max() > MAX_FOLD_SHARE * len(own):
            fold[own] = np.arange(len(own)) * FOLDS // len(own)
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
    ticks = max(1, min(ticks, count // 8))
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
    """A few rows from each of many plays, in random order, so that no outage goes with a class.

    Some plays join the labelled runs in a new order: labels seldom cover a change of class, and a
    model that never saw one would lean on the past.
    """
    most = min(MAX_EXAMPLES, MAX_CELLS // scaling.width)
    wanted = np.clip(EXAMPLES_A_ROW * np.count_nonzero(truth != UNLABELLED), MIN_EXAMPLES, most)
    plays = np.clip(PLAYED_CELLS // rows.size, MIN_PLAYS, MAX_PLAYS)
    pieces, labelled = runs(truth), np.count_nonzero(truth != UNLABELLED)
    places = rng.permutation(plays * min(wanted // plays, labelled)).reshape(plays, -1)
    found = Examples(np.empty((places.size, scaling.width), np.float32), np.empty(places.size, int))
    for play, place in enumerate(places):
        order = np.arange(len(rows))
        if play % 4 == 1:
            order = np.concatenate([pieces[i] for i in rng.permutation(len(pieces))])
        dead = outages(len(order), owners, OUTAGE_TICKS[play % 3], rng) & (play % 8 > 0)
        forget = dead & (play % 8 == 3)  # an outage so long that the past is gone too
        features, _ = Memory(scaling).features(np.where(dead, np.nan, rows[order]), forget)
        kept = rng.permutation(np.flatnonzero(truth[order] != UNLABELLED))[: len(place)]
        found.features[place], found.origin[place] = features[kept], order[kept]
    return found
