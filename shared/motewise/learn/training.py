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
RADIAL_SHARE = 0.75  # of the weights
MAX_UNITS = 128


class TrainedNetwork(Network):
    """A network on numpy whose layers are still plain floats."""

    def __init__(self, x: np.ndarray, classes: int) -> None:
        super().__init__(Numpy())
        self.channel_count, self.class_count = len(x), classes
        self.positions, self.heights = fit_knots(x)
        knots = array("d", self.positions.tobytes()), array("f", self.heights.tobytes())
        set_squash(self, *knots, len(x))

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

    def features(self, z: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.describe(z * known, known, known.sum(0), self.shares(z, known)[0])


def unit_counts(channels: int, classes: int, rows: int) -> tuple[int, int]:
    """Radial and hidden units: as many as the rows can pay for and a node can hold."""
    file_bytes = 1500 * max(channels, 8) + 400 * max(classes - 4, 0)
    fixed_bytes = channels * (12 * KNOTS + 40) + 40 * classes + 100
    weights = (file_bytes - fixed_bytes) / 2 - min(channels, 64) * channels
    radial_units = RADIAL_SHARE * weights / (6 * channels + classes + 1)
    hidden_units = (1 - RADIAL_SHARE) * weights / (2 * channels + classes + 1)
    return (
        max(int(min(radial_units, MAX_UNITS, rows / 10, 16 * channels)), classes),
        max(int(min(hidden_units, MAX_UNITS, 8 * channels + 4 * classes)), 8),
    )


def train(x: np.ndarray, y: np.ndarray, classes: int, rng: np.random.Generator) -> TrainedNetwork:
    """Everything that class scores need. The fewer the rows, the more is smoothed."""
    channels, count = x.shape
    network = TrainedNetwork(x, classes)
    radial_units, hidden_units = unit_counts(channels, classes, count)
    steps = int(np.clip(count * channels * classes / 150, 200, 4000))
    rows = redraw(
        network.squashed(x, y), min(steps * BATCH // 4, 3_000_000 // max(channels, 32)), rng
    )

    some = rows.take(draw(rows.y, max(MIXTURE_ROWS, 120 * radial_units), rng))
    floor = 0.01 + min(0.03, 4 / count)
    network.radial, network.vote = radial.place_units(some, classes, radial_units, floor, rng)
    left = lose_readings(some.known, rng)
    shares, _ = network.shares(some.z, left)
    network.fill = radial.ridge(shares, some.z, some.known)
    network.refine = radial.refinement(some.z - network.fill(shares), some.known, left)

    row, votes = network.features(rows.z, lose_readings(rows.known, rng))
    decay = float(np.clip(200 / count, 0.05, 1))
    network.hidden, network.output = fit_head(
        row, votes, rows.y, units=hidden_units, steps=steps, decay=decay, rng=rng
    )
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
