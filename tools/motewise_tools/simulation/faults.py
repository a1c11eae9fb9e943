"""Seeded faults of one node: of its sensors, its power and its link."""

import math
from dataclasses import dataclass
from random import Random

from motewise.core.errors import InputError

SPIKE_RANGES = (2, 4)  # how far a spike jumps, in ranges of the channel so far


@dataclass(frozen=True)
class Faults:
    loss: float = 0  # of messages, in each direction
    duplicates: float = 0
    spikes: float = 0  # of readings
    bursts: float = 0  # of the time, a link holds its messages, and then delivers them at once
    stuck: float = 0  # of the time, a channel repeats itself
    dead: float = 0  # of the time, a node is off
    delay_s: float = 0  # the longest
    spell: float = 20  # the mean length of a burst, a stuck value or a death, in samples

    def __post_init__(self) -> None:
        for name in ("loss", "duplicates", "spikes", "bursts", "stuck", "dead"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"--{name} takes a share from 0 to 1, such as 0.1")
        if not 0 <= self.delay_s <= 3600:
            raise InputError("--delay takes 0 to 3600 seconds")
        if not 1 <= self.spell < math.inf:
            raise InputError("--spell takes a number of samples, from 1 up")


NO_FAULTS = Faults()


class Spells:
    """On for `share` of the steps, in spells of about `length`."""

    def __init__(self, share: float, length: float, rng: Random) -> None:
        self._rng = rng
        # Past a certain share, spells must be longer: the pauses cannot be under one step.
        self._end = min(1 / length, (1 - share) / share) if share else 1.0
        self._begin = self._end * share / (1 - share) if share < 1 else 1.0
        self.on = rng.random() < share

    def step(self) -> bool:
        if self._rng.random() < (self._end if self.on else self._begin):
            self.on = not self.on
        return self.on


class SensorFaults:
    """Of one channel."""

    def __init__(self, faults: Faults, rng: Random) -> None:
        self._spikes, self._rng = faults.spikes, rng
        self._stuck = Spells(faults.stuck, faults.spell, rng)
        self._last: float | None = None
        self._low, self._high = math.inf, -math.inf

    def spoil(self, reading: float | None) -> float | None:
        if reading is not None and math.isnan(reading):
            reading = None
        if self._stuck.step() and self._last is not None:
            return self._last
        self._last = reading
        if reading is None:
            return None
        self._low, self._high = min(self._low, reading), max(self._high, reading)
        if self._rng.random() < self._spikes:
            size = (self._high - self._low or max(abs(reading), 1)) * self._rng.choice((-1, 1))
            return reading + size * self._rng.uniform(*SPIKE_RANGES)
        return reading


def delays(faults: Faults, rng: Random) -> list[float]:
    """The delay of each copy of a message that gets through."""
    copies = 0 if rng.random() < faults.loss else 1 + (rng.random() < faults.duplicates)
    return [rng.uniform(0, faults.delay_s) for _ in range(copies)]
