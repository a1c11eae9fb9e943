"""Brings inputs to one scale, by the zone's whole history and not its labelled part alone."""

import warnings
from typing import NamedTuple

import numpy as np

from motewise.stream.inputs import kinds

LIMIT = 5.0
LEAST_DEVIATION = 0.5  # or an input that seldom moves would drown the others when it does


class Scaling(NamedTuple):
    """An inverse hyperbolic sine, which tames long tails, and then standard scores."""

    centre: np.ndarray
    width: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        scaled = (values - self.centre) / self.width
        np.arcsinh(scaled, out=scaled)
        scaled -= self.mean
        scaled /= self.deviation
        return np.maximum(np.minimum(scaled, LIMIT, out=scaled), -LIMIT, out=scaled)

    def undo(self, column: int, scaled: float) -> float:
        centre, width, mean, deviation = (float(part[column]) for part in self)
        return centre + width * float(np.sinh(scaled * deviation + mean))


def fit_scaling(values: np.ndarray, inputs: np.ndarray, tick_s: float) -> Scaling:
    ordered, counts = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)  # NaN sorts last
    places = np.rint(np.outer([0.001, 0.1, 0.5, 0.9, 0.999], np.maximum(counts - 1, 0)))
    least, low, centre, high, most = np.nan_to_num(
        np.take_along_axis(ordered, places.astype(int), 0)
    )
    width = np.maximum((high - low) / 2.5, (most - least) / 30)
    width[width <= 0] = 1
    durations = np.isin(inputs[:, kinds.KIND], kinds.DURATIONS)  # these go by their logarithms
    centre[durations], width[durations] = 0, 2 * tick_s
    squashed = np.arcsinh((values - centre) / width)
    with warnings.catch_warnings(action="ignore"):  # of an input that is never known
        mean, deviation = np.nan_to_num([np.nanmean(squashed, 0), np.nanstd(squashed, 0)])
    return Scaling(centre, width, mean, np.maximum(deviation, LEAST_DEVIATION))
