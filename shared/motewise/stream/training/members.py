"""Fits each member of a zone's panel."""

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neural_network import MLPClassifier

from motewise.learn import CredalClassifier
from motewise.stream.fusion.zone_model import LEAF, VOTE_STEPS, Forest, Networks, network_inputs
from motewise.stream.judges import TREE_BYTES
from motewise.stream.tree import HoeffdingTree

MAX_LEAVES = 1000
HIDDEN_UNITS = 128
EPOCHS = 12


def fit_forest(features: np.ndarray, truth: np.ndarray, classes: int, trees: int) -> Forest:
    model = ExtraTreesClassifier(
        trees, min_samples_leaf=2, max_features=0.3, max_leaf_nodes=MAX_LEAVES, random_state=0
    ).fit(features, truth)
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


def fit_network(features: np.ndarray, truth: np.ndarray, classes: int, channels: int) -> Networks:
    inputs = network_inputs(features, channels)
    model = MLPClassifier(
        (HIDDEN_UNITS,),
        alpha=0.02,
        batch_size=min(128, len(truth)),
        learning_rate_init=0.005,
        random_state=np.random.RandomState(0),
    )
    epochs = []
    for _ in range(EPOCHS):
        model.partial_fit(inputs, truth, classes=np.arange(classes))
        epochs.append([layer.copy() for layer in model.coefs_ + model.intercepts_])
    # The mean of the later epochs is rid of the noise of single steps.
    later = zip(*epochs[EPOCHS // 2 :], strict=True)
    hidden, output, hidden_bias, output_bias = (np.mean(layers, axis=0) for layers in later)
    if classes == 2:  # scikit-learn keeps only the second class's score
        output, output_bias = np.c_[0 * output, output], np.r_[0 * output_bias, output_bias]
    return Networks(hidden, hidden_bias, output, output_bias)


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
    table: pd.DataFrame, names: np.ndarray, stretches: np.ndarray, risk: float, most: int
) -> bytes | None:
    """The source's model, from at most `most` rows; None if it never reported."""
    heard = np.flatnonzero(table.notna().any(axis=1))
    if not len(heard):
        return None
    kept = heard[:: -(-len(heard) // most)]
    model = CredalClassifier(risk).fit(table.iloc[kept], names[kept], groups=stretches[kept])
    return model.to_bytes()
