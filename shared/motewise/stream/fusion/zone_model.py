"""The model of the whole zone: a forest, a few small networks and the nearest labelled rows."""

import math
from typing import NamedTuple

import numpy as np

from motewise.stream.compiled import lean_kernel
from motewise.stream.fusion.memory import LIMIT

LEAF = -1
VOTE_STEPS = 255
THRESHOLD_STEPS = 2048  # to one unit of a feature
POINT_STEPS = 127 / LIMIT
NEIGHBOURS = 20
FALL_OFF = 5  # the farthest neighbour counts e**-5 of the nearest
_BATCH_ROWS = 128


class Forest(NamedTuple):
    """All trees in a row, in small integers, since a sink holds a hundred forests."""

    roots: np.ndarray  # each tree's first node and first leaf
    # A feature, a threshold and the left child, which its sibling follows; or LEAF, 0 and a leaf.
    nodes: np.ndarray
    votes: np.ndarray  # leaves by classes, out of VOTE_STEPS

    def proba(self, features: np.ndarray) -> np.ndarray:
        out = np.zeros((len(features), self.votes.shape[1]))
        _walk(*self, features, out)
        return out


class Networks(NamedTuple):
    """Two-layer networks side by side, whose class scores are averaged."""

    hidden: np.ndarray  # one byte a weight; each unit's scale is folded into the other layers
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def proba(self, features: np.ndarray) -> np.ndarray:
        units = np.maximum(features @ self.hidden.astype(np.float32) + self.hidden_bias, 0)
        return softmax((units @ self.output + self.output_bias).astype(float))


class Neighbours(NamedTuple):
    """Labelled rows. A gap just drops out of the distance, so every outage is served exactly."""

    points: np.ndarray  # channels by rows, one byte each
    norms: np.ndarray
    truth: np.ndarray  # one-hot

    def proba(self, features: np.ndarray) -> np.ndarray:
        if len(features) > _BATCH_ROWS:
            cuts = range(_BATCH_ROWS, len(features), _BATCH_ROWS)
            return np.concatenate([self.proba(part) for part in np.split(features, cuts)])
        channels, count = self.points.shape
        points = self.points.astype(np.float32)
        # Whole numbers keep the sums exact, so that ties fall alike however rows are batched.
        z = np.rint(features[:, :channels] * POINT_STEPS)
        distances = (-2 * z) @ points
        distances += self.norms
        if (gaps := features[:, channels : 2 * channels] > 0).any():
            lost = gaps.any(axis=0)
            distances -= gaps[:, lost].astype(np.float32) @ points[lost] ** 2
        nearest = distances.argpartition(min(NEIGHBOURS, count - 1), axis=1)[:, :NEIGHBOURS]
        votes = np.zeros((len(z), self.truth.shape[1]))
        _poll(distances, np.ascontiguousarray(nearest), self.truth, votes)
        return votes


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@lean_kernel
def _walk(
    roots: np.ndarray, nodes: np.ndarray, votes: np.ndarray, features: np.ndarray, out: np.ndarray
) -> None:
    share = 1 / (VOTE_STEPS * len(roots))
    for tree in range(len(roots)):
        root, first_leaf = roots[tree, 0], roots[tree, 1]
        for i in range(len(features)):
            node = root
            while nodes[node, 0] != LEAF:
                right = features[i, nodes[node, 0]] * THRESHOLD_STEPS > nodes[node, 1]
                node = root + nodes[node, 2] + right
            for c in range(out.shape[1]):
                out[i, c] += votes[first_leaf + nodes[node, 2], c] * share


@lean_kernel
def _poll(distances: np.ndarray, nearest: np.ndarray, truth: np.ndarray, votes: np.ndarray) -> None:
    for i in range(len(nearest)):
        least, most, total = math.inf, -math.inf, 0.0
        for point in nearest[i]:
            least, most = min(least, distances[i, point]), max(most, distances[i, point])
        for point in nearest[i]:
            weight = math.exp(FALL_OFF * (least - distances[i, point]) / (most - least + 1))
            total += weight
            for c in range(votes.shape[1]):
                votes[i, c] += weight * truth[point, c]
        for c in range(votes.shape[1]):
            votes[i, c] /= total
