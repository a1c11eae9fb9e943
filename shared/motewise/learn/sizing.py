"""How large a network is made. `room` is the bytes that its file may take, names apart."""

import struct
from typing import NamedTuple

from motewise.core import model_file
from motewise.learn.squash import COARSE_KNOTS, FEWEST_KNOTS, KNOTS

RADIAL_SHARE = 0.75  # of the weights
MAX_UNITS = 160
FEW_HIDDEN, FEWEST_HIDDEN = 8, 4
MAX_KNOT_SHARE = 0.25  # of a tight room; beyond it the bytes do more good as units
KNOT_BYTES = 12


class Shape(NamedTuple):
    channels: int
    classes: int
    knots: int
    radial: int
    hidden: int

    @property
    def nbytes(self) -> int:
        """The size of its model file, names apart."""
        channels = self.channels
        layers = model_file.layer_shapes(channels, self.classes, self.radial, self.hidden)
        frame = len(model_file.MAGIC) + 1 + struct.calcsize(model_file.HEADER) + 4
        calibration = 4 * (3 * (channels + 1) + 1)
        weights = sum(4 + 2 * (inputs + 1) * outputs for _, inputs, outputs in layers)
        return frame + calibration + channels * (1 + KNOT_BYTES * self.knots) + weights

    def most_radial(self, room: float) -> int:
        without, one = (self._replace(radial=units).nbytes for units in (0, 1))
        return int((room - without) // (one - without))

    def most_hidden(self, room: float) -> int:
        without, one = (self._replace(hidden=units).nbytes for units in (0, 1))
        return int((room - without) // (one - without))


def smallest(channels: int, classes: int) -> Shape:
    return Shape(channels, classes, FEWEST_KNOTS, classes, FEWEST_HIDDEN)


def choose(channels: int, classes: int, rows: int, room: int | None) -> Shape:
    """`room` must hold the `smallest` shape.

    `hidden` is only a ceiling: `most_hidden` tells what is left once the radial units are placed.
    """
    shape = Shape(channels, classes, KNOTS, *_unit_counts(channels, classes, rows))
    if room is None or shape.nbytes <= room:
        return shape
    shape = shape._replace(knots=_knots_within(channels, classes, room))
    for_units = room - shape._replace(radial=0, hidden=0).nbytes
    by_share = shape._replace(hidden=0).most_radial(room - (1 - RADIAL_SHARE) * for_units)
    radial = min(
        max(by_share, shape.most_radial(room)),
        shape._replace(hidden=FEW_HIDDEN).most_radial(room),
        shape.radial,
    )
    return shape._replace(radial=max(radial, classes))


def _knots_within(channels: int, classes: int, room: int) -> int:
    """The fewest knots lose much on heavy-tailed channels, so they are the last resort."""

    def fits(knots: int) -> bool:
        return Shape(channels, classes, knots, classes, FEW_HIDDEN).nbytes <= room

    if fits(KNOTS) and KNOT_BYTES * KNOTS * channels <= MAX_KNOT_SHARE * room:
        return KNOTS
    return COARSE_KNOTS if fits(COARSE_KNOTS) else FEWEST_KNOTS


def _unit_counts(channels: int, classes: int, rows: int) -> tuple[int, int]:
    """Radial and hidden units: as many as the rows can pay for and are worth their bytes."""
    wanted = 1500 * max(channels, 8) + 1000 * max(classes - 4, 0)
    file_bytes = min(wanted, 32_000) if channels <= 20 else min(1750 * channels, 64_000)
    fixed_bytes = channels * (KNOT_BYTES * KNOTS + 2 * channels + 48) + 40 * classes + 100
    weights = max((file_bytes - fixed_bytes) / 2, 250 * channels)
    radial_units = RADIAL_SHARE * weights / (6 * channels + classes + 1)
    hidden_units = (1 - RADIAL_SHARE) * weights / (2 * channels + classes + 1)
    return (
        max(int(min(radial_units, MAX_UNITS, rows / 8, 4 * (channels + classes))), classes),
        max(int(min(hidden_units, MAX_UNITS, 8 * channels + 4 * classes)), FEW_HIDDEN),
    )
