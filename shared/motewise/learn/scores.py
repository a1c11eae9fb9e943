"""Scores of answers. `truth` holds class indices; `sets` and `proba` have a column a class."""

import numpy as np

CONFIDENCE_BINS = 10


def error_rate(sets: np.ndarray, truth: np.ndarray) -> float:
    """The share of sets that miss the truth."""
    return float(1 - sets[np.arange(len(truth)), truth].mean())


def imprecision_rate(sets: np.ndarray) -> float:
    """The share of sets with more than one class."""
    return float((sets.sum(1) > 1).mean())


def calibration_error(proba: np.ndarray, truth: np.ndarray) -> float:
    """The mean gap between confidence in the best class and how often it is right, in ten bins."""
    confidence = proba.max(1)
    bins = np.clip(confidence * CONFIDENCE_BINS, 0, CONFIDENCE_BINS - 1).astype(int)
    claimed = np.bincount(bins, confidence)
    earned = np.bincount(bins, proba.argmax(1) == truth)
    return float(abs(claimed - earned).sum() / len(truth))


def margins(proba: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each row's probability of the truth, less that of the likeliest other class."""
    is_true = np.arange(proba.shape[1]) == np.asarray(truth)[:, None]
    return proba[is_true] - np.where(is_true, 0, proba).max(1)
