"""From labelled rows to a model file."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from motewise.core.errors import InputError
from motewise.core.model import MAX_READING
from motewise.learn import calibration, sizing, training
from motewise.learn.export import encode, name_bytes
from motewise.learn.samples import draw, lose_readings

CALIBRATION_EFFORT = 0.4  # of a full training, for each held-out fold
CROSS_FIT_EFFORT = 0.2

Levels = dict[int, list[str]]  # of each nominal channel
Calibration = tuple[np.ndarray, np.ndarray]  # sharpness and thresholds, by readings present


class Labelled(NamedTuple):
    rows: np.ndarray  # NaN is a gap
    truth: np.ndarray  # indices into `classes`, each of which occurs
    channels: list[str]
    classes: list[str]
    levels: Levels


def fit(
    data: Labelled,
    risk: float,
    groups: np.ndarray | None,
    rng: np.random.Generator,
    *,
    max_bytes: int | None = None,
) -> bytes:
    """`groups` marks stretches of ordered rows, which calibration then holds out whole.

    The file is at most `max_bytes` long. If no network is that small, it raises InputError.
    """
    room = _room(data, max_bytes)
    if groups is not None and len(np.unique(groups)) < 2:
        groups = None
    held = calibration.held_out(data.truth, groups, rng)
    found, _ = _calibrate(data, risk, held, CALIBRATION_EFFORT, room, rng)
    return _train(data, found, room, rng)


def cross_fit(
    data: Labelled,
    risk: float,
    folds: np.ndarray,
    rng: np.random.Generator,
    *,
    max_bytes: int | None = None,
) -> tuple[bytes, dict[int, bytes]]:
    """As `fit`, calibrated on the given folds. Also, by fold, a quick model that never saw it."""
    room, truth = _room(data, max_bytes), data.truth
    tested = [
        f for f in np.unique(folds).tolist() if np.isin(truth[folds == f], truth[folds != f]).any()
    ]
    held = [folds == fold for fold in tested]
    found, networks = _calibrate(data, risk, held, CROSS_FIT_EFFORT, room, rng)
    drafts = {
        fold: _finish(data, network, ~mask, found, rng)
        for fold, mask, network in zip(tested, held, networks, strict=True)
    }
    return _train(data, found, room, rng), drafts


def _room(data: Labelled, max_bytes: int | None) -> int | None:
    """The bytes that the names leave for the network."""
    if max_bytes is None:
        return None
    channels, classes = len(data.channels), len(data.classes)
    names = name_bytes(data.channels, data.classes, data.levels)
    least = names + sizing.smallest(channels, classes).nbytes
    if max_bytes < least:
        raise InputError(
            f"the smallest model of {channels} channels and {classes} classes takes"
            f" {least:,} bytes, {names:,} of them for names, and the limit is {max_bytes:,};"
            " use fewer channels or classes, or shorter names"
        )
    return max_bytes - names


def _train(data: Labelled, found: Calibration, room: int | None, rng: np.random.Generator) -> bytes:
    seen = np.ones(len(data.truth), bool)
    x, _ = _order_levels(_by_channel(data), data.truth, data.levels, seen)
    network = training.train(x, data.truth, len(data.classes), rng, 1.0, room)
    return _finish(data, network, seen, found, rng)


def _finish(
    data: Labelled,
    network: training.TrainedNetwork,
    seen: np.ndarray,
    found: Calibration,
    rng: np.random.Generator,
) -> bytes:
    """The file of a network that was trained on the rows `seen`."""
    x, levels = _order_levels(_by_channel(data), data.truth, data.levels, seen)
    training.finish(network, x[:, seen], data.truth[seen], rng)
    network.sharpness, thresholds = found
    return encode(network, data.channels, data.classes, levels, thresholds)


def _calibrate(
    data: Labelled,
    risk: float,
    masks: Iterable[np.ndarray],
    effort: float,
    room: int | None,
    rng: np.random.Generator,
) -> tuple[Calibration, list[training.TrainedNetwork]]:
    x, y, trials, networks, rows = _by_channel(data), data.truth, [], [], 0
    for held in masks:
        coded, _ = _order_levels(x, y, data.levels, ~held)
        network = training.train(coded[:, ~held], y[~held], len(data.classes), rng, effort, room)
        networks.append(network)
        fair = np.flatnonzero(held & np.isin(y, y[~held]))
        index = fair[draw(y[fair], calibration.TRIALS, rng)]
        z, known, truth = network.squashed(coded[:, index], y[index])
        known = lose_readings(known, rng)
        trials.append((network.scores(z, known), truth, known.sum(0).astype(int)))
        rows += len(fair)
    if not trials:
        return (np.ones(len(x) + 1), np.zeros(len(x) + 1)), networks
    scores, truth, present = (np.concatenate(part, -1) for part in zip(*trials, strict=True))
    sharpness = calibration.sharpness(scores, truth, present, len(x), rows)
    proba = calibration.probabilities(scores * sharpness[present]).T
    return (sharpness, calibration.thresholds(proba, truth, present, len(x), risk)), networks


def _by_channel(data: Labelled) -> np.ndarray:
    rows = np.asarray(data.rows, float)  # the file's knots have 64 bits
    return np.where(abs(rows) <= MAX_READING, rows, np.nan).T


def _order_levels(
    x: np.ndarray, y: np.ndarray, levels: Levels, seen: np.ndarray
) -> tuple[np.ndarray, Levels]:
    """Renumber levels so that those with a like mix of classes, in the rows `seen`, are neighbours.

    `x` is channels by rows. The order is that of the mixes' first principal component.
    """
    x, ordered = x.copy() if levels else x, {}
    for channel, names in levels.items():
        known = ~np.isnan(x[channel])
        counts = np.zeros((len(names), y.max() + 1))
        np.add.at(counts, (x[channel, known & seen].astype(int), y[known & seen]), 1)
        sizes = counts.sum(1, keepdims=True)
        mixes = (counts - sizes * counts.sum(0) / max(1, sizes.sum())) / (sizes + 1)
        axis = np.linalg.svd(mixes * np.sqrt(sizes), full_matrices=False)[2][0]
        order = np.argsort(mixes @ axis, kind="stable")
        x[channel, known] = np.argsort(order)[x[channel, known].astype(int)]
        ordered[channel] = [names[i] for i in order]
    return x, ordered
