"""The report that ends an import, in lines of text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from motewise.stream.cards import Card
from motewise.stream.labels import Piece
from motewise_sink.config import Site
from motewise_sink.gateway.training import Job
from motewise_sink.labels.current import zone_classes
from motewise_sink.labels.lengths import spoken_length
from motewise_sink.labels.report_card import flips_a_day
from motewise_sink.labels.suggestions import suggestions
from motewise_sink.labels.verdict import verdict
from motewise_sink.store import StoreReader
from motewise_sink.store.past import ZonePast
from motewise_tools.site.importing.idle_hints import idle_hints
from motewise_tools.site.importing.learning import job_of
from motewise_tools.site.importing.trial import Said, Trial, try_hints, try_labels
from motewise_tools.site.labelling import suggestion_line
from motewise_tools.site.typed_times import shown

LAST_STATES = 6


class Report(NamedTuple):
    lines: list[str]
    card: Card | None = None


def report(store: StoreReader, site: Site, zone: str, now: float) -> Report:
    if not (extent := store.extent(zone)):
        return Report([f"{zone} has no readings"])
    past, job = ZonePast(store, zone, site.zones[zone]), job_of(store, site, zone, now)
    trial = try_labels(past, job, extent)
    return Report(list(_lines(site, past, job, extent, trial)), trial.card if trial else None)


def _lines(
    site: Site, past: ZonePast, job: Job, extent: tuple[float, float], trial: Trial | None
) -> Iterator[str]:
    store, zone, config = past.history, past.zone, past.config
    if trial:
        yield from _scores(zone, trial, config.tick_s)
        classes = zone_classes(store, site, zone)
        yield "  " + verdict(trial.card, "imported", classes, config.risk).text
    elif config.hints and (answers := try_hints(store, job, extent)):
        yield from _unscored(zone, answers, config.tick_s)
    elif store.labels(zone, *extent):
        yield f"{zone} has too few labels to learn from the earlier ones and be tried on the later"
    else:
        yield f"{zone} has no labels and no hints, so it has no answers yet"
    yield from idle_hints(store, job, extent)
    if found := suggestions(past):
        which = f" --zone {zone}" * (len(site.zones) > 1)
        yield f"Most worth labelling, with `motewise label was CLASS{which}` and:"
        yield from (f"  {suggestion_line(one)}" for one in found)


def _scores(zone: str, trial: Trial, tick_s: float) -> Iterator[str]:
    def length(pieces: Sequence[Piece]) -> str:
        return spoken_length(tick_s * sum(stop - first for first, stop, _ in pieces))

    card = trial.card
    taught = f"taught the {length(trial.taught)} of labels" if trial.taught else "with no label"
    yield (
        f"How {zone} would have answered, {taught} before {shown(card.start)},"
        f" in the {spoken_length(card.ticks * tick_s)} labelled after that:"
    )
    width = max(len(score.name) for score in card.scores)
    yield f"  {'':<{width}}   right  changes a day"
    for score in card.scores:
        yield f"  {score.name:<{width}}  {score.hit_rate:>6.1%}  {score.flips_a_day or 0:>13.0f}"
    yield "  Right by class: " + ", ".join(f"{n} {rate:.1%}" for n, rate in card.by_class.items())
    yield (
        f"  Its set held the truth {card.set_hit_rate:.1%} of the time,"
        f" with {card.set_size:.2f} classes on average"
    )


def _unscored(zone: str, answers: list[Said], tick_s: float) -> Iterator[str]:
    states = [" or ".join(sorted(said.classes)) if said.best else "not known" for said in answers]
    yield (
        f"What the hints of {zone} would have answered since {shown(answers[0].tick * tick_s)};"
        " it takes labels to score them:"
    )
    shares = (f"{state} {n / len(states):.0%}" for state, n in Counter(states).most_common())
    yield f"  {', '.join(shares)}; {flips_a_day(states, tick_s) or 0:.0f} changes a day. Lastly:"
    runs = groupby(zip(states, answers, strict=True), lambda pair: pair[0])
    starts = [(next(run)[1].tick, state) for state, run in runs]
    yield from (f"  {shown(tick * tick_s):<19}  {state}" for tick, state in starts[-LAST_STATES:])
