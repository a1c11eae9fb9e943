"""Chooses the labelled past that a zone learns from, and lines it up in rows."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from motewise.stream.bucket import Bucket, Channel, Readings
from motewise.stream.settings import Source, ZoneSettings

MAX_LABELLED_TICKS = 24_000
MAX_TICKS = 2 * MAX_LABELLED_TICKS  # with the lead-ins
LEAD_IN_TICKS = 64
PIECE_TICKS = 500  # a class over its share is thinned in pieces of this length
UNLABELLED = -1

Sample = tuple[str, float, Readings]  # source, event time, readings


class Label(NamedTuple):
    start: float
    end: float
    name: str


class Piece(NamedTuple):
    first: int
    stop: int
    name: str


@dataclass(frozen=True)
class History:
    channels: list[Channel]
    classes: list[str]
    ticks: np.ndarray
    rows: np.ndarray
    truth: np.ndarray  # an index into `classes`, or UNLABELLED


def lead_in_s(settings: ZoneSettings) -> float:
    """How much of the time before a label is needed to learn from it."""
    return LEAD_IN_TICKS * settings.tick_s


def first_tick_from(time: float, tick_s: float) -> int:
    """A tick belongs to the label that covers its middle."""
    return math.ceil(time / tick_s - 0.5)


def labelled_pieces(labels: Iterable[Label], tick_s: float, now: float) -> list[Piece]:
    pieces = (
        Piece(first_tick_from(start, tick_s), first_tick_from(min(end, now), tick_s), name)
        for start, end, name in labels
    )
    return [piece for piece in pieces if piece.first < piece.stop]


def spans_to_load(
    labels: Sequence[Label], settings: ZoneSettings, now: float
) -> list[tuple[float, float]]:
    spans = _spans(_balanced(labelled_pieces(labels, settings.tick_s, now)))
    return [(first * settings.tick_s, stop * settings.tick_s) for first, stop in spans]


def align(
    settings: ZoneSettings,
    sources: Iterable[Source],
    samples: Iterable[Sample],
    labels: Sequence[Label],
    now: float,
) -> History:
    """Pass stored samples through a bucket, as if each had come on time."""
    pieces = _balanced(labelled_pieces(labels, settings.tick_s, now))
    bucket, samples = Bucket(settings.tick_s, sources), iter(samples)
    sample, closed = next(samples, None), []
    for first, stop in _spans(pieces):
        bucket.seek(first)
        for number in range(first, stop):
            while sample is not None and sample[1] < (number + 1) * settings.tick_s:
                bucket.add(bucket.feed(sample[0]), *sample[1:])
                sample = next(samples, None)
            tick = bucket.close()
            closed.append((tick.number, np.array(tick.row)))
    ticks = np.array([number for number, _ in closed], np.int64)
    rows = np.full((len(closed), len(bucket.channels)), np.nan)
    for target, (_, row) in zip(rows, closed, strict=True):
        target[: len(row)] = row
    return _trimmed(bucket.channels, ticks, rows, names_at(ticks, pieces))


def names_at(ticks: np.ndarray, pieces: Sequence[Piece]) -> np.ndarray:
    """The label of each tick, or an empty string."""
    firsts, stops, names = zip(*pieces, (-1, -1, ""), strict=True)
    index = np.searchsorted(firsts[:-1], ticks, side="right") - 1
    return np.where(ticks < np.array(stops)[index], np.array(names, object)[index], "")


def _trimmed(
    channels: list[Channel], ticks: np.ndarray, rows: np.ndarray, names: np.ndarray
) -> History:
    """Without the channels never seen under a label, nor the rows with no reading."""
    seen = np.isfinite(rows[names != ""]).any(axis=0)
    columns = sorted(np.flatnonzero(seen), key=channels.__getitem__)
    heard = np.isfinite(rows[:, columns]).any(axis=1)
    classes = sorted(set(names[heard]) - {""})
    codes = {name: code for code, name in enumerate(classes)}
    truth = np.array([codes.get(name, UNLABELLED) for name in names[heard]], np.int64)
    kept = np.ascontiguousarray(rows[heard][:, columns])
    return History([channels[c] for c in columns], classes, ticks[heard], kept, truth)


def _balanced(pieces: list[Piece]) -> list[Piece]:
    """At most MAX_LABELLED_TICKS. Rare classes keep all; others are thinned evenly in time."""
    sizes: Counter[str] = Counter()
    for first, stop, name in pieces:
        sizes[name] += stop - first
    room, shares = MAX_LABELLED_TICKS, {}
    for done, (name, size) in enumerate(reversed(sizes.most_common())):
        taken = min(size, room // (len(sizes) - done))
        shares[name], room = taken / size, room - taken
    credit, kept = dict.fromkeys(sizes, 0.0), []
    for first, stop, name in reversed(pieces):  # the newest of each class is always kept
        while stop > first:
            length = min(stop - first, PIECE_TICKS)
            if credit[name] >= 0:
                kept.append(Piece(stop - length, stop, name))
                credit[name] -= length
            credit[name] += length * shares[name]
            stop -= length
    return kept[::-1]


def _spans(pieces: list[Piece]) -> list[tuple[int, int]]:
    """The pieces with their lead-ins, which shorten when the pieces are many and far apart."""
    firsts, stops = np.array([piece[:2] for piece in pieces], np.int64).reshape(-1, 2).T
    lead_in, room = LEAD_IN_TICKS, MAX_TICKS - (stops - firsts).sum()
    while lead_in > 1 and np.minimum(firsts[1:] - stops[:-1], lead_in).sum() > room:
        lead_in //= 2
    spans: list[tuple[int, int]] = []
    for first, stop, _ in pieces:
        joins = spans and first - lead_in <= spans[-1][1]
        spans.append((spans.pop()[0] if joins else first - lead_in, stop))
    return spans
