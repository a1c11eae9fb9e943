"""The model of the whole zone: a forest, a few small networks and the nearest labelled rows."""

from typing import NamedTuple

import numpy as np

from motewise.stream.compiled import lean_kernel

LEAF = -1
VOTE_STEPS = 255
NEIGHBOURS = 10
_BATCH_ROWS = 128


class Forest(NamedTuple):
    """The nodes of all trees in a row. A child is given by its distance from its parent."""

    roots: np.ndarray
    feature: np.ndarray  # LEAF for a leaf
    threshold: np.ndarray
    children: np.ndarray
    votes: np.ndarray  # by class, out of VOTE_STEPS

    def proba(self, features: np.ndarray) -> np.ndarray:
        out = np.zeros((len(features), self.votes.shape[1]))
        _walk(*self, features, out)
        return out


class Networks(NamedTuple):
    """Two-layer networks side by side, whose class scores are averaged."""

    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def proba(self, features: np.ndarray) -> np.ndarray:
        units = np.maximum(features @ self.hidden + self.hidden_bias, 0)
        return softmax((units @ self.output + self.output_bias).astype(float))


class Neighbours(NamedTuple):
    """Labelled rows. A gap just drops out of the distance, so every outage is served exactly."""

    points: np.ndarray  # channels by rows
    norms: np.ndarray
    truth: np.ndarray  # one-hot

    def proba(self, features: np.ndarray) -> np.ndarray:
        if len(features) > _BATCH_ROWS:
            cuts = range(_BATCH_ROWS, len(features), _BATCH_ROWS)
            return np.concatenate([self.proba(part) for part in np.split(features, cuts)])
        channels, count = self.points.shape
        z, gaps = features[:, :channels], features[:, channels : 2 * channels] > 0
        distances = (-2 * z) @ self.points
        distances += self.norms
        if (lost := gaps.any(axis=0)).any():
            distances -= gaps[:, lost].astype(np.float32) @ self.points[lost] ** 2
        nearest = distances.argpartition(min(NEIGHBOURS, count - 1), axis=1)[:, :NEIGHBOURS]
        squares = distances[np.arange(len(z))[:, None], nearest] + (z * z).sum(axis=1)[:, None]
        votes = ((1 / (abs(squares) + 0.05))[:, None] @ self.truth[nearest])[:, 0].astype(float)
        return votes / votes.sum(axis=1, keepdims=True)


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@lean_kernel
def _walk(
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    votes: np.ndarray,
    features: np.ndarray,
    out: np.ndarray,
) -> None:
    share = 1 / (VOTE_STEPS * len(roots))
    for tree in range(len(roots)):
        for i in range(len(features)):
            node = roots[tree]
            while feature[node] != LEAF:
                node += children[node, 1 if features[i, feature[node]] > threshold[node] else 0]
            for c in range(out.shape[1]):
                out[i, c] += votes[node, c] * share
