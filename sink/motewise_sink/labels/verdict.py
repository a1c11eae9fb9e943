"""Whether to trust a zone, in words, from its report card."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from msgspec import Struct

from motewise.stream.cards import Card
from motewise_sink.labels.classes import ZoneClasses
from motewise_sink.labels.report_card import COMMONEST, report
from motewise_sink.store import import_log
from motewise_sink.store.past import ZonePast

LEAST_STRETCHES, GOOD_STRETCHES = 4, 10
POOR_HIT_RATE, GOOD_HIT_RATE = 0.6, 0.85
LEAST_CLASS_HIT_RATE = 0.5
MARGIN = 0.05  # a smaller difference between two rates may be luck
POOR_SET_SHORTFALL = 0.15
FAIR_WIDTH, POOR_WIDTH = 0.4, 0.8  # the share of the other classes that a set keeps
NAMED_FINDINGS = 4

Grade = Literal["good", "fair", "poor", "unknown"]
Basis = Literal["afterwards", "live", "imported"]

_WORST_FIRST = ("poor", "fair", "good")
_OPENINGS = {"good": "You can trust it", "fair": "Use it with care", "poor": "Do not rely on it"}
_BASES = {
    "afterwards": "on time labelled afterwards",
    "live": "while labels were running",
    "imported": "on the held-back part of its imported history",
}
_LABEL_ANSWERED = "Label more of the time that it has answered"
_LABEL_WRONG = "Label the times when it is wrong"
_LABEL_UNSURE = "Label the times when it is unsure, or add a sensor that tells the classes apart"


class Verdict(Struct):
    grade: Grade
    text: str
    basis: Basis | None = None  # the card that it rests on


class Judged(Struct):
    target: float  # how often a set should hold the truth
    verdict: Verdict
    afterwards: Card | None
    live: Card | None
    imported: Card | None


class _Finding(NamedTuple):
    grade: Grade  # the best that it allows
    clause: str
    advice: str


def judged(past: ZonePast, now: float) -> Judged:
    own, risk = report(past, now), past.config.risk
    cards: dict[Basis, Card | None] = {
        "afterwards": own.afterwards,
        "live": own.live,
        "imported": import_log.last_trial(past.history, past.zone),
    }
    classes = ZoneClasses(past.history, past.zone, past.config.classes).names
    verdicts = (verdict(card, basis, classes, risk) for basis, card in cards.items() if card)
    unscored = Verdict(
        "unknown",
        "No answer has been scored yet. That takes labels on time that the zone has answered.",
    )
    return Judged(1 - risk, next(verdicts, unscored), *cards.values())


def verdict(card: Card, basis: Basis, classes: Sequence[str], risk: float) -> Verdict:
    stretches = f"{card.stretches:,} stretch{'es' * (card.stretches != 1)}"
    record = f"{_BASES[basis]} it was right {card.scores[0].hit_rate:.0%} of the time"
    if len(card.by_class) < 2 or card.stretches < LEAST_STRETCHES:
        scored, wanted = stretches, f"a verdict takes {LEAST_STRETCHES} stretches"
        if len(card.by_class) < 2:
            scored, wanted = f"one class, {min(card.by_class)},", "a verdict takes a second class"
        text = f"Too early to tell: {record}, but only {scored} could be scored."
        return Verdict("unknown", f"{text} {_LABEL_ANSWERED}, as {wanted}.", basis)
    findings = [
        *_of_sets(card, classes, 1 - risk),
        *_of_hits(card),
        *_of_basis(card, basis, classes),
    ]
    findings.sort(key=lambda finding: _WORST_FIRST.index(finding.grade))
    grade, _, advice = findings[0] if findings else _Finding("good", "", "")
    if grade == "good":
        advice = "Label a stretch now and then, to keep this up to date"
    clauses = ", and ".join(one.clause for one in findings[:NAMED_FINDINGS] if one.clause)
    text = f"{_OPENINGS[grade]}: {record}, over {stretches}" + (clauses and f", but {clauses}")
    return Verdict(grade, f"{text}. {advice}.", basis)


def _of_sets(card: Card, classes: Sequence[str], target: float) -> Iterator[_Finding]:
    held, wanted = f"{card.set_hit_rate:.0%}", f"{target:.0%}"
    if (shortfall := target - card.set_hit_rate) > 0 and held != wanted:
        grade = _graded(shortfall, MARGIN, POOR_SET_SHORTFALL)
        clause = f"its sets held the truth {held} of the time, short of the target of {wanted}"
        yield _Finding(grade, clause, _LABEL_WRONG)
    count = max(len(classes), len(card.by_class))
    grade = _graded((card.set_size - 1) / (count - 1), FAIR_WIDTH, POOR_WIDTH)
    if grade != "good":
        worth = "say next to nothing" if grade == "poor" else "are wide"
        clause = f"its sets {worth}, with {card.set_size:.1f} of {count} classes on average"
        yield _Finding(grade, clause, _LABEL_UNSURE)


def _of_hits(card: Card) -> Iterator[_Finding]:
    own, *rules = card.scores
    if own.hit_rate < GOOD_HIT_RATE:  # the opening gives the figure
        yield _Finding("poor" if own.hit_rate < POOR_HIT_RATE else "fair", "", _LABEL_WRONG)
    if rivals := [rule for rule in rules if round(rule.hit_rate, 2) >= round(own.hit_rate, 2)]:
        rival = max(rivals, key=lambda rule: (rule.name == COMMONEST, rule.hit_rate))
        beaten = rival.hit_rate > own.hit_rate + MARGIN
        grade: Grade = "poor" if rival.name == COMMONEST else "fair" if beaten else "good"
        name = rival.name[0].lower() + rival.name[1:]
        did = f"did better, at {rival.hit_rate:.0%}" if beaten else "did as well"
        yield _Finding(grade, f"a simple rule ({name}) {did}", _LABEL_WRONG)
    rate, name = min((rate, name) for name, rate in card.by_class.items())
    if rate < LEAST_CLASS_HIT_RATE:
        by_chance = fmean(card.by_class.values()) <= 1 / len(card.by_class) + MARGIN
        clause = f"it got only {rate:.0%} of {name} right"
        yield _Finding("poor" if by_chance else "fair", clause, f"Label more stretches of {name}")


def _of_basis(card: Card, basis: Basis, classes: Sequence[str]) -> Iterator[_Finding]:
    if basis == "live":
        clause = "a running label flatters it, as it learns the start of each stretch"
        yield _Finding("fair", clause, "Label some past time that it answered with no label")
    if card.stretches < GOOD_STRETCHES:
        yield _Finding("fair", "the stretches are too few to be sure", _LABEL_ANSWERED)
    if unscored := next((name for name in classes if name not in card.by_class), None):
        advice = f"Label some time of {unscored} that it has answered"
        yield _Finding("fair", f"{unscored} has not been scored", advice)


def _graded(fault: float, fair_above: float, poor_above: float) -> Grade:
    return "poor" if fault > poor_above else "fair" if fault > fair_above else "good"
