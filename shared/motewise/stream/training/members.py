"""Fits the members of a zone's ensemble. All classes weigh the same, however much is labelled."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from motewise.stream.fusion.ensemble import Ensemble
from motewise.stream.fusion.members import (
    LEAF,
    POINT_STEPS,
    THRESHOLD_STEPS,
    VOTE_STEPS,
    Forest,
    HoeffdingForest,
    Linear,
    Neighbours,
    bounded,
)
from motewise.stream.inputs import kinds
from motewise.stream.training.history import balanced_sample
from motewise.stream.training.relevance import overall
from motewise.stream.tree import HoeffdingTree

FOREST_TREES, OUTAGE_TREES = 40, 40
FOREST_COLUMNS, TRIED_COLUMNS, ROWS_A_TREE = 200, 20, 6000
TREES_TIMES_CLASSES = 240
MIN_LEAF = 4
LEAST_LEVEL_WEIGHT, LEAST_SPARE_WEIGHT = 0.1, 0.02
LINEAR_C, LINEAR_INPUTS, LINEAR_STEPS = 0.02, 30, 40
NEIGHBOUR_INPUTS, NEIGHBOUR_CELLS = 48, 120_000
HOEFFDING_TREES, TREE_INPUTS = 10, 10
TREE_ROWS, TREE_ROWS_AN_EXAMPLE = 10_000, 20
TREE_BYTES_A_CLASS = 16 << 10
BLUR = 0.4  # standard deviations
EASY_ROWS = 0.1  # the least that a row weighs once it is learned
RARE_ROWS = 30  # a class with fewer is not made up to the weight of the others


class Taught(NamedTuple):
    values: np.ndarray  # scaled inputs
    truth: np.ndarray
    repeats: float = 1.0  # how many examples there are of each labelled row

    def class_weights(self, classes: int) -> np.ndarray:
        counts = np.bincount(self.truth, minlength=classes)
        weights = 1 / np.maximum(counts, RARE_ROWS * self.repeats)
        return weights * len(self.truth) / (weights @ counts)

    def weights(self) -> np.ndarray:
        return self.class_weights(0)[self.truth]


class Grown(NamedTuple):
    forest: Forest
    importance: np.ndarray  # of each input, up to 1


def fit_ensemble(
    inputs: np.ndarray,
    plain: Taught,
    harmed: Taught,
    relevance: np.ndarray,
    classes: int,
    effort: float,
    rng: np.random.Generator,
) -> Ensemble:
    """`relevance` is by pair of classes, and `effort` the share of the trees that is grown.

    ARC's repairs go to the members that add inputs up. The others do better on the gap itself.
    """
    weights, kind = overall(relevance), inputs[:, kinds.KIND]
    measured, repaired = kind != kinds.REPAIRED, kind != kinds.READING

    def grow(taught: Taught, offered: np.ndarray, trees: int) -> Grown:
        return fit_forest(taught, offered, classes, max(round(effort * trees), 1), rng)

    forest, decisive = grow(plain, weights**2 * measured, FOREST_TREES)
    # In an outage the next best must serve: weaker inputs, the gaps themselves and the clock.
    zone_wide = inputs[:, kinds.CHANNEL] == kinds.NO_CHANNEL
    spares = (decisive + weights * zone_wide + LEAST_SPARE_WEIGHT) * measured
    return Ensemble(
        forest,
        grow(harmed, spares, OUTAGE_TREES).forest,
        fit_linear(plain, (weights / 2 + decisive**0.5) * repaired, classes),
        fit_neighbours(plain, level_weights(inputs, weights), classes, rng),
        fit_hoeffding_forest(plain, relevance * repaired, classes, rng),
    )


def level_weights(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights + LEAST_LEVEL_WEIGHT) * np.isin(inputs[:, kinds.KIND], kinds.LEVELS)


def fit_forest(
    taught: Taught,
    offered: np.ndarray,
    classes: int,
    trees: int,
    rng: np.random.Generator,
) -> Grown:
    """Extra trees. An input is among their columns as often as its share of `offered` earns."""
    order = np.argsort(-offered, kind="stable")
    shares = offered[order].cumsum() / offered.sum()
    columns = order[np.searchsorted(shares, (np.arange(FOREST_COLUMNS) + 0.5) / FOREST_COLUMNS)]
    sampled = len(taught.truth) > ROWS_A_TREE
    repeats = taught.repeats * min(ROWS_A_TREE / len(taught.truth), 1)
    shown, grown = taught.values.T[columns].T.astype(np.float32), []
    importance = np.zeros(len(offered))
    at_once = TREES_TIMES_CLASSES // classes  # as scikit-learn keeps every class at every node
    for first in range(0, trees, at_once):
        forest = ExtraTreesClassifier(
            min(at_once, trees - first),
            min_samples_leaf=min(round(MIN_LEAF * max(repeats, 1) ** 0.5), len(shown) // 8 + 1),
            max_features=min(TRIED_COLUMNS, 2 + int(1.5 * len(set(columns)) ** 0.5)),
            bootstrap=sampled,
            max_samples=ROWS_A_TREE if sampled else None,
            random_state=int(rng.integers(1 << 31)),
        )
        forest.fit(shown, taught.truth, taught.weights())
        importance += np.bincount(columns, forest.feature_importances_.clip(0), len(offered))
        grown += [flatten(tree, columns, forest.classes_, classes) for tree in forest.estimators_]
    return Grown(in_a_row(grown), importance / (np.max(importance) + 1e-9))


def in_a_row(trees: list[tuple[np.ndarray, np.ndarray]]) -> Forest:
    roots = np.cumsum([(0, 0), *((len(nodes), len(votes)) for nodes, votes in trees[:-1])], axis=0)
    return Forest(roots.astype(np.int64), *map(np.concatenate, zip(*trees, strict=True)))


def flatten(
    fitted: Any, columns: np.ndarray, seen: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes and votes of a tree that was fitted on those columns, and on the classes `seen`."""
    tree = fitted.tree_  # numbered depth first, so a left child follows its parent
    leaf = tree.children_left < 0
    steps = np.floor(tree.threshold * THRESHOLD_STEPS).clip(max=np.iinfo(np.int16).max)
    right = np.where(tree.missing_go_to_left, 1, -1) * tree.children_right
    nodes = np.column_stack(
        (
            np.where(leaf, LEAF, columns[tree.feature.clip(0)]),
            np.where(leaf, 0, steps),
            np.where(leaf, leaf.cumsum() - 1, right),
        )
    )
    votes = np.zeros((np.count_nonzero(leaf), classes), np.uint8)
    votes[:, seen] = np.rint(VOTE_STEPS * tree.value[leaf, 0])
    return nodes.astype(np.int16), votes


def fit_linear(taught: Taught, weights: np.ndarray, classes: int) -> Linear:
    """Logistic regression, whose penalty is lighter on the more relevant inputs."""
    gains = (weights * np.sqrt(LINEAR_INPUTS / (weights**2).sum())).astype(np.float32)
    model = LogisticRegression(C=LINEAR_C, max_iter=LINEAR_STEPS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(bounded(taught.values) * gains, taught.truth, taught.weights())
    linear = Linear(np.zeros((len(gains), classes), np.float32), np.full(classes, -30, np.float32))
    linear.bias[model.classes_] = 0
    scored = model.classes_[-len(model.coef_) :]  # of two classes, the second against the first
    linear.weights[:, scored], linear.bias[scored] = (model.coef_ * gains).T, model.intercept_
    return linear


def fit_neighbours(
    taught: Taught, weights: np.ndarray, classes: int, rng: np.random.Generator
) -> Neighbours:
    columns = np.argsort(-weights, kind="stable")[: min(NEIGHBOUR_INPUTS, (weights > 0).sum())]
    gains = weights[columns] / weights.max()
    rows = balanced_sample(taught.truth, NEIGHBOUR_CELLS // max(len(columns), 32), rng)
    kept = Taught(taught.values[np.ix_(rows, columns)], taught.truth[rows])
    points = np.ascontiguousarray(np.rint(bounded(kept.values) * gains * POINT_STEPS).T, np.int8)
    return Neighbours(
        columns, gains, points, kept.truth.astype(np.uint8), kept.class_weights(classes)
    )


def fit_hoeffding_forest(
    taught: Taught, relevance: np.ndarray, classes: int, rng: np.random.Generator
) -> HoeffdingForest:
    """Each tree gets the inputs and the rows that bear on what those before it confuse.

    Rows are drawn at random, since people label in blocks, and blurred, since a leaf's normal
    distributions would take an input that seldom moves for a certainty.
    """
    values, truth, _ = taught
    balance, hits = taught.weights(), np.eye(classes)[truth]
    proba = np.full(hits.shape, 1 / classes)
    pairs, width = np.triu_indices(classes, 1), min(TREE_INPUTS, values.shape[1])
    relevance = (relevance / (relevance.max(axis=1, keepdims=True) + 1e-9)).astype(float) ** 3
    count = min(TREE_ROWS, TREE_ROWS_AN_EXAMPLE * len(truth))
    trees, columns = [], []
    for grown in range(HOEFFDING_TREES):
        confusion = hits.T @ (proba * balance[:, None])
        need = (confusion + confusion.T)[pairs] @ relevance + 1e-12
        columns.append(rng.choice(len(need), width, replace=False, p=need / need.sum()))
        own = values[:, columns[-1]].astype(float)
        hardness = balance * (1 + EASY_ROWS - (proba * hits).sum(axis=1))
        rows = rng.choice(len(truth), count, p=hardness / hardness.sum())
        trees.append(tree := HoeffdingTree(max_bytes=TREE_BYTES_A_CLASS * max(classes, 8)))
        tree.learn(own[rows] + BLUR * rng.standard_normal((count, width)), truth[rows])
        proba *= grown / (grown + 1)
        proba[:, tree.classes_] += tree.predict_proba(own) / (grown + 1)
    return HoeffdingForest(trees, np.array(columns))
