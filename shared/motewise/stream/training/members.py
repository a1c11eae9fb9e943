"""Fits each member of a zone's panel."""

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from motewise.learn.credal import CredalClassifier, Draft
from motewise.learn.head import BATCH, fit_head
from motewise.stream.fusion.zone_model import LEAF, VOTE_STEPS, Forest, Neighbours, Networks
from motewise.stream.judges import TREE_BYTES
from motewise.stream.tree import HoeffdingTree

MAX_NODE_ROWS = 2000
MAX_LEAVES = 1500
FOREST_EXAMPLES = 24_000
HIDDEN_UNITS = 96
DECAY = 0.05
EPOCHS, MIN_STEPS = 8, 100
MAX_NEIGHBOURS, MAX_NEIGHBOUR_CELLS = 4500, 160_000


def fit_forest(features: np.ndarray, truth: np.ndarray, classes: int, trees: int) -> Forest:
    model = ExtraTreesClassifier(
        trees, min_samples_leaf=2, max_leaf_nodes=MAX_LEAVES, random_state=0
    ).fit(features[:FOREST_EXAMPLES], truth[:FOREST_EXAMPLES])
    grown = [estimator.tree_ for estimator in model.estimators_]
    shares = np.concatenate([tree.value[:, 0] for tree in grown])
    votes = np.zeros((len(shares), classes), np.uint8)
    votes[:, model.classes_] = np.rint(shares * VOTE_STEPS)
    children = [
        np.c_[tree.children_left, tree.children_right] - np.arange(tree.node_count)[:, None]
        for tree in grown
    ]
    return Forest(
        np.cumsum([0, *(tree.node_count for tree in grown[:-1])], dtype=np.int64),
        np.concatenate([tree.feature for tree in grown]).clip(LEAF).astype(np.int32),
        np.concatenate([tree.threshold for tree in grown]).astype(np.float32),
        np.concatenate(children).astype(np.int16),
        votes,
    )


def fit_network(
    features: np.ndarray, truth: np.ndarray, classes: int, rng: np.random.Generator
) -> Networks:
    steps = max(EPOCHS * len(truth) // BATCH, MIN_STEPS)
    wanted = np.eye(classes, dtype=np.float32)[truth].T
    hidden, output = fit_head(features.T, wanted, HIDDEN_UNITS, steps, DECAY, rng)
    return Networks(hidden.weights.T, hidden.bias, output.weights.T, output.bias)


def fit_neighbours(z: np.ndarray, truth: np.ndarray, classes: int) -> Neighbours:
    most = min(MAX_NEIGHBOURS, MAX_NEIGHBOUR_CELLS // z.shape[1])
    kept = np.linspace(0, len(z) - 1, min(len(z), most)).astype(int)
    points = np.ascontiguousarray(z[kept].T)
    return Neighbours(points, (points**2).sum(axis=0), np.eye(classes, dtype=bool)[truth[kept]])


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
