"""How a zone's answers fared against the labels, beside simple rules.

A stored answer is the one that was given at the time, before its tick's label was learned. The
simple rules are held to the same: at each moment they know only the labels given by then.
"""

import math
import time
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from motewise.stream.cards import Band, Card, Score
from motewise.stream.labels import Piece, labelled_pieces, names_at
from motewise.stream.results import Answer
from motewise_sink.store.past import ZonePast

DAY_S = 86400
SCORED_S = 30 * DAY_S  # up to the end of the latest label
SCORED_TICKS = 1000  # spread evenly over the labelled time
EARLIER_TICKS = 200  # that only teach the simple rules
TAUGHT_TICKS = 5000  # likewise, when they are tried on imported time
FLIP_TICKS = 1440
CONFIDENCE_EDGES = (0.6, 0.8, 0.95)
COMMONEST = "Always the commonest class"
KEYS = 24  # a simple rule looks a class up under the hour, or under a band of one reading


class Report(Struct):
    afterwards: Card | None = None  # labels that were given after the answer
    live: Card | None = None  # labels that were running, so their earlier ticks had been learned


class _Sample(NamedTuple):
    times: np.ndarray  # the middles of ticks
    truth: np.ndarray
    stretch: np.ndarray
    given: np.ndarray  # since when its label has been what it is now
    live: np.ndarray  # whether any label was running then


def report(past: ZonePast, now: float) -> Report:
    tick_s, since = past.config.tick_s, past.labels_since()
    labels, listed = past.history.labels(past.zone, since, now), past.config.classes
    pieces = labelled_pieces(
        (one for one in labels if not listed or one.name in listed), tick_s, now
    )
    if not pieces:
        return Report()
    classes = sorted({piece.name for piece in pieces})
    first_answer = past.history.next_answer_time(past.zone, -math.inf) or 0  # imports have none
    cut = max(pieces[-1].stop - round(SCORED_S / tick_s), round(first_answer / tick_s))
    sample = _sample(past, pieces, cut, classes)
    earlier = np.count_nonzero(sample.times < cut * tick_s)
    answers = [None] * int(earlier) + past.answers(sample.times[earlier:], tick_s)
    scored = np.array([bool(a and a.best) for a in answers])
    rules = _SimpleRules(past, sample, len(classes))
    recent = _recent_answers(past, now)

    def card(chosen: np.ndarray) -> Card | None:
        if not chosen.any():
            return None
        truth = [classes[code] for code in sample.truth[chosen]]
        given = [a for a, keep in zip(answers, chosen, strict=True) if a and keep]
        hits = np.array([a.best == name for a, name in zip(given, truth, strict=True)])
        own = Score("Motewise", float(hits.mean()), flips_a_day([a.best for a in recent], tick_s))
        return Card(
            start=given[0].at,
            end=given[-1].at + tick_s,
            ticks=len(given),
            stretches=len(set(sample.stretch[chosen].tolist())),
            scores=[own, *rules.scores(chosen, np.array([a.at + tick_s / 2 for a in recent]))],
            set_hit_rate=float(
                np.mean([n in a.classes for a, n in zip(given, truth, strict=True)])
            ),
            set_size=float(np.mean([len(a.classes) for a in given])),
            calibration=_calibration(np.array([max(a.proba.values()) for a in given]), hits),
            by_class=hit_rates_by_class(hits, np.array(truth, object)),
        )

    return Report(card(scored & ~sample.live), card(scored & sample.live))


def simple_scores(
    past: ZonePast, taught: list[Piece], ticks: np.ndarray, names: np.ndarray
) -> list[Score]:
    """Of rules that learned the `taught` time alone, at later ticks. A name of "" is no label."""
    if not taught:
        return []
    firsts, stops = np.array([piece[:2] for piece in taught]).T
    earlier, scored = _spread(firsts, stops, TAUGHT_TICKS), names != ""
    classes, truth = np.unique(np.r_[names_at(earlier, taught), names[scored]], return_inverse=True)
    times = (np.r_[earlier, ticks[scored]] + 0.5) * past.config.tick_s
    later = np.arange(len(times)) >= len(earlier)
    sample = _Sample(times, truth, np.empty(0), np.where(later, np.inf, times), ~later)
    rules = _SimpleRules(past, sample, len(classes))
    return rules.scores(later, (ticks + 0.5) * past.config.tick_s)


def _sample(past: ZonePast, pieces: list[Piece], cut: int, classes: list[str]) -> _Sample:
    firsts, stops = np.array([piece[:2] for piece in pieces]).T
    earlier = _spread(np.minimum(firsts, cut), np.minimum(stops, cut), EARLIER_TICKS)
    later = _spread(np.maximum(firsts, cut), np.maximum(stops, cut), SCORED_TICKS)
    ticks = np.concatenate([earlier, later])
    stretch = np.searchsorted(firsts, ticks, side="right") - 1
    times = (ticks + 0.5) * past.config.tick_s
    truth = np.array([classes.index(piece.name) for piece in pieces])[stretch]
    return _Sample(times, truth, stretch, *_label_history(past, times))


def _label_history(past: ZonePast, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the labels again in their order, for a sample's `given` and `live`."""
    given, live = np.zeros(len(times)), np.zeros(len(times), bool)
    names = np.full(len(times), None)
    for _, start, end, reach, name, _, made, _, undone in past.history.label_rows(
        past.zone, times[0]
    ):
        until = undone if undone > 1 else math.inf  # format 1 does not say when
        for first, last, painted in ((start, end, name), (end, reach, None)):
            running = slice(*np.searchsorted(times, (max(first, made), min(last, until))))
            live[running] = painted is not None
            covered = slice(*np.searchsorted(times, (first, last)))
            changed = names[covered] != painted
            given[covered][changed] = np.maximum(given[covered][changed], max(made, undone))
            if not undone:
                names[covered] = painted
    return given, live


def _spread(firsts: np.ndarray, stops: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` ticks, evenly over the ranges."""
    ends = np.cumsum(stops - firsts)
    places = np.linspace(0, ends[-1], min(limit, ends[-1]), endpoint=False).round().astype(np.int64)
    piece = np.searchsorted(ends, places, side="right")
    return stops[piece] - (ends[piece] - places)


def _recent_answers(past: ZonePast, now: float) -> list[Answer]:
    """An unbroken run, since skipping ticks would hide flips."""
    tick_s, last = past.config.tick_s, past.history.last_answer(past.zone, now)
    if last is None:
        return []
    times = last.at + (np.arange(-FLIP_TICKS, 0) + 1.5) * tick_s
    return [answer for answer in past.answers(times, tick_s) if answer and answer.best]


def hit_rates_by_class(hits: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    return {name: float(hits[truth == name].mean()) for name in sorted(set(truth))}


def flips_a_day(states: list, tick_s: float) -> float | None:
    if len(states) < 2:
        return None
    return sum(a != b for a, b in pairwise(states)) * DAY_S / ((len(states) - 1) * tick_s)


def _calibration(claimed: np.ndarray, hits: np.ndarray) -> list[Band]:
    bands = np.digitize(claimed, CONFIDENCE_EDGES)
    masks = (bands == band for band in np.unique(bands))
    return [Band(float(claimed[m].mean()), float(hits[m].mean()), int(m.sum())) for m in masks]


class _SimpleRules:
    """Rule 0 has one key, rule 1 has the hour, and each further rule has a channel's bands."""

    def __init__(self, past: ZonePast, sample: _Sample, classes: int) -> None:
        self._past = past
        series = [s for s in past.series(sample.times) if np.isfinite(s.values).any()]
        self._channels = [one.channel for one in series]
        self._edges = [_band_edges(one.values) for one in series]
        bands = (_bands(s.values, e) for s, e in zip(series, self._edges, strict=True))
        keys = np.column_stack([np.zeros(len(sample.times), int), _hours(sample.times), *bands])
        self._counts = np.zeros((keys.shape[1], KEYS, classes))
        self._hits = self._test_then_train(keys, sample) == sample.truth[:, None]

    def scores(self, chosen: np.ndarray, recent: np.ndarray) -> list[Score]:
        """The single sensor is the one that turned out best, which favours the rule."""
        rates = self._hits[chosen].mean(axis=0).tolist()
        scores = [
            Score(COMMONEST, rates[0], 0.0),
            Score("By the hour of the day", rates[1], self._flips(1, _hours(recent))),
        ]
        if self._channels:
            best = int(np.argmax(rates[2:]))
            channel = self._channels[best]
            found = {s.channel: s.values for s in self._past.series(recent, channel[0])}
            keys = _bands(found.get(channel, np.full(len(recent), np.nan)), self._edges[best])
            name = f"Best single sensor: {' '.join(channel)}"
            scores.append(Score(name, rates[2 + best], self._flips(2 + best, keys)))
        return scores

    def _test_then_train(self, keys: np.ndarray, sample: _Sample) -> np.ndarray:
        rules, guesses = np.arange(keys.shape[1]), np.zeros_like(keys)
        # Of two events at one time, the guess has the lower number and comes first.
        events = np.concatenate([sample.times, np.maximum(sample.times, sample.given)])
        for event in np.argsort(events, kind="stable").tolist():
            learns, i = divmod(event, len(keys))
            if learns:
                self._counts[rules, keys[i], sample.truth[i]] += 1
            else:
                guesses[i] = self._guess(rules, keys[i])
        return guesses

    def _guess(self, rules: np.ndarray | int, keys: np.ndarray) -> np.ndarray:
        overall = self._counts[0, 0]  # breaks ties, and answers for a key never seen
        return (self._counts[rules, keys] + overall / (overall.sum() + 1)).argmax(axis=1)

    def _flips(self, rule: int, keys: np.ndarray) -> float | None:
        return flips_a_day(self._guess(rule, keys).tolist(), self._past.config.tick_s)


def _hours(times: np.ndarray) -> np.ndarray:
    return np.array([time.localtime(at).tm_hour for at in times.tolist()], int)


def _band_edges(values: np.ndarray) -> np.ndarray:
    """Quartiles, and quarters of the range for a reading that is rarely anything but 0."""
    quarters = np.linspace(np.nanmin(values), np.nanmax(values), 5)[1:-1]
    return np.union1d(np.nanquantile(values, [0.25, 0.5, 0.75]), quarters)


def _bands(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), KEYS - 1, np.digitize(values, edges))
