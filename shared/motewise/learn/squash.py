"""Knots that put any channel on a common scale: a blend of its rank and clipped z-score."""

import numpy as np

from motewise.core.model_file import MAX_KNOT

KNOTS, COARSE_KNOTS, FEWEST_KNOTS = 11, 7, 5  # two of them are the tails' ends
QUANTILES = {
    KNOTS: np.array([0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 1]),
    COARSE_KNOTS: np.array([0, 0.05, 0.5, 0.95, 1]),
    FEWEST_KNOTS: np.array([0, 0.5, 1]),
}
RANK_SHARE = 0.3
# Outside the range seen in training the line climbs on, so that wild readings look strange.
TAIL_RANGES = 4
TAIL_HEIGHT = 16


def fit_knots(x: np.ndarray, count: int = KNOTS) -> tuple[np.ndarray, np.ndarray]:
    """Positions and heights, knots by channels, for readings that are channels by rows."""
    positions, heights = zip(*(_knots(row[~np.isnan(row)], count) for row in x), strict=True)
    return np.array(positions).T, np.array(heights, np.float32).T


def _knots(readings: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    if not len(readings):
        return np.zeros(count), np.zeros(count)
    limit = MAX_KNOT / (2 * TAIL_RANGES + 2)
    values = np.sort(readings.clip(-limit, limit))
    knots = values[np.rint(QUANTILES[count] * (len(values) - 1)).astype(int)]
    ranks = (values.searchsorted(knots) + values.searchsorted(knots, "right")) / (2 * len(values))
    scores = ((knots - values.mean()) / (values.std() or 1)).clip(-3, 3)
    heights = RANK_SHARE * (ranks - 0.5) * 12**0.5 + (1 - RANK_SHARE) * scores
    reach = TAIL_RANGES * ((knots[-1] - knots[0]) or abs(knots[0]) or 1)
    return (
        np.r_[knots[0] - reach, knots, knots[-1] + reach],
        np.r_[heights[0] - TAIL_HEIGHT, heights, heights[-1] + TAIL_HEIGHT],
    )
