"""Grows extremely randomised trees, a level at a time.

scikit-learn has them, but importing it would double the memory of the sink's trainer.
"""

import numpy as np

from motewise.stream.fusion.zone_model import LEAF, THRESHOLD_STEPS, VOTE_STEPS, Forest

MAX_EXAMPLES = 24_000  # with two in a leaf, a tree's nodes can be numbered in 16 bits
MIN_LEAF = 2
MAX_DEPTH = 40
JUDGES = 128  # about this many of a node's examples choose its split
MIN_STRAYS = 3  # a node is split while this many of its examples are outside its majority


def fit_forest(
    features: np.ndarray, truth: np.ndarray, classes: int, trees: int, rng: np.random.Generator
) -> Forest:
    """The examples must be in random order."""
    steps = np.ceil(features[:MAX_EXAMPLES] * THRESHOLD_STEPS).astype(np.int16)
    grown = [_grow(steps, truth[:MAX_EXAMPLES], classes, rng) for _ in range(trees)]
    roots = np.cumsum([(0, 0), *((len(nodes), len(votes)) for nodes, votes in grown[:-1])], axis=0)
    nodes, votes = map(np.concatenate, zip(*grown, strict=True))
    return Forest(roots.astype(np.int64), nodes.astype(np.int16), votes.astype(np.uint8))


def _grow(
    steps: np.ndarray, truth: np.ndarray, classes: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    rows, place = np.arange(len(truth)), np.zeros(len(truth), np.intp)  # each row's node, by level
    levels: list[np.ndarray] = []
    votes, numbered, leaves, width = [], 0, 0, 1
    while width:
        counts = np.bincount(place * classes + truth[rows], minlength=width * classes)
        counts = counts.reshape(width, classes)
        sizes = counts.sum(axis=1)
        mixed = sizes - counts.max(axis=1) >= MIN_STRAYS
        quota = mixed * (len(levels) < MAX_DEPTH) * JUDGES / sizes
        judges = np.flatnonzero(rng.random(len(rows)) < quota[place])
        nodes = np.zeros((width, 3), np.intp)
        nodes[:, 0] = LEAF
        if len(judges):
            _choose_splits(steps, truth, classes, rows[judges], place[judges], nodes, rng)
        split = nodes[:, 0] != LEAF
        left, numbered = 2 * split.cumsum() - 2, numbered + width
        nodes[:, 2] = np.where(split, numbered + left, leaves + (~split).cumsum() - 1)
        levels.append(nodes)
        votes.append(np.rint(VOTE_STEPS * counts[~split] / sizes[~split, None]))
        rows, place = rows[split[place]], place[split[place]]
        values = steps.take(rows * steps.shape[1] + nodes[:, 0].take(place))
        place = left[place] + (values > nodes[:, 1].take(place))
        leaves, width = leaves + len(votes[-1]), 2 * int(split.sum())
    return np.concatenate(levels), np.concatenate(votes)


def _choose_splits(
    steps: np.ndarray,
    truth: np.ndarray,
    classes: int,
    rows: np.ndarray,
    place: np.ndarray,
    nodes: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Write into `nodes` the best of a few random cuts for each, by the Gini index."""
    keys = place * classes + truth[rows]
    order = keys.argsort(kind="stable")
    rows, keys = rows[order], keys[order]
    runs = np.flatnonzero(np.diff(keys, prepend=-1))  # of one class in one node
    firsts = np.flatnonzero(np.diff(keys[runs] // classes, prepend=-1))  # each node's first run
    starts, owners = runs[firsts], keys[runs[firsts]] // classes
    sizes = np.diff(starts, append=len(rows))
    tried = rng.integers(steps.shape[1], size=(len(owners), int(1.5 * steps.shape[1] ** 0.5) + 2))
    values = steps.take(tried.repeat(sizes, axis=0) + rows[:, None] * steps.shape[1])
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    cuts = np.floor(low + rng.random(tried.shape) * (high - low.astype(float))).astype(np.int16)
    right = np.add.reduceat(values > cuts.repeat(sizes, axis=0), runs, dtype=np.int32)
    purity = np.zeros(tried.shape)
    for side in (right, np.diff(runs, append=len(rows))[:, None] - right):
        total = np.add.reduceat(side, firsts)
        squares = np.add.reduceat(side * side, firsts)
        purity += np.where(total < MIN_LEAF, -np.inf, squares / np.maximum(total, 1))
    best = purity.argmax(axis=1)
    found = np.flatnonzero(purity.max(axis=1) > 0)
    nodes[owners[found], :2] = np.c_[tried[found, best[found]], cuts[found, best[found]]]
