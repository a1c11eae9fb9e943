"""Turns rows into the zone model's inputs: each reading, and moving averages of its past."""

import math
from typing import NamedTuple

import numpy as np

from motewise.stream.compiled import lean_kernel

HALF_LIVES = (2.0, 8.0, 32.0)  # in ticks
KEEP_TICKS = 1024  # a channel silent for longer has no past
LIMIT = 3.0
PAST_FEATURES = len(HALF_LIVES) + 2  # the averages, restlessness and trend
# The last average is of the distance from the first: how restless the channel is.
_DECAYS = 0.5 ** (1 / np.array([*HALF_LIVES, HALF_LIVES[1]]))


class Scaling(NamedTuple):
    centre: np.ndarray
    spread: np.ndarray
    low: np.ndarray  # the range seen under labels, scaled
    high: np.ndarray
    remembered: np.ndarray  # the channels whose past says something about their present

    @property
    def width(self) -> int:
        """Features: the readings, then how stale each is, then the remembered ones' past."""
        return 2 * len(self.centre) + PAST_FEATURES * len(self.remembered)


class Memory:
    def __init__(self, scaling: Scaling) -> None:
        self._scaling = scaling
        self._means = np.zeros((len(scaling.remembered), len(_DECAYS)))
        self._weights = np.zeros_like(self._means)
        self._ages = np.full(len(scaling.centre), KEEP_TICKS, np.int64)

    def features(self, rows: np.ndarray, forget: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features, and how far each row lies outside the labelled range, from 0 to 1.

        A gap reads as the channel's centre. Where `forget` is set, its past is wiped too.
        """
        features = np.empty((len(rows), self._scaling.width), np.float32)
        novelty = np.empty(len(rows))
        state = self._means, self._weights, self._ages
        _remember(rows, forget, *self._scaling, _DECAYS, *state, features, novelty)
        return features, novelty


@lean_kernel
def _remember(
    rows: np.ndarray,
    forget: np.ndarray,
    centre: np.ndarray,
    spread: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    remembered: np.ndarray,
    decays: np.ndarray,
    means: np.ndarray,
    weights: np.ndarray,
    ages: np.ndarray,
    features: np.ndarray,
    novelty: np.ndarray,
) -> None:
    channels, scales = rows.shape[1], len(decays)
    for i in range(len(rows)):
        present, outside = 0, 0.0
        for j in range(channels):
            features[i, j] = 0.0
            ages[j] = KEEP_TICKS if forget[i, j] else min(ages[j] + 1, KEEP_TICKS)
            if math.isfinite(rows[i, j]) and not forget[i, j]:
                z = math.asinh((rows[i, j] - centre[j]) / spread[j])
                features[i, j], ages[j] = max(-LIMIT, min(z, LIMIT)), 0
                present += 1
                outside += max(0.0, min(max(low[j] - z, z - high[j]) - 0.5, 1.0))
            features[i, channels + j] = 1.0 if ages[j] else 0.0
        novelty[i] = outside / max(present, 1)
        for m in range(len(remembered)):
            j, first = remembered[m], 2 * channels + m * PAST_FEATURES
            if ages[j]:
                features[i, channels + j] += math.log(ages[j]) / 4
            for s in range(scales):
                if ages[j] == KEEP_TICKS:
                    means[m, s] = weights[m, s] = 0.0
                elif not ages[j]:
                    value = features[i, j]
                    sample = value if s < scales - 1 else 2 * abs(value - means[m, 0])
                    weights[m, s] = weights[m, s] * decays[s] + 1
                    means[m, s] += (sample - means[m, s]) / weights[m, s]
                features[i, first + s] = means[m, s]
            features[i, first + scales] = means[m, 0] - means[m, scales - 2]
