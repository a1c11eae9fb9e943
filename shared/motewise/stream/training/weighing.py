"""Learns discounts from the record of each source on stretches that it had not seen."""

from collections.abc import Callable

import numpy as np

from motewise.learn import calibration
from motewise.stream.fusion.discounts import Discounts, withhold
from motewise.stream.fusion.panel import FOREST, NEIGHBOURS, NETWORKS, NODES, PRIOR, Evidence
from motewise.stream.fusion.zone_model import softmax

CAUTION = 2.0  # pulls the weights towards the usual ones, as strongly as this many stretches would
LEAST_LIMIT = 0.65
LIMIT_MARGIN = 0.1
MAX_ROWS = 12_000
MAX_STEPS, LEAST_SLOPE = 200, 1e-4


def fit_discounts(
    record: Evidence, truth: np.ndarray, channels: int, stretches: int, risk: float
) -> Discounts:
    thinned = slice(None, None, -(-len(truth) // MAX_ROWS))
    share = np.arange(channels + 1) / channels
    blend = np.c_[share, 1 - share]
    ends = _fit_weights(
        record.terms[thinned], blend[record.present[thinned]], truth[thinned], stretches
    )
    limits = np.maximum(record.contradiction.max(axis=0) + LIMIT_MARGIN, LEAST_LIMIT)
    discounts = Discounts(blend @ ends, np.empty(0), limits, np.array(0.5 / (stretches + 2)))
    proba = withhold(*discounts.combine(record))
    thresholds = calibration.thresholds(proba, truth, record.present, channels, risk)
    return discounts._replace(thresholds=thresholds)


def _fit_weights(
    terms: np.ndarray, blend: np.ndarray, truth: np.ndarray, stretches: int
) -> np.ndarray:
    """The weights with all readings and with none that give the least log loss."""
    count, width, classes = terms.shape
    usual = np.zeros((2, width))
    usual[:, [FOREST, NETWORKS, NEIGHBOURS, PRIOR]] = 0.7, 0.15, 0.1, 1.0
    usual[:, NODES:] = 0.1 / (width - NODES)
    hit = np.eye(classes)[truth]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        proba = softmax(((blend @ weights)[:, None] @ terms)[:, 0])
        slope = blend.T @ (terms @ (proba - hit)[:, :, None])[:, :, 0] / count
        pull = CAUTION / stretches * (weights - usual)
        value = -np.log(proba[np.arange(count), truth] + 1e-300).mean()
        return value + (pull * (weights - usual)).sum() / 2, slope + pull

    return minimise(loss, usual)


def minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], point: np.ndarray
) -> np.ndarray:
    """The lowest point with no negative part of a convex `loss`, which also gives its slope.

    Spectral projected gradient; importing SciPy's optimisers would add a fifth to the trainer.
    """
    (value, slope), rate = loss(point), 1.0
    recent = [value]
    for _ in range(MAX_STEPS):
        if abs(np.minimum(point, slope)).max() < LEAST_SLOPE:
            break
        step = np.maximum(point - rate * slope, 0) - point
        while (found := loss(point + step))[0] > max(recent[-10:]) and abs(step).max() > 1e-9:
            step /= 2
        curvature = (step * (found[1] - slope)).sum()
        rate = (step * step).sum() / curvature if curvature > 0 else 1.0
        point, slope = point + step, found[1]
        recent.append(found[0])
    return point
