"""What simulated nodes look at."""

from collections.abc import Iterator
from typing import NamedTuple


class Moment(NamedTuple):
    readings: dict[str, list[float | None]]  # by node; one that is left out is silent
    truth: str | None
    periods: int = 1  # until the next moment


class Scene(NamedTuple):
    zone: str
    classes: list[str]
    channels: dict[str, list[str]]  # by node
    moments: Iterator[Moment]  # one for each sampling period
