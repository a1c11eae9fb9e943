"""Fitting a network to rows with gaps. Arrays are channels by rows, and NaN is a gap."""

from array import array

import numpy as np

from motewise.core.arrays_numpy import Layer, Numpy
from motewise.core.model_file import set_squash
from motewise.core.network import Network
from motewise.learn import radial
from motewise.learn.head import BATCH, fit_head
from motewise.learn.samples import Rows, draw, lose_readings, redraw
from motewise.learn.squash import KNOTS, fit_knots

MIXTURE_ROWS = 3000
STRANGENESS_MARGIN = 2.0
RADIAL_SHARE = 0.6
STEPS = 1.0


class TrainedNetwork(Network):
    positions: np.ndarray
    heights: np.ndarray

    def squashed(self, x: np.ndarray, y: np.ndarray) -> Rows:
        known = ~np.isnan(x)
        parts = [
            self.squash(np.nan_to_num(x[:, i : i + 1024]), known[:, i : i + 1024])
            for i in range(0, len(y), 1024)
        ]
        return Rows(np.concatenate(parts, 1, dtype=np.float32), known.astype(np.float32), y)

    def shares(self, z: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares, nearest = self.respond(z * known, known)
        shares[shares < 1e-9] = 0  # subnormal numbers would slow every product
        return shares, nearest

    def scores(self, z: np.ndarray, known: np.ndarray) -> np.ndarray:
        return self.score(*self.describe(z * known, known, self.shares(z, known)[0]))


def unit_counts(channels: int, classes: int, rows: int) -> tuple[int, int]:
    """Radial and hidden units: as many as the rows can pay for and a node can hold."""
    file_bytes = 1500 * max(channels, 8) + 400 * max(classes - 4, 0)
    weights = (file_bytes - channels * (12 * KNOTS + 32) - 32 * classes - 200) / 2
    radial_units = min(RADIAL_SHARE * weights / (6 * channels + 2 * classes + 1), 96, rows / 6)
    hidden_units = min(
        (1 - RADIAL_SHARE) * weights / (2 * channels + classes + 1), 128, 8 * channels + 4 * classes
    )
    return max(int(radial_units), classes), max(int(hidden_units), 8)


def train(x: np.ndarray, y: np.ndarray, classes: int, rng: np.random.Generator) -> TrainedNetwork:
    """Everything that class scores need."""
    channels, count = x.shape
    network = TrainedNetwork(Numpy())
    network.class_count = classes
    network.positions, network.heights = fit_knots(x)
    knots = array("d", network.positions.tobytes()), array("f", network.heights.tobytes())
    set_squash(network, *knots, channels)
    radial_units, hidden_units = unit_counts(channels, classes, count)
    steps = int(STEPS * np.clip(count * channels / 40, 120, 3000))
    rows = redraw(network.squashed(x, y), min(steps * BATCH // 4, 80000), rng)

    some = rows.take(draw(rows.y, max(MIXTURE_ROWS, 150 * radial_units), rng))
    network.radial, network.vote = radial.place_units(some, classes, radial_units, rng)
    shares, _ = network.shares(some.z, lose_readings(some.known, rng))
    network.fill = radial.ridge(shares, some.z, some.known)

    known = lose_readings(rows.known, rng)
    row, direct = network.describe(rows.z * known, known, network.shares(rows.z, known)[0])
    truth = (rows.y == np.arange(classes)[:, None]).astype(np.float32)
    network.hidden, network.output = fit_head(row, direct, truth, hidden_units, steps, rng)
    return network


def finish(network: TrainedNetwork, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
    """Add the estimates in the channels' own units, and the sense of what is strange."""
    index = draw(y, int(np.clip(len(y), MIXTURE_ROWS, 20000)), rng)
    x = x[:, index]
    z, known, _ = network.squashed(x, y[index])
    left = lose_readings(known, rng)
    shares, nearest = network.shares(z, left)
    spans = np.where(network.spans > 0, network.spans, 1)
    targets = np.nan_to_num((x - network.minima[:, None]) / spans[:, None]).clip(0, 1).astype("f4")
    network.value = radial.ridge(shares, targets, known)
    errors = (network.value(shares) - targets) ** 2
    variance = radial.local_means(shares, errors, known * (1.001 - left))
    network.spread = Layer(np.sqrt(variance.weights), variance.bias)

    # Each reading's usual share of the log density is taken off all units alike.
    usual = np.linalg.solve(left @ left.T + np.eye(len(left)), left @ nearest)
    network.radial.weights[:, -len(left) :] -= usual.astype(np.float32)
    strangeness = [network.strangeness(network.shares(z, k)[1], k.sum(0)) for k in (known, left)]
    network.strangeness_limit = float(np.quantile(strangeness, 0.999)) + STRANGENESS_MARGIN
