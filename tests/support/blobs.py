"""Made-up rows for the classifier's tests."""

import numpy as np


def blobs(rows=400, channels=8, classes=4, seed=0, gap=2.0):
    """Unit Gaussians around centres that every seed shares, in very different units."""
    centres = np.random.default_rng(99).normal(0, gap, (classes, channels))
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    units = 10.0 ** (np.arange(channels) % 5 - 2)
    return (centres[y] + rng.normal(size=(rows, channels)) + 20) * units, y


def with_gaps(x, share, seed=0):
    return np.where(np.random.default_rng(seed).random(x.shape) < share, np.nan, x)
