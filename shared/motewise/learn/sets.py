"""From probabilities to sets of classes that miss the truth no more often than a chosen risk.

A class is kept if its probability is at least `threshold` times the best one's. So a set is never
empty, and equal probabilities give all classes.
"""

import numpy as np

# A class half as likely as the best is kept however rarely the best has been wrong.
MAX_THRESHOLD = 0.5


def smallest_sets(proba: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    """Booleans shaped like `proba`, which is one row or many; `threshold` may be one a row."""
    return proba >= (proba.max(-1) * threshold)[..., None]


def threshold_for_risk(proba: np.ndarray, truth: np.ndarray, risk: float) -> float:
    """The largest threshold that keeps to `risk` on rows like these, which must be held out.

    It is the split-conformal quantile: with under 1 / risk rows it is 0, which keeps all classes.
    """
    misses = int(risk * (len(truth) + 1))
    if misses < 1:
        return 0.0
    ratios = proba[np.arange(len(truth)), truth] / proba.max(1)
    return min(float(np.sort(ratios)[misses - 1]) * (1 - 1e-9), MAX_THRESHOLD)


def pignistic(masses: np.ndarray) -> np.ndarray:
    """Probabilities from rows of masses (each class, then ignorance, which is shared equally)."""
    return masses[..., :-1] + masses[..., -1:] / (masses.shape[-1] - 1)
