"""What a zone says at each tick."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from motewise.core.protocol import VERSION
from motewise.stream.fusion import plain
from motewise.stream.fusion.discounts import least_committed
from motewise.stream.fusion.predictors import Predictions
from motewise.stream.hints import Clause
from motewise.stream.results import Answer, Repair
from motewise.stream.zone.reasons import Grounds, Names, explain

DISSENT = 0.75  # a dissenter finds the best class under a quarter as plausible as its own
OWN_RELIABILITY = 0.9  # under a plain rule, so that the sink's own sources rule nothing out

Decision = tuple[list[float], list[bool], list[float]]  # probabilities, the set, masses


def compose(
    predicted: Predictions,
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
        decisions = _learned(predicted) if rule == "learned" else _plain(predicted, rule)
    stances = zip(predicted.masses.tolist(), predicted.lying.tolist(), strict=True)
    flags = zip(predicted.heard.tolist(), predicted.unfamiliar.tolist(), strict=True)
    rows = zip(decisions, stances, flags, times, attendance, repairs, strict=True)
    scarce, skilful, trained = predicted.caveats
    answers = []
    for row, (decision, stance, (heard, unfamiliar), at, (live, dead), repaired) in enumerate(rows):
        proba, chosen, mass = decision
        if not heard:  # all that is known is how common each class is
            proba = predicted.proba[row].tolist()
            chosen, mass = [True] * len(classes), [0.0] * len(classes)
        ranked = sorted(compress(range(len(classes)), chosen), key=proba.__getitem__, reverse=True)
        names = tuple([classes[c] for c in ranked])
        backers, dissenting, lying, conflict = _sides(
            predicted.sources, stance[0], stance[1], ranked
        )
        rescaled = tuple(predicted.rescaled.get(row, ()))
        sides = backers, live, dead, dissenting, lying, tuple(map(" ".join, rescaled))
        grounds = Grounds(names if heard else (), *sides, scarce, unfamiliar, skilful, trained)
        if predicted.speaking is not None:
            grounds = _with_hints(grounds, [*compress(predicted.clauses, predicted.speaking[row])])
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
                explain(grounds),
                dead,
                dissenting,
                lying,
                repaired,
                rescaled,
            )
        )
    return answers


def _with_hints(grounds: Grounds, clauses: Sequence[Clause]) -> Grounds:
    return grounds._replace(
        hinted=tuple(words for words, classes in clauses if grounds.chosen[0] in classes),
        overruled=tuple(words for words, classes in clauses if grounds.chosen[0] not in classes),
    )


def _learned(predicted: Predictions) -> Iterable[Decision]:
    masses = least_committed(predicted.proba)
    return zip(predicted.proba.tolist(), predicted.sets.tolist(), masses.tolist(), strict=True)


def _plain(predicted: Predictions, rule: str) -> Iterable[Decision]:
    own = np.stack(predicted.own, axis=1) * OWN_RELIABILITY
    for masses in np.concatenate((predicted.masses, own), axis=1):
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
