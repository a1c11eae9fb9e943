"""The paper's three baselines: fill the gaps once, then classify with a regularised ELM."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import RidgeClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from motewise.core.errors import InputError
from motewise.learn.elm import RandomSigmoids, complete_rows, fill_gaps


class SVRImputer(TransformerMixin, BaseEstimator):
    """Support vector regression from the readings present to each missing one."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.complete_ = complete_rows(np.asarray(X))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return fill_gaps(np.asarray(X), self.complete_, MultiOutputRegressor(SVR()))


IMPUTERS = {"mean": SimpleImputer, "knn": KNNImputer, "svr": SVRImputer}


def baseline(name: str) -> Pipeline:
    if name not in IMPUTERS:
        raise InputError(f"there is no baseline {name!r}; choose from {', '.join(IMPUTERS)}")
    return make_pipeline(StandardScaler(), IMPUTERS[name](), RandomSigmoids(), RidgeClassifier())
