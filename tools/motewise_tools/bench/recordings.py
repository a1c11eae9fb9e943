"""Labelled recordings of a zone, real or simulated, for the benchmarks to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from motewise.core.errors import InputError
from motewise.stream.settings import Channel, Sample, Source, ZoneSettings
from motewise_tools.simulation.building import building
from motewise_tools.tables import read_table
from motewise_tools.tables.options import TableOptions

SIMULATED_DAYS = 3
SETTINGS = ZoneSettings(timezone="UTC")


@dataclass
class Recording:
    channels: list[Channel]
    times: np.ndarray
    rows: np.ndarray
    truth: np.ndarray

    def __post_init__(self) -> None:
        self.period_s = float(np.median(np.diff(self.times)))
        self.span = float(self.times[0]), float(self.times[-1])
        nodes = dict.fromkeys(node for node, _ in self.channels)
        self.sources = [Source(node, self.period_s) for node in nodes]

    def samples(self, row: int) -> Iterator[Sample]:
        cells = zip(self.channels, self.rows[row].tolist(), strict=True)
        for node, own in groupby(cells, lambda cell: cell[0][0]):
            readings = {name: None if np.isnan(value) else value for (_, name), value in own}
            yield node, float(self.times[row]), readings

    def read(self, spans: list[tuple[float, float]]) -> Iterator[Sample]:
        rows = (row for span in spans for row in self.within(*span))
        return (sample for row in rows for sample in self.samples(row))

    def look(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """There are no stored answers on day 1, so there is no doubt to go by."""
        latest = np.maximum(np.searchsorted(self.times, times) - 1, 0)
        stands = abs(times - self.times[latest]) <= self.sources[0].stands_s(self.period_s)
        return np.where(stands[:, None], self.rows[latest], np.nan), np.zeros(len(times))

    def within(self, start: float, end: float) -> range:
        return range(*np.searchsorted(self.times, (start, end)))


def recorded(path: Path) -> Recording:
    """A column belongs to the node that its name starts with, as S1_Temp does to S1."""
    table = read_table(path, TableOptions(label="label"))
    if table.times is None or table.labels is None:
        raise InputError(f"{path} needs a column of times and one called label")
    names = sorted(table.readings)
    channels = [(name.partition("_")[0], name) for name in names]
    return Recording(
        channels, table.times, np.ascontiguousarray(table.readings[names], float), table.labels
    )


def simulated_room(seed: int = 0, days: float = SIMULATED_DAYS) -> Recording:
    scene = building(seed=seed, step_s=SETTINGS.tick_s)[0]
    moments = list(islice(scene.moments, round(days * 86400 / SETTINGS.tick_s)))
    return Recording(
        [(node, name) for node, names in scene.channels.items() for name in names],
        (np.arange(len(moments)) + 0.5) * SETTINGS.tick_s,
        np.array([sum(moment.readings.values(), []) for moment in moments], float),
        np.array([moment.truth for moment in moments], object),
    )
