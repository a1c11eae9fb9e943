"""Turns rows into the zone model's inputs: each reading, and moving averages of its past."""

import math
from typing import NamedTuple

import numpy as np

from motewise.stream.compiled import lean_kernel

HALF_LIVES = (2.0, 8.0, 32.0)  # in ticks
KEEP_TICKS = 256  # a channel silent for longer has no past
LIMIT = 3.0
GAP = -4.0  # below every scaled reading, so that one split of a tree sets gaps apart
# The last average is of the distance from the first: how restless the channel is.
_DECAYS = 0.5 ** (1 / np.array([*HALF_LIVES, HALF_LIVES[1]]))


class Scaling(NamedTuple):
    centre: np.ndarray
    spread: np.ndarray
    low: np.ndarray  # the range seen under labels, scaled
    high: np.ndarray
    remembered: np.ndarray  # the channels whose past says something about their present


class Memory:
    def __init__(self, scaling: Scaling) -> None:
        self._scaling = scaling
        self._means = np.zeros((len(scaling.remembered), len(_DECAYS)))
        self._weights = np.zeros_like(self._means)
        self._ages = np.zeros(len(scaling.remembered), np.int64)

    def features(self, rows: np.ndarray, forget: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features, and how far each row lies outside the labelled range, from 0 to 1.

        Where `forget` is set, the reading is left out and the channel's past is wiped.
        """
        features = np.empty((len(rows), rows.shape[1] + self._means.size), np.float32)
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
            features[i, j] = GAP
            if math.isfinite(rows[i, j]) and not forget[i, j]:
                z = math.asinh((rows[i, j] - centre[j]) / spread[j])
                features[i, j] = max(-LIMIT, min(z, LIMIT))
                present += 1
                outside += max(0.0, min(max(low[j] - z, z - high[j]) - 0.5, 1.0))
        novelty[i] = outside / max(present, 1)
        for m in range(len(remembered)):
            value = features[i, remembered[m]]
            ages[m] = ages[m] + 1 if value == GAP else 0
            for s in range(scales):
                weights[m, s] *= decays[s]
                if forget[i, remembered[m]] or ages[m] > KEEP_TICKS:
                    weights[m, s] = 0.0
                elif value != GAP:
                    sample = value if s < scales - 1 else 2 * abs(value - means[m, 0])
                    weights[m, s] += 1
                    means[m, s] += (sample - means[m, s]) / weights[m, s]
                features[i, channels + m * scales + s] = means[m, s] if weights[m, s] else GAP
