"""One zone's training, from the store's contents; and the trainer that runs it on the spot."""

import math
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Protocol

from msgspec import Struct

from motewise.stream import history
from motewise.stream.history import Sample
from motewise.stream.settings import Source, ZoneSettings
from motewise_sink.store import History


class Job(Struct):
    zone: str
    settings: ZoneSettings
    sources: list[Source]
    now: float
    previous: int | None  # the version to beat


class Outcome(Struct):
    models: bytes | None  # None: the old ones stay; empty: they go
    note: str


class Trainer(Protocol):
    def submit(self, job: Job) -> Future[Outcome]: ...


class InlineTrainer:
    """Trains at once, on the caller's thread, so that a run in virtual time is repeatable."""

    def __init__(self, store: History) -> None:
        self._store = store

    def submit(self, job: Job) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(run(job, self._store))
        return future


def run(job: Job, store: History) -> Outcome:
    from motewise.stream.training import train  # only a trainer should pay for the import

    labels = store.labels(job.zone, end=job.now)
    if job.settings.classes:
        labels = [label for label in labels if label.name in job.settings.classes]
    spans = history.spans_to_load(labels, job.settings, job.now)
    samples = _samples(store, job, spans)
    previous = store.model_data(job.previous)
    training = train(job.settings, job.sources, samples, labels, job.now, previous)
    return Outcome(training.models, training.note)


def longest_hold_s(sources: list[Source]) -> float:
    """How far before a span a reading that still stands can lie, on-change devices aside."""
    holds = (source.hold_s or 1.5 * (source.period_s or 0) for source in sources)
    return max((hold for hold in holds if hold < math.inf), default=0.0)


def standing_readings(store: History, sources: list[Source], at: float) -> list[Sample]:
    """What the devices that report only on change had last said, oldest first."""
    standing = [
        (source.name, *last)
        for source in sources
        if source.hold_s == math.inf and (last := store.last_readings(source.name, at))
    ]
    return sorted(standing, key=lambda sample: sample[1])


def _samples(store: History, job: Job, spans: list[tuple[float, float]]) -> Iterator[Sample]:
    names, read_to = {source.name for source in job.sources}, -math.inf
    for start, end in spans:
        start = max(start - longest_hold_s(job.sources), read_to)
        yield from (s for s in standing_readings(store, job.sources, start) if s[1] >= read_to)
        for frame in store.frames(job.zone, start, end):
            if frame.source in names:
                yield frame.source, frame.at, frame.body.r
        read_to = max(read_to, end)
