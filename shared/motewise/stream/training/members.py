"""Fits the members of a zone's panel, other than its forest."""

import numpy as np

from motewise.learn import fitting
from motewise.learn.head import BATCH, fit_head
from motewise.stream.fusion.zone_model import POINT_STEPS, Neighbours, Networks
from motewise.stream.judges import TREE_BYTES
from motewise.stream.tree import HoeffdingTree

MAX_NODE_ROWS = 2000
HIDDEN_UNITS = 96
DECAY = 0.02
EPOCHS, MIN_STEPS = 8, 100
MAX_NEIGHBOURS, MAX_NEIGHBOUR_CELLS = 4500, 160_000


def fit_network(
    features: np.ndarray, truth: np.ndarray, classes: int, rng: np.random.Generator
) -> Networks:
    steps = max(EPOCHS * len(truth) // BATCH, MIN_STEPS)
    wanted = np.eye(classes, dtype=np.float32)[truth].T
    hidden, output = fit_head(features.T, wanted, HIDDEN_UNITS, steps, DECAY, rng)
    scale = (abs(hidden.weights).max(axis=1) + 1e-9) / 127
    weights = np.ascontiguousarray(np.rint(hidden.weights.T / scale), np.int8)
    return Networks(weights, hidden.bias / scale, (output.weights * scale).T, output.bias)


def fit_neighbours(z: np.ndarray, truth: np.ndarray, classes: int) -> Neighbours:
    most = min(MAX_NEIGHBOURS, MAX_NEIGHBOUR_CELLS // z.shape[1])
    kept = np.linspace(0, len(z) - 1, min(len(z), most)).astype(int)
    points = np.ascontiguousarray(np.rint(z[kept].T * POINT_STEPS))
    hits = np.eye(classes, dtype=bool)[truth[kept]]
    return Neighbours(points.astype(np.int8), (points**2).sum(axis=0), hits)


def side_by_side(networks: list[Networks]) -> Networks:
    hidden, hidden_bias, output, output_bias = zip(*networks, strict=True)
    return Networks(
        np.hstack(hidden),
        np.hstack(hidden_bias),
        np.vstack(output) / len(networks),
        np.mean(output_bias, axis=0),
    )


def fit_tree(rows: np.ndarray, names: np.ndarray, rng: np.random.Generator) -> HoeffdingTree:
    """In random order, since people label in blocks."""
    tree, order = HoeffdingTree(max_bytes=TREE_BYTES), rng.permutation(len(rows))
    tree.learn(rows[order], names[order])
    return tree


def fit_node(
    rows: np.ndarray,
    names: np.ndarray,
    channels: list[str],
    risk: float,
    stretches: np.ndarray | None,
) -> bytes | None:
    """The source's model, or None if it never reported. With no `stretches`, a quick draft."""
    heard = np.flatnonzero(np.isfinite(rows).any(axis=1))
    if not len(heard):
        return None
    kept = heard[:: -(-len(heard) // MAX_NODE_ROWS)]
    classes, truth = np.unique(names[kept], return_inverse=True)
    data = fitting.Labelled(rows[kept], truth, channels, classes.tolist(), {})
    rng = np.random.default_rng(0)
    if stretches is None:
        return fitting.draft(data, rng)
    return fitting.fit(data, risk, stretches[kept], rng)
