"""The radial ELM: units placed as a few diagonal Gaussians a class, and ridge output weights."""

import numpy as np

from motewise.core.arrays_numpy import Layer
from motewise.learn.samples import Rows

EM_STEPS = 12
RIDGE = 1e-2


def place_units(
    rows: Rows, classes: int, units: int, floor: float, rng: np.random.Generator
) -> tuple[Layer, Layer]:
    """The layer of log densities over (z², z, known), and the one that sums shares by class.

    `floor` is the least variance of a unit.
    """
    counts = np.bincount(rows.y, minlength=classes)
    quotas = np.sqrt(counts) / np.sqrt(counts).sum() * max(0, units - np.count_nonzero(counts))
    sizes = np.minimum(1 + quotas.astype(int), counts)
    parts = [_mixture(rows.take(rows.y == c), sizes[c], floor, rng) for c in np.flatnonzero(counts)]
    weights = np.concatenate([part.weights for part in parts])
    bias = np.concatenate([part.bias for part in parts]) - np.float32(np.log(len(rows.y)))
    owners = np.repeat(np.eye(classes, dtype=np.float32), sizes, axis=1)
    return Layer(weights, bias), Layer(owners, np.zeros(classes, np.float32))


def _mixture(rows: Rows, units: int, floor: float, rng: np.random.Generator) -> Layer:
    """Expectation-maximisation, in which a gap drops out of both steps."""
    z, known, _ = rows
    features = np.concatenate((z * z, z, known))
    seen = known.sum(1)
    class_mean = z.sum(1) / seen.clip(1)
    class_variance = ((z * z).sum(1) + 1) / (seen + 1) - class_mean**2 * seen / (seen + 1)
    shares = _seed(z + (1 - known) * class_mean[:, None], units, rng)
    for _ in range(EM_STEPS):
        squares, sums, counts = np.split(shares @ features.T, 3, axis=1)
        # One made-up row of the whole class keeps a unit with few readings broad.
        means = (sums + class_mean) / (counts + 1)
        variances = (squares + class_variance + class_mean**2) / (counts + 1) - means**2
        precisions = 1 / (variances.clip(0) + floor)
        constants = (np.log(precisions) - precisions * means**2) / 2
        weights = np.hstack((-precisions / 2, precisions * means, constants))
        layer = Layer(weights, np.log(shares.sum(1) + 0.1))
        densities = layer(features)
        shares = np.exp((densities - densities.max(0)).clip(-30))
        shares /= shares.sum(0)
    return layer


def _seed(z: np.ndarray, units: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's nearest seed, one-hot, with seeds spread out as in k-means++."""
    distances = np.empty((units, z.shape[1]), np.float32)
    nearest = np.ones(z.shape[1])
    for unit in range(units):
        chances = np.cumsum(nearest + 1e-9)
        seed = z[:, [chances.searchsorted(rng.random() * chances[-1])]]
        distances[unit] = ((z - seed) ** 2).sum(0)
        nearest = np.minimum(nearest, distances[unit]) if unit else distances[0].astype(float)
    return (distances.argmin(0) == np.arange(units)[:, None]).astype(np.float32)


def ridge(shares: np.ndarray, targets: np.ndarray, known: np.ndarray) -> Layer:
    """Output weights for each target, from the rows that know it, shrunk towards local means."""
    prior = local_means(shares, targets, known)
    residuals = (targets - prior(shares)) * known
    penalty = np.eye(len(shares)) * (1 + RIDGE * shares.shape[1] / len(shares))
    gram = shares @ shares.T + penalty
    moments = shares @ residuals.T
    corrections = np.linalg.solve(gram, moments).T
    for channel in np.flatnonzero(known.mean(1) < 0.9):  # the shared matrix counts unknown rows
        own = shares[:, known[channel] > 0]
        corrections[channel] = np.linalg.solve(own @ own.T + penalty, moments[:, channel])
    return Layer((prior.weights + corrections).astype(np.float32), prior.bias)


def refinement(errors: np.ndarray, known: np.ndarray, left: np.ndarray) -> Layer:
    """Ridge weights from the units' errors on the readings `left` to their errors in the gaps."""
    channels = len(errors)
    seen = errors * left
    weights = np.empty((channels, channels), np.float32)
    for channel, hidden in enumerate(known > left):
        inputs = seen[:, hidden]
        gram = inputs @ inputs.T + np.eye(channels)
        weights[channel] = np.linalg.solve(gram, inputs @ errors[channel, hidden])
    return Layer(weights, np.zeros(channels, np.float32))


def local_means(shares: np.ndarray, targets: np.ndarray, known: np.ndarray) -> Layer:
    """Each target's mean under each unit, or its overall mean where a unit never saw it."""
    sums, counts = (targets * known) @ shares.T, known @ shares.T
    overall = sums.sum(1, keepdims=True) / counts.sum(1, keepdims=True).clip(1e-6)
    return Layer((sums + 0.1 * overall) / (counts + 0.1), np.zeros(len(targets), np.float32))
