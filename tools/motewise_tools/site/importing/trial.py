"""How a zone would have answered its stored past. Its models and answers are not stored.

The labels are cut in two. Models that learned only from the time before the cut answer the time
after it, through the same `Zone` as in the sink, and are told no further label.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec import structs

from motewise.stream.cards import Card, Score
from motewise.stream.fusion.models import ZoneModels
from motewise.stream.hints import UNHEARD
from motewise.stream.labels import LEAD_IN_TICKS, Piece, labelled_pieces, names_at
from motewise.stream.results import Answer, Replace
from motewise.stream.zone.core import MAX_IDLE_TICKS, Zone
from motewise.stream.zone.hinted import findings_at, hinted
from motewise_sink.gateway.training import Job, run, stored_past
from motewise_sink.labels.report_card import flips_a_day, hit_rates_by_class, simple_scores
from motewise_sink.store import StoreReader
from motewise_sink.store.past import ZonePast
from motewise_sink.store.samples import samples

OWN = "Motewise"
TRIED_SHARE = 0.25  # of the labelled time
MAX_TICKS = 20_160  # that are answered: a week, at the default tick
STEP_TICKS = MAX_IDLE_TICKS - 1


class Said(NamedTuple):
    tick: int
    best: str | None
    classes: tuple[str, ...]


class Trial(NamedTuple):
    taught: list[Piece]
    card: Card


def try_labels(past: ZonePast, job: Job, extent: tuple[float, float]) -> Trial | None:
    """None if neither hints nor the earlier labels give an answer to the later ones."""
    store, tick_s, classes = past.history, job.settings.tick_s, job.settings.classes
    labels = [one for one in store.labels(job.zone, *extent) if one.name in (classes or [one.name])]
    taught, tried = _cut(labelled_pieces(labels, tick_s, job.now))
    if not tried:
        return None
    outcome = run(structs.replace(job, now=tried[0].first * tick_s, previous=None), store)
    spans, answers = _spans(tried), {}
    ticks = np.concatenate([np.arange(*span) for span in spans])
    if isinstance(outcome, Replace):
        models = ZoneModels.from_bytes(outcome.models)
        answers[OWN] = [said for span in spans for said in _by_models(store, job, models, *span)]
        ticks = np.array([said.tick for said in answers[OWN]], int)
    if job.settings.hints:
        answers["Its hints alone"] = _by_hints(store, job, ticks, heard_only=not answers)
    own = next(iter(answers.values()), [])
    ticks = np.array([said.tick for said in own], int)
    truth = names_at(ticks, tried)
    if not len(scored := np.flatnonzero(truth != "")):
        return None
    best = {
        name: np.array([said.best for said in found], object) for name, found in answers.items()
    }
    scores = [
        Score(name, float((said == truth)[scored].mean()), flips_a_day(said.tolist(), tick_s))
        for name, said in best.items()
    ]
    hits = next(iter(best.values())) == truth
    card = Card(
        start=tried[0].first * tick_s,
        end=tried[-1].stop * tick_s,
        ticks=len(scored),
        stretches=len(set(np.searchsorted([one.stop for one in tried], ticks[scored], "right"))),
        scores=scores + simple_scores(past, taught, ticks, truth),
        set_hit_rate=float(np.mean([truth[i] in own[i].classes for i in scored])),
        set_size=float(np.mean([len(own[i].classes) for i in scored])),
        calibration=[],
        by_class=hit_rates_by_class(hits[scored], truth[scored]),
    )
    return Trial(taught if OWN in answers else [], card)


def try_hints(store: StoreReader, job: Job, extent: tuple[float, float]) -> list[Said]:
    """What the hints alone make of the latest readings."""
    first, stop = (math.floor(at / job.settings.tick_s) for at in extent)
    return _by_hints(store, job, np.arange(max(first, stop - MAX_TICKS), stop), heard_only=True)


def _cut(pieces: list[Piece]) -> tuple[list[Piece], list[Piece]]:
    """The cut falls between two labels, unless the last alone is too long to answer."""
    wanted = TRIED_SHARE * sum(stop - first for first, stop, _ in pieces)
    taught, tried, begin = [*pieces], list[Piece](), math.inf
    room: float = MAX_TICKS
    while taught and wanted > 0:
        first, stop, name = taught[-1]
        room -= stop - first + (min(begin - stop, LEAD_IN_TICKS) if tried else 0)
        if room < 0 and tried or len(taught) == 1 and tried:
            break
        taught.pop()
        if room < 0:
            taught.append(Piece(first, first := stop - MAX_TICKS, name))
        tried.append(Piece(first, stop, name))
        wanted, begin = wanted - (stop - first), first
    return taught, tried[::-1]


def _spans(pieces: Sequence[Piece]) -> list[tuple[int, int]]:
    """Pieces that lie close together are answered in one go."""
    spans: list[tuple[int, int]] = []
    for first, stop, _ in pieces:
        near = spans and first - spans[-1][1] <= LEAD_IN_TICKS
        spans.append((spans.pop()[0] if near else first, stop))
    return spans


def _by_hints(store: StoreReader, job: Job, ticks: np.ndarray, heard_only: bool) -> list[Said]:
    settings, stored = job.settings, stored_past(store, job)
    findings = findings_at(settings, job.sources, stored.read_hinted or stored.read, ticks)
    found = hinted(settings, findings)
    rows = np.flatnonzero((findings["found"] != UNHEARD).any(axis=1) | (not heard_only)).tolist()
    best, sets, classes = found.proba.argmax(axis=1), found.sets.tolist(), settings.classes
    return [
        Said(ticks[i], classes[best[i]], tuple(compress(classes, sets[i])))
        if found.heard[i]
        else Said(ticks[i], None, classes)
        for i in rows
    ]


def _by_models(
    store: StoreReader, job: Job, models: ZoneModels, first: int, stop: int
) -> Iterator[Said]:
    """Of the ticks in which some sensor was heard."""
    zone, tick_s = Zone(job.settings, job.sources), job.settings.tick_s
    zone.install(models)
    for answer in play(store, job, zone, first - LEAD_IN_TICKS, stop):
        tick = round(answer.at / tick_s)
        if tick >= first and len(answer.dead) < len(job.sources):
            yield Said(tick, answer.best, answer.classes)


def play(store: StoreReader, job: Job, zone: Zone, first: int, stop: int) -> Iterator[Answer]:
    """Have a zone live some stored ticks."""
    tick_s = job.settings.tick_s
    stream = samples(store, job.zone, job.sources, tick_s, [(first * tick_s, stop * tick_s)])
    sample = next(stream, None)
    for reached in (*range(first, stop, STEP_TICKS), stop):
        while sample and sample[1] < reached * tick_s:
            zone.add(*sample)
            sample = next(stream, None)
        yield from zone.advance((reached + 0.5) * tick_s + job.settings.wait_s)
