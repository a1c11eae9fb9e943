"""The method of Zhang et al. (Sensors, 2018) as published. Equation numbers are the paper's."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from motewise.core import belief
from motewise.learn import calibration, elm, nominal
from motewise.learn.samples import lose_readings

THRESHOLDS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4)
TRIAL_PATTERNS = 3  # of gaps, in each fold of the search for a threshold
TRIAL_ROWS = 100


def interval_distances(x: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """The mean distance of each row from the intervals of one class (Eq. 13 and 16)."""
    return np.hypot(x - (lows + highs) / 2, (highs - lows) / 12**0.5).mean(1)


class IntervalClassifier(ClassifierMixin, BaseEstimator):
    """An ELM for each class fills the gaps, and nearness to the class's intervals is its evidence.

    `threshold` is epsilon of Eq. 19, chosen by cross-validation if None. `units` and `gamma` set
    the ELMs, and `decay` is lambda of Eq. 14. `scale` first maps each channel to 0-1, which the
    paper does not mention. ELMs depend on the pattern of gaps, so they are fitted on predicting.
    """

    def __init__(
        self,
        threshold: float | None = None,
        units: int = 1000,
        gamma: float = 100.0,
        decay: float = 0.7,
        scale: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.threshold = threshold
        self.units = units
        self.gamma = gamma
        self.decay = decay
        self.scale = scale
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.poor_score = True  # Eq. 13 favours the narrowest class
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        self.levels_ = nominal.find_levels(X)
        table = nominal.to_numbers(X, self.levels_)
        x, y = validate_data(self, table, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, truth = np.unique(y, return_inverse=True)
        whole = elm.complete_rows(x)
        spans = np.ptp(whole, axis=0)
        self.origin_ = whole.min(0) * self.scale
        self.unit_ = np.where(self.scale & (spans > 0), spans, 1)
        x = (x - self.origin_) / self.unit_
        self.rows_ = self._split(x, truth)
        self.threshold_ = self._search(x, truth) if self.threshold is None else self.threshold
        return self

    def _split(self, x: np.ndarray, y: np.ndarray) -> dict[int, np.ndarray]:
        return {int(c): elm.complete_rows(x[y == c]) for c in np.unique(y)}

    def _evidence(self, x: np.ndarray, rows: dict[int, np.ndarray]) -> list[list[dict]]:
        """For each row, a mass from each class (Eq. 14 and 15)."""
        count = len(self.classes_)
        machine = elm.regressor(self.units, self.gamma, self.random_state)
        by_class = []
        for label, own in rows.items():
            filled = elm.fill_gaps(x, own, machine)
            supports = np.exp(-self.decay * interval_distances(filled, own.min(0), own.max(0)))
            by_class.append([belief.discount({1 << label: 1}, s, count) for s in supports.tolist()])
        return [list(masses) for masses in zip(*by_class, strict=True)]

    def _fuse(self, evidence: list[list[dict]], threshold: float) -> list[dict]:
        return [belief.credal(masses, len(self.classes_), threshold) for masses in evidence]

    def _decide(self, masses: list[dict]) -> np.ndarray:
        """The single or compound class with the most mass. Ignorance wins only when alone."""
        count = len(self.classes_)
        whole = belief.everything(count)
        sets = np.zeros((len(masses), count), bool)
        for row, mass in zip(sets, masses, strict=True):
            best = max((focal != whole, value, focal) for focal, value in mass.items())[-1]
            row[belief.members(best, count)] = True
        return sets

    def _search(self, x: np.ndarray, y: np.ndarray) -> float:
        """The threshold with the best held-out utility, by Zaffalon's u65 for sets."""
        rng = np.random.default_rng(self.random_state)
        utilities = np.zeros(len(THRESHOLDS))
        for held in calibration.held_out(y, None, rng):
            index = rng.permutation(np.flatnonzero(held))[:TRIAL_ROWS]
            patterns = lose_readings(np.ones((x.shape[1], TRIAL_PATTERNS)), rng).T > 0
            trial = np.where(np.resize(patterns, x[index].shape), x[index], np.nan)
            evidence = self._evidence(trial, self._split(x[~held], y[~held]))
            for i, threshold in enumerate(THRESHOLDS):
                sets = self._decide(self._fuse(evidence, threshold))
                shares = sets[np.arange(len(index)), y[index]] / sets.sum(1)
                utilities[i] += np.sum(1.6 * shares - 0.6 * shares**2)
        return THRESHOLDS[utilities.argmax()]

    def predict_belief(self, X: Any) -> list[dict[int, float]]:
        """Each row's fused mass, as `motewise.core.belief` writes it."""
        check_is_fitted(self)
        table = nominal.to_numbers(X, self.levels_)
        x = validate_data(self, table, reset=False, dtype=float, ensure_all_finite="allow-nan")
        evidence = self._evidence((x - self.origin_) / self.unit_, self.rows_)
        return self._fuse(evidence, self.threshold_)

    def predict_proba(self, X: Any) -> np.ndarray:
        masses = self.predict_belief(X)
        return np.array([belief.pignistic(mass, len(self.classes_)) for mass in masses])

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def predict_set(self, X: Any) -> np.ndarray:
        """Booleans, rows by `classes_`."""
        return self._decide(self.predict_belief(X))
