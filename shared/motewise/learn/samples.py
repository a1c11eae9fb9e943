"""Training examples: rows redrawn with noise shaped like their class, and with extra gaps.

Arrays are channels by rows, as the network takes them.
"""

from typing import NamedTuple

import numpy as np

BANDWIDTHS = (0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98)
BANDWIDTH_ROWS = 150
# Made-up rows for each channel: of the classes' pooled covariance, and of uncorrelated noise.
POOLED_ROWS = 0.5
UNCORRELATED_ROWS = 0.25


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
    lost = (rng.random(rows) ** 1.5 * channels).astype(int)  # few gaps are the commoner case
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
        some = own[:, rng.permutation(own.shape[1])[:BANDWIDTH_ROWS]]
        width = _bandwidth(np.linalg.solve(root, some)) * some.shape[1] / own.shape[1]
        noise = root @ rng.standard_normal((channels, drawn.sum()), np.float32)
        kept = (1 - width**2) ** 0.5 * deviations[:, index[drawn]]
        out.z[:, drawn] = (means[label] + kept + width * noise) * out.known[:, drawn]
    return out


def _covariance_root(deviations: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    channels, count = deviations.shape
    borrowed = POOLED_ROWS * channels
    covariance = (deviations @ deviations.T + borrowed * pooled) / (count + borrowed)
    shrinkage = UNCORRELATED_ROWS * channels / (count + UNCORRELATED_ROWS * channels)
    diagonal = np.diag(shrinkage * covariance.diagonal() + 1e-3)
    return np.linalg.cholesky((1 - shrinkage) * covariance.astype(float) + diagonal).astype("f4")


def _bandwidth(white: np.ndarray) -> float:
    """The noise level under which each whitened row is likeliest, given the others."""
    channels, count = white.shape
    if count < 3:
        return BANDWIDTHS[-1]
    products = white.T @ white
    squares = products.diagonal()
    twins = np.float32(1e9) * (squares[:, None] - 2 * products + squares < 1e-3)  # and itself
    fits = []
    for width in BANDWIDTHS:
        keep = (1 - width**2) ** 0.5
        distances = squares[:, None] - 2 * keep * products + keep**2 * squares + twins
        logs = distances * (-0.5 / width**2)
        best = logs.max(1)
        sums = np.exp((logs - best[:, None]).clip(-30)).sum(1)
        fits.append((np.log(sums) + best).mean() - channels * np.log(width))
    return BANDWIDTHS[np.argmax(fits)]
