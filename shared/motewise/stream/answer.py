"""What a zone says at each tick."""

from collections.abc import Iterable
from itertools import compress

import numpy as np

from motewise.core.protocol import VERSION
from motewise.learn.sets import smallest_sets
from motewise.stream.fusion import plain
from motewise.stream.fusion.discounts import least_committed
from motewise.stream.judges import Verdicts
from motewise.stream.reasons import Names, explain
from motewise.stream.results import Answer, Repair

DISSENT = 0.75  # a dissenter finds the best class under a quarter as plausible as its own
OWN_RELIABILITY = 0.9  # under a plain rule, so that the sink's own sources rule nothing out

Decision = tuple[list[float], list[bool], list[float]]  # probabilities, the set, masses


def compose(
    verdicts: Verdicts,
    classes: list[str],
    rule: str,
    times: list[float],
    attendance: list[tuple[Names, Names]],
    repairs: list[list[Repair]],
) -> list[Answer]:
    """An answer for each row. `attendance` names the live and the dead sources."""
    if not classes:
        decisions: Iterable[Decision] = [([], [], [])] * len(times)
    else:
        decisions = _learned(verdicts) if rule == "learned" else _plain(verdicts, rule)
    rows = zip(decisions, verdicts.heard.tolist(), times, attendance, repairs, strict=True)
    stances = zip(verdicts.masses.tolist(), verdicts.lying.tolist(), strict=True)
    answers = []
    for ((proba, chosen, mass), heard, at, (live, dead), repaired), stance in zip(
        rows, stances, strict=True
    ):
        if not heard:
            proba, mass = [1 / len(classes) for _ in classes], [0.0] * len(classes)
            chosen = [True] * len(classes)
        ranked = sorted(compress(range(len(classes)), chosen), key=proba.__getitem__, reverse=True)
        names = tuple([classes[c] for c in ranked])
        backers, dissenting, lying, conflict = _sides(verdicts.sources, *stance, ranked)
        answers.append(
            Answer(
                VERSION,
                round(at * 1000),
                names[0] if heard else None,
                names,
                dict(zip(classes, proba, strict=True)),
                dict(zip(classes, mass, strict=True)),
                max(0.0, 1 - sum(mass)),
                conflict,
                explain(names if heard else (), backers, live, dead, dissenting, lying),
                dead,
                dissenting,
                lying,
                repaired,
            )
        )
    return answers


def _learned(verdicts: Verdicts) -> Iterable[Decision]:
    chosen = smallest_sets(verdicts.proba, verdicts.thresholds)
    masses = least_committed(verdicts.proba)
    return zip(verdicts.proba.tolist(), chosen.tolist(), masses.tolist(), strict=True)


def _plain(verdicts: Verdicts, rule: str) -> Iterable[Decision]:
    own = np.stack(verdicts.own, axis=1) * OWN_RELIABILITY
    for masses in np.concatenate((verdicts.masses, own), axis=1):
        speaking = masses[masses.any(axis=1)]
        yield plain.combine(rule, speaking if len(speaking) else masses)


def _sides(
    sources: list[str], masses: list[list[float]], lying: list[bool], ranked: list[int]
) -> tuple[Names, Names, Names, float]:
    """Backers, dissenters, liars, and how far the trusted sources deny the best class."""
    backers, dissenting, liars, denials = [], [], [], []
    for name, mass, lies in zip(sources, masses, lying, strict=True):
        if lies:
            liars.append(name)
        elif any(mass):
            top, ignorance = max(mass), max(0.0, 1 - sum(mass))
            denials.append((top - mass[ranked[0]]) / (top + ignorance))
            if mass.index(top) in ranked:
                backers.append(name)
            elif denials[-1] > DISSENT:
                dissenting.append(name)
    return tuple(backers), tuple(dissenting), tuple(liars), sum(denials) / max(len(denials), 1)
