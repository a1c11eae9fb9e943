"""The default predictor: one joint normal distribution.

Conditioning it on whichever readings are present is a linear regression for every pattern of gaps
at once, so nothing has to be guessed for the inputs that are missing too.
"""

import math

import numpy as np

from motewise.stream.arc.features import (
    FEATURE,
    Moments,
    choose_features,
    decode_row,
    encode,
    encode_row,
)
from motewise.stream.compiled import lean_kernel, step

MEMORY = 0.8  # of earlier windows, at each training
LEAST_EIGENVALUE = 0.02
CENTRE, DEVIATION, ENCODED, SOLVED = SHEET = range(4)  # rows of numbers by feature


class Gaussian:
    def __init__(self, nominal: np.ndarray) -> None:
        self._nominal = nominal
        self._features = np.empty(0, FEATURE)

    def fit(self, rows: np.ndarray) -> None:
        features = choose_features(rows, self._nominal, self._features)
        if len(features) and features.tobytes() == self._features.tobytes():
            self._moments.add(encode(features, rows), MEMORY)
        else:
            self._features = features
            self._moments: Moments = Moments(encode(features, rows))
        self._sheet = np.zeros((len(SHEET), len(features)))
        self._sheet[CENTRE], self._sheet[DEVIATION], correlation = self._moments.summary()
        # Correlations from different rows can disagree. The most negative eigenvalue shows by
        # how much, and none smaller than that can be believed.
        values, vectors = np.linalg.eigh(correlation)
        floor = LEAST_EIGENVALUE - values.min(initial=0.0)
        self._precision = vectors / (values.clip(0) + floor) @ vectors.T
        self._factor = np.empty_like(self._precision)
        self._gaps = np.empty(len(features), np.uint32)

    def complete(self, rows: np.ndarray) -> None:
        _condition(self._features, self._precision, self._sheet, self._factor, self._gaps, rows)


@step
def _factorise(precision: np.ndarray, gaps: np.ndarray, count: int, factor: np.ndarray) -> None:
    """The Cholesky factor of the precision among the gaps."""
    for i in range(count):
        for j in range(i + 1):
            rest = precision[gaps[i], gaps[j]]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            factor[i, j] = math.sqrt(rest) if i == j else rest / factor[j, j]


@step
def _solve(factor: np.ndarray, count: int, vector: np.ndarray) -> None:
    for i in range(count):
        rest = vector[i]
        for k in range(i):
            rest -= factor[i, k] * vector[k]
        vector[i] = rest / factor[i, i]
    for i in range(count - 1, -1, -1):
        solved = vector[i] = vector[i] / factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * solved


@lean_kernel
def _condition(
    features: np.ndarray,
    precision: np.ndarray,
    sheet: np.ndarray,
    factor: np.ndarray,
    gaps: np.ndarray,
    rows: np.ndarray,
) -> None:
    centre, deviation, scores, solved = (
        sheet[CENTRE],
        sheet[DEVIATION],
        sheet[ENCODED],
        sheet[SOLVED],
    )
    factorised = 0
    for row in range(len(rows)):
        encode_row(features, rows[row], scores)
        count, same = 0, True
        for index in range(len(features)):
            if math.isnan(scores[index]):
                same = same and gaps[count] == index
                gaps[count] = index
                count += 1
            known = deviation[index] > 0.0 and not math.isnan(scores[index])
            scores[index] = (scores[index] - centre[index]) / deviation[index] if known else 0.0
        if count == 0:
            continue
        if not same or count != factorised:
            _factorise(precision, gaps, count, factor)
            factorised = count
        for i in range(count):
            pull, weights = 0.0, precision[gaps[i]]
            for index in range(len(features)):
                pull -= weights[index] * scores[index]
            solved[i] = pull
        _solve(factor, count, solved)
        for i in range(count):
            scores[gaps[i]] = centre[gaps[i]] + deviation[gaps[i]] * solved[i]
        decode_row(features, scores, rows[row])
