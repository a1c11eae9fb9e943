"""The selectable predictors. Those of the paper fit one model for each channel."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np

from motewise.stream.arc.features import FEATURE, choose_features, encode, means, recode
from motewise.stream.arc.gaussian import Gaussian

FEWEST_READINGS = 16  # of a channel, for more than its mean to be fitted
BINS = 8
HIDDEN_UNITS = 48

# Inputs are standardised, with NaN for a gap. Targets have one column for each feature.
Model = Callable[[np.ndarray], np.ndarray]
Learner = Callable[[np.ndarray, np.ndarray], Model]


class Predictor(Protocol):
    def fit(self, rows: np.ndarray) -> None: ...

    def complete(self, rows: np.ndarray) -> None:
        """Fill the gaps in place, each row from its own readings. NaN stays if nothing is known."""


class EachChannel:
    def __init__(self, learner: Learner, nominal: np.ndarray) -> None:
        self._learner, self._nominal = learner, nominal
        self._features = np.empty(0, FEATURE)
        self._models: dict[int, Model] = {}

    def fit(self, rows: np.ndarray) -> None:
        self._features = choose_features(rows, self._nominal, self._features[:0])
        encoded = encode(self._features, rows)
        self._centre = means(encoded)
        deviation = np.sqrt(means((encoded - self._centre) ** 2))
        self._scale = np.where(deviation > 1e-12 * np.abs(self._centre) + 1e-30, deviation, np.inf)
        self._models = {}
        for channel in np.flatnonzero(~np.isnan(rows).all(0)).tolist():
            own, known = self._features["channel"] == channel, ~np.isnan(rows[:, channel])
            learner = self._learner if known.sum() >= FEWEST_READINGS and not own.all() else _mean
            self._models[channel] = learner(
                self._inputs(encoded[known], own), encoded[known][:, own]
            )

    def complete(self, rows: np.ndarray) -> None:
        encoded = encode(self._features, rows)
        estimates = np.full_like(encoded, np.nan)
        for channel, model in self._models.items():
            own, gaps = self._features["channel"] == channel, np.isnan(rows[:, channel])
            if gaps.any():
                estimates[np.ix_(gaps, own)] = model(self._inputs(encoded[gaps], own))
        recode(self._features, rows, estimates, False)

    def _inputs(self, encoded: np.ndarray, own: np.ndarray) -> np.ndarray:
        return ((encoded - self._centre) / self._scale)[:, ~own].clip(-1e3, 1e3)


def _mean(x: np.ndarray, y: np.ndarray) -> Model:
    mean = y.mean(0)  # of flags, this leads to the mode
    return lambda x: np.tile(mean, (len(x), 1))


def _linear(x: np.ndarray, y: np.ndarray, penalty: float = 1.0) -> Model:
    x = np.nan_to_num(x)
    centre, mean = x.mean(0), y.mean(0)
    x = x - centre
    weights = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ (y - mean))
    return lambda x: (np.nan_to_num(x) - centre) @ weights + mean


def _elm(x: np.ndarray, y: np.ndarray) -> Model:
    rng = np.random.default_rng(0)
    weights = rng.normal(0, x.shape[1] ** -0.5, (x.shape[1], HIDDEN_UNITS))
    biases = rng.normal(0, 1, HIDDEN_UNITS)

    def hidden(x: np.ndarray) -> np.ndarray:
        return np.tanh(np.nan_to_num(x) @ weights + biases)

    output = _linear(hidden(x), y)
    return lambda x: output(hidden(x))


def _grow(x: np.ndarray, y: np.ndarray, leaves: int, rows_in_leaf: int) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(
        max_leaf_nodes=leaves, min_samples_leaf=rows_in_leaf, random_state=0
    )
    return tree.fit(np.nan_to_num(x), y)


def _tree(x: np.ndarray, y: np.ndarray) -> Model:
    tree = _grow(x, y, 16, 8)
    return lambda x: tree.predict(np.nan_to_num(x)).reshape(len(x), -1)


def _model_tree(x: np.ndarray, y: np.ndarray) -> Model:
    """As in M5, a linear model in each leaf is smoothed with the one at the root."""
    tree, root, outputs = _grow(x, y, 4, 24), _linear(x, y), y.shape[1]
    leaves, rest = tree.apply(np.nan_to_num(x)), y - root(x)
    models = {leaf: _linear(x[leaves == leaf], rest[leaves == leaf], 3.0) for leaf in set(leaves)}

    def predict(x: np.ndarray) -> np.ndarray:
        leaves, rest = tree.apply(np.nan_to_num(x)), np.empty((len(x), outputs))
        for leaf in set(leaves):
            rest[leaves == leaf] = models[leaf](x[leaves == leaf])
        return root(x) + rest

    return predict


def _bin_edges(x: np.ndarray) -> np.ndarray:
    """Edges by column, of bins that hold about equally many readings."""
    ordered, counts = np.sort(x, 0), (~np.isnan(x)).sum(0)
    return np.take_along_axis(ordered, np.arange(1, BINS)[:, None] * counts // BINS, 0)


def _bins(x: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A value on an edge has a bin of its own, so that a flag or a plateau is kept apart."""
    return (x[:, None] > edges).sum(1) + (x[:, None] >= edges).sum(1)


def _bayes(x: np.ndarray, y: np.ndarray, discretised: bool) -> Model:
    """Naive Bayes over bins of the target. Gaps among the inputs drop out of the product."""
    _, classes = np.unique(_bins(y, _bin_edges(y)), axis=0, return_inverse=True)
    members = np.eye(classes.max() + 1)[classes.ravel()].T
    sizes = members.sum(1)
    centres = members @ y / sizes[:, None]
    log_likelihood = (_counted if discretised else _normal)(x, members)

    def predict(x: np.ndarray) -> np.ndarray:
        scores = np.log(sizes) + np.nansum(log_likelihood(x), axis=2)
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return odds @ centres / odds.sum(1, keepdims=True)

    return predict


def _normal(x: np.ndarray, members: np.ndarray) -> Model:
    counts = members @ ~np.isnan(x) + 1  # with one imagined reading of mean 0 and variance 1
    centre = members @ np.nan_to_num(x) / counts
    variance = (members @ np.nan_to_num(x) ** 2 + 1) / counts - centre**2
    return lambda x: -0.5 * (np.log(variance) + (x[:, None] - centre) ** 2 / variance)


def _counted(x: np.ndarray, members: np.ndarray) -> Model:
    edges, columns = _bin_edges(x), np.arange(x.shape[1])
    flags = (_bins(x, edges)[..., None] == np.arange(2 * BINS - 1)) & ~np.isnan(x)[..., None]
    counts = np.tensordot(members, flags, 1) + 2 * flags.mean(0) + 0.01
    table = np.log(counts / counts.sum(2, keepdims=True))
    return lambda x: (table[:, columns, _bins(x, edges)] * ~np.isnan(x)).swapaxes(0, 1)


FACTORIES: dict[str, Callable[[np.ndarray], Predictor]] = {
    "auto": Gaussian,
    "mean": partial(EachChannel, _mean),
    "bayes": partial(EachChannel, partial(_bayes, discretised=False)),
    "discretised-bayes": partial(EachChannel, partial(_bayes, discretised=True)),
    "tree": partial(EachChannel, _tree),
    "linear": partial(EachChannel, _linear),
    "model-tree": partial(EachChannel, _model_tree),
    "elm": partial(EachChannel, _elm),
}
PREDICTORS = tuple(FACTORIES)
