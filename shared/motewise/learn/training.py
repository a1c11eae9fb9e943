"""Fitting a network to rows with gaps. Arrays are channels by rows, and NaN is a gap."""

from array import array

import numpy as np

from motewise.core.arrays_numpy import Layer, Numpy
from motewise.core.model_file import MAX_FACTOR, set_squash
from motewise.core.network import Network
from motewise.learn import radial, sizing
from motewise.learn.calibration import means_by_count
from motewise.learn.head import BATCH, fit_head
from motewise.learn.samples import Rows, draw, lose_readings, redraw
from motewise.learn.squash import fit_knots

MIXTURE_ROWS = 5000
STRANGENESS_MARGIN = 2.0


class TrainedNetwork(Network):
    """A network on numpy whose layers are still plain floats."""

    def __init__(self, x: np.ndarray, classes: int, knot_count: int) -> None:
        super().__init__(Numpy())
        self.channel_count, self.class_count = len(x), classes
        self.positions, self.heights = fit_knots(x, knot_count)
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

    def scores(self, z: np.ndarray, known: np.ndarray) -> np.ndarray:
        return self.score(z * known, known, known.sum(0), self.shares(z, known)[0])


def train(
    x: np.ndarray,
    y: np.ndarray,
    classes: int,
    rng: np.random.Generator,
    effort: float = 1.0,
    room: int | None = None,
) -> TrainedNetwork:
    """Everything that class scores need. The fewer the rows, the more is smoothed.

    `room` is the bytes that the network's file may take, names apart.
    """
    channels, count = x.shape
    shape = sizing.choose(channels, classes, count, room)
    network = TrainedNetwork(x, classes, shape.knots)
    effort *= min(1, 0.1 + count / 100)  # a handful of rows is soon learned
    steps = int(effort * np.clip(count * channels * classes / 100, 400, 4500))
    drawn = min(steps * BATCH // 3, 3_000_000 // max(channels, classes, 32))
    rows = redraw(network.squashed(x, y), drawn, rng)

    some = rows.take(draw(rows.y, int(effort * max(MIXTURE_ROWS, 150 * shape.radial)), rng))
    floor = 0.01 + min(0.03, 2 / count)
    network.radial, network.vote = radial.place_units(some, classes, shape.radial, floor, rng)
    left = lose_readings(some.known, rng)
    shares, _ = network.shares(some.z, left)
    network.fill = radial.ridge(shares, some.z, some.known)
    network.refine = radial.refinement(some.z - network.fill(shares), some.known, left)

    left = lose_readings(rows.known, rng)
    row = network.complete(rows.z * left, left, network.shares(rows.z, left)[0])
    truth = (rows.y == np.arange(classes)[:, None]).astype(np.float32)
    decay = float(np.clip(200 / count, 0.15, 1))
    hidden_units = shape.hidden
    if room is not None:  # classes get whole radial units, which often leaves some bytes over
        placed = shape._replace(radial=len(network.radial.bias))
        hidden_units = min(hidden_units, placed.most_hidden(room))
    network.hidden, network.output = fit_head(row, truth, hidden_units, steps, decay, rng)
    # A channel that was dead throughout still has its random starting weights.
    network.hidden.weights[:, np.tile(np.isnan(x).all(1), 2)] = 0
    return network


def finish(network: TrainedNetwork, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
    """Add the estimates in the channels' own units, and the sense of what is strange."""
    index = draw(y, int(np.clip(len(y), MIXTURE_ROWS, 20000)), rng)
    z, known, _ = network.squashed(x[:, index], y[index])
    left = lose_readings(known, rng)
    shares, nearest = network.shares(z, left)
    _fit_estimates(network, x[:, index], shares, known, left)

    # Each reading's usual share of the log density is taken off all units alike.
    usual = np.linalg.solve(left @ left.T + np.eye(len(left)), left @ nearest)
    network.radial.weights[:, -len(left) :] -= usual.astype(np.float32)
    strangeness = [network.strangeness(network.shares(z, k)[1], k.sum(0)) for k in (known, left)]
    network.strangeness_limit = float(np.quantile(strangeness, 0.999)) + STRANGENESS_MARGIN


def _fit_estimates(
    network: TrainedNetwork, x: np.ndarray, shares: np.ndarray, known: np.ndarray, left: np.ndarray
) -> None:
    spans = np.where(network.spans > 0, network.spans, 1)[:, None]
    targets = (np.nan_to_num(x) - network.minima[:, None]).clip(0, spans) / spans
    network.value = radial.ridge(shares, targets.astype(np.float32), known)
    errors, hidden = (network.value(shares) - targets) ** 2, known * (1.001 - left)
    variance = radial.local_means(shares, errors, hidden)
    network.spread = Layer(np.sqrt(variance.weights), variance.bias)
    ratios = hidden * errors / (network.spread(shares) ** 2 + 1e-12)
    sums = np.column_stack((ratios.sum(0), hidden.sum(0))) + 1e-9
    found, weights = means_by_count(sums, left.sum(0), len(x)).T
    network.spread_factors = np.sqrt(found / weights).clip(0.1, MAX_FACTOR)
