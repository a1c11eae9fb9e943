"""Aligns sources of different rates by event time, into one row a tick.

Readings within a tick are averaged. A reading then stands for its source's hold, so that a slow
source is not a dead one. Every sample is counted once: as placed, late, duplicate or waiting.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from motewise.core.protocol import MAX_CHANNELS
from motewise.stream.settings import Channel, Claim, Readings, Source


class Tick(NamedTuple):
    number: int
    row: list[float]  # by `Bucket.channels`; NaN is a gap
    claims: dict[str, Claim]


@dataclass(slots=True, eq=False)
class Feed:
    """What the bucket knows of one source."""

    source: Source
    period_s: float
    columns: dict[str, int] = field(default_factory=dict)
    intervals: deque[float] = field(default_factory=lambda: deque(maxlen=5))
    last_at: float = -math.inf
    silent_since: float = -math.inf
    claim: Claim | None = None
    claim_expires: float = -math.inf
    placed: int = 0
    late: int = 0
    duplicates: int = 0

    def note(self, at: float) -> float:
        """Record a sample's time, and return when the sample stops standing."""
        if self.source.period_s is None and -math.inf < self.last_at < at:
            self.intervals.append(at - self.last_at)
            if len(self.intervals) >= 3:  # so that one outage is not taken for the rhythm
                self.period_s = median(self.intervals)
        self.last_at = max(at, self.last_at)
        return at + self.source.stands_s(self.period_s)


Samples = dict[float, tuple[Readings, Claim | None]]  # of one source in one tick, by time


class Bucket:
    def __init__(self, tick_s: float, sources: Iterable[Source] = ()) -> None:
        self.tick_s = tick_s
        self.feeds: dict[str, Feed] = {}
        self.channels: list[Channel] = []  # only ever grows
        self.next_tick: int | None = None
        self._open: defaultdict[int, defaultdict[Feed, Samples]] = defaultdict(
            lambda: defaultdict(dict)
        )
        self._values: list[float] = []
        self._taken: list[float] = []
        self._expires: list[float] = []
        for source in sources:
            self.describe(source)

    @property
    def waiting(self) -> int:
        return sum(len(samples) for tick in self._open.values() for samples in tick.values())

    def first_open(self) -> int | None:
        """The earliest tick in which samples wait."""
        return min(self._open, default=None)

    def describe(self, source: Source) -> Feed:
        feed = self.feeds.setdefault(source.name, Feed(source, self.tick_s))
        feed.source, feed.period_s = source, source.period_s or feed.period_s
        return feed

    def feed(self, name: str) -> Feed:
        return self.feeds.get(name) or self.describe(Source(name))

    def add(self, feed: Feed, at: float, readings: Readings, claim: Claim | None = None) -> None:
        number = math.floor(at / self.tick_s)
        if self.next_tick is not None and number < self.next_tick:
            feed.late += 1
            self._hold(feed, at, readings, claim, -math.inf)
            return
        samples = self._open[number][feed]
        if at in samples:
            feed.duplicates += 1
            readings = {**samples[at][0], **readings}
        samples[at] = readings, claim

    def silence(self, name: str) -> None:
        """Nothing that the source has sent so far stands beyond its own tick."""
        feed = self.feed(name)
        waiting = (at for tick in self._open.values() for at in tick.get(feed, ()))
        feed.silent_since = max(waiting, default=feed.last_at)
        feed.claim = None
        for column in feed.columns.values():
            self._expires[column] = -math.inf

    def seek(self, number: int) -> None:
        """Go on from tick `number`. Samples before it are late; after a step back, none stand."""
        stepped_back = self.next_tick is not None and number < self.next_tick
        for passed in sorted(n for n in self._open if stepped_back or n < number):
            for feed, samples in self._open.pop(passed).items():
                feed.late += len(samples)
                for at in sorted(samples):
                    self._hold(feed, at, *samples[at], -math.inf)
        if stepped_back:
            self._taken = [-math.inf] * len(self.channels)
            self._expires = [e if e == math.inf else -math.inf for e in self._expires]
            for feed in self.feeds.values():
                feed.last_at = feed.silent_since = feed.claim_expires = -math.inf
        self.next_tick = number

    def close(self) -> Tick:
        """End the next tick; `seek` says which is the first."""
        number = self.next_tick
        assert number is not None
        self.next_tick = number + 1
        end = self.next_tick * self.tick_s
        means: dict[int, float] = {}
        for feed, samples in self._open.pop(number, {}).items():
            feed.placed += len(samples)
            if len(samples) > 1:
                means |= self._hold_several(feed, samples, end)
            else:
                at, (readings, claim) = samples.popitem()
                self._hold(feed, at, readings, claim, end)
        standing = zip(self._values, self._expires, strict=True)
        row = [value if expires >= end else math.nan for value, expires in standing]
        for column, mean in means.items():
            row[column] = mean
        feeds = self.feeds.items()
        claims = {name: f.claim for name, f in feeds if f.claim and f.claim_expires >= end}
        return Tick(number, row, claims)

    def _hold_several(self, feed: Feed, samples: Samples, end: float) -> dict[int, float]:
        """Hold each channel's newest reading, and return the channels' means."""
        times = sorted(samples)
        ordered = [samples[at][0] for at in times]
        newest: dict[str, tuple[float, float | None]] = {}
        for at, readings in zip(reversed(times), reversed(ordered), strict=True):
            if not readings.keys() <= newest.keys():
                newest = {name: (at, value) for name, value in readings.items()} | newest
        for at in sorted({at for at, _ in newest.values()} | {*times[-2:]}):
            last = {name: value for name, (taken, value) in newest.items() if taken == at}
            self._hold(feed, at, last, samples[at][1], end)
        means = {}
        for name in newest.keys() & feed.columns.keys():
            if values := [value for r in ordered if (value := r.get(name)) is not None]:
                means[feed.columns[name]] = sum(values) / len(values)
        return means

    def _hold(
        self, feed: Feed, at: float, readings: Readings, claim: Claim | None, at_least: float
    ) -> None:
        expires = feed.note(at)
        if expires < at_least or at <= feed.silent_since:
            expires = at_least
        if at == feed.last_at:
            feed.claim, feed.claim_expires = claim, expires
        for name, value in readings.items():
            column = feed.columns.get(name)
            if column is None:
                if len(feed.columns) == MAX_CHANNELS:
                    continue
                column = self._add_channel(feed, name)
            if at >= self._taken[column]:
                self._values[column] = math.nan if value is None else value
                self._taken[column], self._expires[column] = at, expires

    def _add_channel(self, feed: Feed, name: str) -> int:
        feed.columns[name] = len(self.channels)
        self.channels.append((feed.source.name, name))
        self._values.append(math.nan)
        self._taken.append(-math.inf)
        self._expires.append(-math.inf)
        return feed.columns[name]
