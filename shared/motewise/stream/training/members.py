"""Fits each member of a zone's panel."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from motewise.learn.credal import CredalClassifier, Draft
from motewise.learn.head import BATCH, fit_head
from motewise.stream.fusion.zone_model import (
    LEAF,
    POINT_STEPS,
    THRESHOLD_STEPS,
    VOTE_STEPS,
    Forest,
    Neighbours,
    Networks,
)
from motewise.stream.judges import TREE_BYTES
from motewise.stream.tree import HoeffdingTree

MAX_NODE_ROWS = 2000
MAX_LEAVES = 1500
FOREST_EXAMPLES = 24_000
HIDDEN_UNITS = 96
DECAY = 0.02
EPOCHS, MIN_STEPS = 8, 100
MAX_NEIGHBOURS, MAX_NEIGHBOUR_CELLS = 4500, 160_000


def fit_forest(features: np.ndarray, truth: np.ndarray, classes: int, trees: int) -> Forest:
    model = ExtraTreesClassifier(
        trees, min_samples_leaf=2, max_leaf_nodes=MAX_LEAVES, random_state=0
    ).fit(features[:FOREST_EXAMPLES], truth[:FOREST_EXAMPLES])
    nodes, shares = zip(*(_flattened(e.tree_) for e in model.estimators_), strict=True)
    sizes = [(0, 0), *zip(map(len, nodes), map(len, shares), strict=True)]
    roots = np.cumsum(sizes, axis=0, dtype=np.int64)
    votes = np.zeros((roots[-1, 1], classes), np.uint8)
    votes[:, model.classes_] = np.rint(np.concatenate(shares) * VOTE_STEPS)
    return Forest(roots[:-1], np.concatenate(nodes), votes)


def _flattened(tree: Any) -> tuple[np.ndarray, np.ndarray]:
    """Its nodes, renumbered so that siblings are neighbours, and its leaves' class shares."""
    splits = tree.children_left >= 0
    order = np.r_[0, np.c_[tree.children_left, tree.children_right][splits].ravel()]
    left, leaf = 2 * splits.cumsum() - 1, (~splits).cumsum() - 1
    branches = np.c_[tree.feature, np.rint(tree.threshold * THRESHOLD_STEPS), left]
    nodes = np.where(splits[:, None], branches, np.c_[0 * leaf + LEAF, 0 * leaf, leaf])
    return nodes[order].astype(np.int16), tree.value[~splits, 0]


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
    table: pd.DataFrame, names: np.ndarray, risk: float, stretches: np.ndarray | None
) -> bytes | None:
    """The source's model, or None if it never reported. With no `stretches`, a quick draft."""
    heard = np.flatnonzero(table.notna().any(axis=1))
    if not len(heard):
        return None
    kept = heard[:: -(-len(heard) // MAX_NODE_ROWS)]
    if stretches is None:
        return Draft().fit(table.iloc[kept], names[kept]).to_bytes()
    return CredalClassifier(risk).fit(table.iloc[kept], names[kept], stretches[kept]).to_bytes()
