"""The default classifier: one node-sized model for every pattern of gaps."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from motewise.core import model_file
from motewise.core.errors import InputError
from motewise.core.model import MAX_READING, Model
from motewise.learn import fitting, nominal, sets


class CredalClassifier(ClassifierMixin, BaseEstimator):
    """Classifies rows with gaps (NaN), and answers with several classes when it must.

    `risk` is how often a set may miss the truth. Every prediction comes from the model file that
    `to_bytes` returns, run by the code that a node runs.
    """

    def __init__(self, risk: float = 0.05, random_state: int | None = 0) -> None:
        self.risk = risk
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` marks stretches of ordered rows, which calibration then holds out whole."""
        if not 0 < self.risk < 1:
            raise InputError(f"risk must be above 0 and below 1, not {self.risk}")
        levels = nominal.find_levels(X)
        x, y = validate_data(
            self, nominal.to_numbers(X, levels), y, dtype=float, ensure_all_finite=False
        )
        check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, truth = np.unique(y, return_inverse=True)
        classes = [str(label) for label in self.classes_]
        channels = getattr(self, "feature_names_in_", _default_names(x.shape[1]))
        _check_names("channels", channels, model_file.MAX_CHANNELS)
        _check_names("classes", classes, model_file.MAX_CLASSES)
        for names in levels.values():
            _check_names("levels", names, nominal.MAX_LEVELS)

        data = fitting.Labelled(x, truth, list(channels), classes, levels)
        rng = np.random.default_rng(self.random_state)
        return self._load(fitting.fit(data, self.risk, groups, rng))

    def to_bytes(self) -> bytes:
        """The model file."""
        check_is_fitted(self)
        return self.file_

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """An estimator that predicts as the one that wrote `data` did, with classes as text."""
        self = cls()._load(bytes(data))
        self.classes_ = np.array(self.model_.classes, object)
        self.n_features_in_ = len(self.model_.channels)
        self.feature_names_in_ = np.array(self.model_.channels, object)
        return self

    def _load(self, data: bytes) -> Self:
        self.file_, self.model_ = data, Model(data)
        return self

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if type(X) is np.ndarray and X.dtype == float and X.shape[1:] == (self.n_features_in_,):
            return X  # validating would take longer than classifying a few hundred rows
        table = nominal.to_numbers(X, self.model_.levels)
        return validate_data(self, table, reset=False, dtype=float, ensure_all_finite=False)

    def predict_mass(self, X: Any) -> np.ndarray:
        """The mass on each class, then on ignorance."""
        rows = self._rows(X)
        return self.model_.masses(rows)

    def predict_proba(self, X: Any) -> np.ndarray:
        return sets.pignistic(self.predict_mass(X))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def predict_set(self, X: Any) -> np.ndarray:
        """Booleans, rows by `classes_`."""
        rows = self._rows(X)
        present = (abs(rows) <= MAX_READING).sum(1)
        thresholds = np.array(self.model_.thresholds)[present]
        return sets.smallest_sets(self.predict_proba(rows), thresholds)

    def impute(self, X: Any, return_spread: bool = False) -> Any:
        """`X` with its gaps estimated, as a DataFrame if it was one; a reading's spread is 0."""
        rows = self._rows(X)
        values, spreads = self.model_.estimates(rows)
        known = abs(rows) <= MAX_READING
        filled = np.where(known, rows, values)
        for channel in self.model_.levels:
            filled[:, channel] = filled[:, channel].round()
        if isinstance(X, pd.DataFrame):
            filled = nominal.to_frame(filled, X, self.model_.levels)
        return (filled, np.where(known, 0, spreads)) if return_spread else filled


def _default_names(count: int) -> list[str]:
    return [f"x{i}" for i in range(count)]


def _check_names(kind: str, names: Sequence[str], limit: int) -> None:
    if len(names) > limit:
        raise InputError(f"a model holds at most {limit} {kind}, and the table has {len(names)}")
    for name in names:
        if len(name.encode()) > model_file.MAX_NAME_BYTES:
            raise InputError(
                f"names of {kind} may have {model_file.MAX_NAME_BYTES} bytes; shorten {name[:40]!r}"
            )
