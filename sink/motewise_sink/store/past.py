"""What stood in a zone at chosen moments. The work depends on the moments, not on the history.

Each query returns one text. Fetching rows would take Python's lock back for each of them,
and so wait on a busy gateway thousands of times.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from motewise.stream.results import Answer
from motewise.stream.settings import Channel, Reading, Source
from motewise.stream.states import MAX_STATES
from motewise_sink.config import ZoneConfig
from motewise_sink.config.devices import DeviceConfig
from motewise_sink.config.home_assistant import EntityConfig
from motewise_sink.messages import encode
from motewise_sink.store import StoreReader, imports
from motewise_sink.store.imported import ImportedChannel
from motewise_sink.store.rows import LAYOUTS, Body
from motewise_sink.store.unwritten import NOTHING, Timed, Unwritten

MAX_SOURCES = 32  # of a zone; the rest are not looked at
MAX_LABELS = 1000
MAX_LOOK_BACK = 10_000  # of a zone's frames, for one node's last; no index has them by node

_OF_NODE = "INDEXED BY frames_by_time WHERE zone = :zone AND source = :source"
_OF_DEVICE = "INDEXED BY device_frames WHERE source = :source AND boot IS NULL AND zone = :zone"


class Series(NamedTuple):
    channel: Channel
    values: np.ndarray  # NaN is a gap
    estimates: dict[int, float]  # the node's own, by moment
    states: dict[int, str]  # the text that stood, by moment; `values` is 0 there


class ZonePast:
    def __init__(
        self, history: StoreReader, zone: str, config: ZoneConfig, unwritten: Unwritten = NOTHING
    ) -> None:
        self.history = history
        self.zone = zone
        self.config = config
        self.unwritten = unwritten

    def answers(self, times: np.ndarray, within_s: float) -> list[Answer | None]:
        """For each time, the answer to the last tick that began at most `within_s` before it."""
        found = self._latest("answers", "WHERE zone = :zone", times, within_s)
        found |= _latest_of("answers", self.unwritten.answers_of(self.zone), times, within_s)
        return [found.get(i) for i in range(len(times))]

    def series(self, times: np.ndarray, only: str | None = None) -> list[Series]:
        """The readings that stood at each time, of every source or of one."""
        devices = {device.name: device for device in self.config.outside()}
        sources = [source for source in self.config.sources() if only in (None, source.name)]
        return [
            self._with_imported(series, times)
            for source in sources[:MAX_SOURCES]
            for series in (
                self._device_series(devices[source.name], times)
                if source.name in devices
                else self._node_series(source, times)
            )
        ]

    def labels_since(self, count: int = MAX_LABELS) -> float:
        """The time that the newest `count` labels go back to."""
        reach = self.history.time(
            "SELECT reach FROM labels WHERE zone = ? ORDER BY reach DESC LIMIT 1 OFFSET ?",
            *(self.zone, count),
        )
        return -math.inf if reach is None else reach

    @cached_property
    def _imported(self) -> list[Channel]:
        return imports.channels(self.history, self.zone)

    def _with_imported(self, series: Series, times: np.ndarray) -> Series:
        if series.channel in self._imported:
            own = ImportedChannel(self.history, self.zone, series.channel, self.config.tick_s)
            stood = own.standing_at(times)
            for moment in stood:
                series.states.pop(moment, None)
            _put(series, stood)
        return series

    def _node_series(self, source: Source, times: np.ndarray) -> Iterator[Series]:
        _, health = self.history.health(source.name) or (None, None)
        period_s = source.period_s or (health and health.period_ms or 0) / 1000
        hold_s = source.stands_s(max(period_s, self.config.tick_s))
        bodies = self._latest("frames", _OF_NODE, times, hold_s, source=source.name)
        waiting = self.unwritten.frames_of(self.zone, source.name)
        bodies |= _latest_of("frames", waiting, times, hold_s)
        names = dict.fromkeys(health and health.channels or ())
        if not names and not bodies:
            names = dict.fromkeys(self._last_channels(source, waiting))
        names |= dict.fromkeys(name for own, name in self._imported if own == source.name)
        for body in bodies.values():
            names.update(body.r)
        return (_series((source.name, name), bodies, len(times)) for name in names)

    def _last_channels(self, source: Source, waiting: Timed) -> list[str]:
        """Those of a node's last frame, which may lie between all the moments."""
        if waiting:
            return list(LAYOUTS["frames"].read_payload(waiting[-1][1], None).r)
        if (heard := self.history.last_heard(source.name, self.zone)) is None:
            return []
        end = heard + self.config.tick_s
        within_s = end - self.history.time_of_newest(self.zone, MAX_LOOK_BACK, end)
        found = self._latest("frames", _OF_NODE, np.array([end]), within_s, source=source.name)
        return list(found[0].r) if found else []

    def _device_series(
        self, device: DeviceConfig | EntityConfig, times: np.ndarray
    ) -> Iterator[Series]:
        # A frame holds only the channels that came together, unless it is of an on-change device.
        rows = _OF_DEVICE + ("" if device.on_change else " AND instr(substr(payload, 6), :key)")
        hold_s = device.source.stands_s(self.config.tick_s)
        waiting = self.unwritten.frames_of(self.zone, device.name)
        for channel in device.channels:
            key = encode(channel.name) + b":"
            found = self._latest("frames", rows, times, hold_s, source=device.name, key=key)
            own = [row for row in waiting if device.on_change or key in row[1][5:]]
            found |= _latest_of("frames", own, times, hold_s)
            yield _series((device.name, channel.name), found, len(times))

    def _latest(
        self, table: str, rows: str, times: np.ndarray, within_s: float, **more: Any
    ) -> dict[int, Any]:
        """By each time's index, the content of the last of `rows` before it, if that is sound."""
        query = f"""
            SELECT group_concat(moment.key || ' ' || (
                SELECT hex(payload) || ' ' || CAST(coalesce({self.history.checksum_column}, -1)
                    AS INTEGER)
                FROM {table} {rows} AND at < moment.value AND at >= moment.value - :within
                ORDER BY at DESC LIMIT 1))
            FROM json_each(:times) AS moment"""
        given = {"zone": self.zone, "within": within_s} | more

        def ask(first: int, stop: int) -> Iterator[tuple[int, bytes, int | None]]:
            with self.history.passing_over_damage():
                some = given | {"times": encode(times[first:stop].tolist()).decode()}
                text = self.history.db.execute(query, some).fetchone()[0]
                for row in text.split(",") if text else ():
                    i, payload, stored = row.split(" ")
                    checksum = None if stored == "-1" else int(stored)
                    yield first + int(i), bytes.fromhex(payload), checksum
                return
            if (middle := (first + stop) // 2) > first:  # close in on the damaged page
                yield from (*ask(first, middle), *ask(middle, stop))

        found = {}
        for i, payload, checksum in ask(0, len(times)):
            if (content := LAYOUTS[table].read_payload(payload, checksum)) is None:
                self.history.damage.add_row(table, payload)
            else:
                found[i] = content
        return found


def _latest_of(table: str, rows: Timed, times: np.ndarray, within_s: float) -> dict[int, Any]:
    """As `ZonePast._latest`, of rows in memory."""
    found = {}
    for i in np.flatnonzero(times > rows[0][0]).tolist() if rows else ():
        at, payload = rows[bisect_left(rows, (times[i],)) - 1]
        if at >= times[i] - within_s:
            found[i] = LAYOUTS[table].read_payload(payload, None)
    return found


def as_rows(series: Iterable[Series], count: int) -> np.ndarray:
    return np.array([column for one in series for column in _columns(one)]).reshape(-1, count).T


def _columns(series: Series) -> Iterator[np.ndarray]:
    """The numbers, and an indicator for each of the commonest states."""
    yield series.values
    for state, _ in Counter(series.states.values()).most_common(MAX_STATES):
        column = 0 * series.values
        column[[i for i, stood in series.states.items() if stood == state]] = 1
        yield column


def _series(channel: Channel, bodies: dict[int, Body], count: int) -> Series:
    name, series = channel[1], Series(channel, np.full(count, np.nan), {}, {})
    stood = {i: b.r.get(name, b.held.get(name) if b.held else None) for i, b in bodies.items()}
    _put(series, stood)
    for i, body in bodies.items():
        if body.est and name in body.est and (estimate := body.est[name][0]) is not None:
            series.estimates[i] = estimate
    return series


def _put(series: Series, stood: dict[int, Reading]) -> None:
    states = {i: value for i, value in stood.items() if isinstance(value, str)}
    series.states.update(states)
    series.values[list(stood)] = [0 if i in states else value for i, value in stood.items()]
