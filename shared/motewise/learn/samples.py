"""Training examples: rows redrawn with noise shaped like their class, and with extra gaps.

Arrays are channels by rows, as the network takes them.
"""

from typing import NamedTuple

import numpy as np

BANDWIDTHS = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95])
BANDWIDTH_ROWS = 150
SHRINK = 0.5
POOL = 2.0


class Rows(NamedTuple):
    z: np.ndarray  # 0 in each gap
    known: np.ndarray
    y: np.ndarray

    def take(self, index: np.ndarray | slice) -> "Rows":
        return Rows(self.z[:, index], self.known[:, index], self.y[index])


def lose_readings(known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask with more gaps: each row loses from none to all but one of its channels."""
    channels, rows = known.shape
    draws = rng.random((channels, rows), np.float32)
    lost = rng.integers(channels, size=rows)
    return known * (draws >= np.sort(draws, 0)[lost, np.arange(rows)])


def draw(y: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Indices of about `count` rows, as evenly spread as can be, with every class among them."""
    order = rng.permutation(len(y))
    firsts = order[np.unique(y[order], return_index=True)[1]]
    return rng.permutation(np.r_[firsts, np.resize(order, count)])


def redraw(rows: Rows, count: int, rng: np.random.Generator) -> Rows:
    """A smoothed bootstrap that keeps each class's mean and covariance, and each row's gaps.

    A small, bell-shaped class comes out close to a Gaussian; a large or lumpy one stays as it is.
    """
    channels, total = rows.z.shape
    classes = np.unique(rows.y)
    means, deviations = {}, np.empty_like(rows.z)
    for label in classes:
        z, known, _ = rows.take(rows.y == label)
        means[label] = z.sum(1, keepdims=True) / known.sum(1, keepdims=True).clip(1)
        deviations[:, rows.y == label] = (z - means[label]) * known
    pooled = deviations @ deviations.T / total
    index = draw(rows.y, count, rng)
    out = rows.take(index)
    for label in classes:
        own, drawn = deviations[:, rows.y == label], out.y == label
        root = _covariance_root(own, pooled)
        width = _bandwidth(
            np.linalg.solve(root, own[:, rng.permutation(own.shape[1])[:BANDWIDTH_ROWS]]),
            own.shape[1],
        )
        noise = root @ rng.standard_normal((channels, drawn.sum()), np.float32)
        kept = (1 - width**2) ** 0.5 * deviations[:, index[drawn]]
        out.z[:, drawn] = (means[label] + kept + width * noise) * out.known[:, drawn]
    return out


def _covariance_root(deviations: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    channels, count = deviations.shape
    borrowed = POOL * channels
    covariance = (deviations @ deviations.T + borrowed * pooled) / (count + borrowed)
    shrinkage = SHRINK * channels / (count + SHRINK * channels)
    diagonal = np.diag(shrinkage * covariance.diagonal() + 1e-3)
    return np.linalg.cholesky((1 - shrinkage) * covariance.astype(float) + diagonal).astype("f4")


def _bandwidth(white: np.ndarray, class_size: int) -> float:
    """The noise level under which each whitened row is likeliest, given the others."""
    channels, count = white.shape
    if count < 3:
        return float(BANDWIDTHS[-1])
    products = white.T @ white
    squares = products.diagonal()
    fits = []
    for width in BANDWIDTHS.tolist():
        keep = (1 - width**2) ** 0.5
        distances = squares[:, None] - 2 * keep * products + keep**2 * squares
        distances[abs(squares[:, None] - 2 * products + squares) < 1e-4] = 1e9  # itself, or a twin
        nearest = distances.min(1)
        scale = -0.5 / width**2
        sums = np.exp(((distances - nearest[:, None]) * scale).clip(-30)).sum(1)
        fits.append((np.log(sums) + nearest * scale).mean() - channels * np.log(width))
    return float(BANDWIDTHS[np.argmax(fits)]) * (count / class_size) ** DECAY


DECAY = 0.4
