"""The model of the whole zone: a forest and a few small networks over the same features."""

from typing import NamedTuple

import numpy as np

from motewise.stream.compiled import lean_kernel
from motewise.stream.fusion.memory import GAP

LEAF = -1
VOTE_STEPS = 255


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
        channels = len(self.hidden) - features.shape[1]
        units = np.maximum(network_inputs(features, channels) @ self.hidden + self.hidden_bias, 0)
        return softmax(units @ self.output + self.output_bias)


def network_inputs(features: np.ndarray, channels: int) -> np.ndarray:
    gaps = features == GAP
    return np.concatenate((features * ~gaps, gaps[:, :channels]), axis=1)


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
