"""The published extreme learning machine: random sigmoid units and ridge output weights."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline


class RandomSigmoids(TransformerMixin, BaseEstimator):
    """Hidden units whose weights and biases are drawn once from -1 to 1 (Eq. 5)."""

    def __init__(self, units: int = 1000, random_state: int | None = 0) -> None:
        self.units = units
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        rng = np.random.default_rng(self.random_state)
        self.weights_ = rng.uniform(-1, 1, (X.shape[1], self.units))
        self.biases_ = rng.uniform(-1, 1, self.units)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return expit(X @ self.weights_ + self.biases_)


def regressor(units: int, gamma: float, random_state: int | None) -> Pipeline:
    """Eq. 10, with I/gamma for its 1/gamma."""
    ridge = Ridge(1 / gamma, fit_intercept=False, solver="cholesky")
    return make_pipeline(RandomSigmoids(units, random_state), ridge)


def by_pattern(x: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each pattern of gaps in `x`, as a mask of channels, with the indices of its rows."""
    patterns, which = np.unique(np.isnan(x), axis=0, return_inverse=True)
    ends = np.cumsum(np.bincount(which))
    rows = np.split(np.argsort(which, kind="stable"), ends[:-1])
    return [(gaps, index) for gaps, index in zip(patterns, rows, strict=True) if gaps.any()]


def fill_gaps(x: np.ndarray, complete: np.ndarray, model: Any) -> np.ndarray:
    """Estimate the gaps of `x` by fitting `model` to `complete` rows once for each pattern."""
    filled = x.copy()
    for gaps, rows in by_pattern(x):
        if gaps.all():
            filled[rows] = complete.mean(0)
        else:
            model.fit(complete[:, ~gaps], complete[:, gaps])
            filled[np.ix_(rows, gaps)] = model.predict(x[np.ix_(rows, ~gaps)]).reshape(
                len(rows), -1
            )
    return filled


def complete_rows(x: np.ndarray) -> np.ndarray:
    """The rows with no gaps; if there are none, all rows, filled with the channels' means."""
    known = ~np.isnan(x)
    if known.all(1).any():
        return x[known.all(1)]
    return np.where(known, x, np.nansum(x, 0) / known.sum(0).clip(1))
