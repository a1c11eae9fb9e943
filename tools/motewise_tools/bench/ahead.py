"""How a zone answers on the time after all its labels, and what each of its parts is worth.

The first part of a recording is labelled and the rest is scored. The yardstick is the best of five
ordinary methods, picked with hindsight for each recording and trial.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from motewise.stream.fusion import ensemble as terms
from motewise.stream.fusion.models import ZoneModels
from motewise.stream.fusion.predictors import TrainedPredictor
from motewise.stream.inputs.local_time import times_of
from motewise.stream.inputs.past import Past, Rows
from motewise.stream.inputs.repair import NO_REPAIR, Repairer
from motewise.stream.settings import ZoneSettings
from motewise.stream.training.candidate import Candidate
from motewise.stream.training.history import assemble
from motewise_tools.bench.goals import Goal
from motewise_tools.bench.recordings import Recording
from motewise_tools.bench.rivals import rival_answers
from motewise_tools.simulation.timing import timing_of

LABELLED_SHARE = 0.3
FEW_STRETCHES, FEW_ROWS = 6, 30
OUTAGE_ROWS = 60
BATCH_ROWS = 2048
SMOOTHING = 0.005  # added to both errors, so that a ratio of tiny ones means little
ERROR_GOALS = {"taught": 0.70, "few": 1.00, "outages": 0.85}
WIDTH_GOALS = {"taught": 0.30, "few": 0.50, "outages": 0.40}
MOST_MISSED, MOST_MISSED_OF_A_CLASS, COMMON_CLASS = 0.08, 0.20, 0.05

WHOLE, PAPERS, NO_ARC = "everything", "the papers' parts alone", "without ARC"
ABLATIONS = {
    WHOLE: (),
    "without the forest": (terms.FOREST,),
    "without the outage forest": (terms.OUTAGE_FOREST,),
    "without the linear model": (terms.LINEAR,),
    "without the neighbours": (terms.NEIGHBOURS,),
    "without the Hoeffding trees": (terms.TREES,),
    "without the nodes' masses": (terms.SOURCES,),
    PAPERS: tuple(range(terms.TREES)),
}


class Result(NamedTuple):
    rival: str
    rival_error: float
    errors: dict[str, float]  # by ablation
    missed: float
    missed_of_a_class: float  # the worst of the common ones
    width: float  # 0 is one class and 1 is all


class Experiment:
    """One recording, with one choice of labels."""

    def __init__(self, recording: Recording, given: np.ndarray, cut: int) -> None:
        self._recording, self._given = recording, given
        timing = timing_of(recording.times, None, len(given), "UTC")
        self._ticks = timing.ticks
        self._settings = ZoneSettings(
            tick_s=timing.tick_s, timezone=timing.timezone, origin_s=timing.start_s
        )
        rows, ticks = recording.rows[:cut], self._ticks[:cut]
        history = assemble(recording.channels, ticks, rows, given[:cut])
        candidate = Candidate(history, self._settings, [])
        self._models = {name: candidate.finish(parts)[0] for name, parts in ABLATIONS.items()}
        unrepaired = replace(self._settings, predictor=NO_REPAIR)
        self._models[NO_ARC] = Candidate(history, unrepaired, []).finish()[0]
        self._classes = np.array(history.classes, object)
        self._scored = np.isin(recording.truth, self._classes) & (np.arange(len(given)) >= cut)

    def score(self, rows: np.ndarray) -> Result:
        truth = self._recording.truth[self._scored]
        rivals = rival_answers(self._recording.times, rows, self._given)
        errors = {name: np.mean(said[self._scored] != truth) for name, said in rivals.items()}
        rival = min(errors, key=errors.__getitem__)
        answers = {
            name: self._answer(models, rows, NO_REPAIR if name == NO_ARC else "auto")
            for name, models in self._models.items()
        }
        sets = answers[WHOLE][1]
        missed = pd.Series(~sets[truth[:, None] == self._classes]).groupby(truth)
        common = missed.size() >= COMMON_CLASS * len(truth)
        return Result(
            rival,
            errors[rival],
            {name: np.mean(best != truth) for name, (best, _) in answers.items()},
            missed.sum().sum() / len(truth),
            missed.mean()[common].max(),
            (sets.sum(axis=1).mean() - 1) / (len(self._classes) - 1),
        )

    def _answer(
        self, models: ZoneModels, rows: np.ndarray, predictor: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best class and the set of each scored row, by the zone's own way from a row on."""
        channels, tick_s = self._recording.channels, self._settings.tick_s
        repairer, past = Repairer(channels, predictor), Past(channels, tick_s)
        trained, best, sets = TrainedPredictor(channels, models, tick_s), [], []
        for first in range(0, len(rows), BATCH_ROWS):
            block = slice(first, first + BATCH_ROWS)
            repaired = repairer.repair(rows[block])
            times = times_of(self._ticks[block], self._settings)
            seen = Rows(*times, repaired.measured, repaired.filled)
            predicted = trained.predict(past, seen, (), models.classes)
            best.append(predicted.proba.argmax(axis=1))
            sets.append(predicted.sets | ~predicted.heard[:, None])
        return self._classes[np.concatenate(best)][self._scored], np.concatenate(sets)[self._scored]


def trials(recording: Recording, seed: int = 0) -> Iterator[tuple[str, Result]]:
    rng = np.random.default_rng(seed)
    truth = np.array([name or "" for name in recording.truth], object)
    labelled = np.flatnonzero(truth != "")
    cut = labelled[int(LABELLED_SHARE * len(labelled))]
    given = np.where(np.arange(len(truth)) < cut, truth, "")
    taught = Experiment(recording, given, cut)
    yield "taught", taught.score(recording.rows)
    yield "few", Experiment(recording, _few_of(given, rng), cut).score(recording.rows)
    yield "outages", taught.score(_with_outages(recording, cut, rng))


def measure(recordings: Mapping[str, Recording]) -> Iterator[Goal | str]:
    results: dict[str, list[Result]] = {trial: [] for trial in ERROR_GOALS}
    for name, recording in recordings.items():
        for trial, result in trials(recording):
            results[trial].append(result)
            yield (
                f"{name}, {trial}: error {result.errors[WHOLE]:.1%} against"
                f" {result.rival_error:.1%} ({result.rival}); sets miss"
                f" {result.missed:.1%}, of one class"
                f" {result.missed_of_a_class:.0%}; width {result.width:.2f}"
            )
    yield f"Error over the rival's, as a geometric mean, in the trials {', '.join(results)}:"
    for part in (*ABLATIONS, NO_ARC):
        yield f"  {part:<28}" + "".join(f"{_ratio(own, part):6.2f}" for own in results.values())
    for trial, own in results.items():
        ratio, width = _ratio(own, WHOLE), np.mean([result.width for result in own])
        rash = sum(
            r.missed > MOST_MISSED or r.missed_of_a_class > MOST_MISSED_OF_A_CLASS for r in own
        )
        goal, widest = ERROR_GOALS[trial], WIDTH_GOALS[trial]
        yield Goal(f"{trial}: error {ratio:.2f} of the rival's; goal {goal}", ratio <= goal)
        yield Goal(f"{trial}: sets miss too often on {rash} of {len(own)}; goal 0", not rash)
        yield Goal(f"{trial}: sets are {width:.2f} wide; goal {widest}", bool(width <= widest))
    ratio = _ratio(results["taught"], PAPERS)
    yield Goal(f"taught, {PAPERS}: error {ratio:.2f} of the rival's; goal 1.0", ratio <= 1)


def _ratio(results: list[Result], part: str) -> float:
    ratios = [(r.errors[part] + SMOOTHING) / (r.rival_error + SMOOTHING) for r in results]
    return float(np.exp(np.log(ratios).mean()))


def _few_of(given: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A short piece from each of a few runs of each class."""
    runs = np.split(np.arange(len(given)), np.flatnonzero(given[1:] != given[:-1]) + 1)
    few = np.full(len(given), "", object)
    for name in sorted(set(given) - {""}):
        own = [run for run in runs if given[run[0]] == name]
        for pick in rng.permutation(len(own))[:FEW_STRETCHES]:
            first = rng.integers(max(len(own[pick]) - FEW_ROWS, 0) + 1)
            few[own[pick][first : first + FEW_ROWS]] = name
    return few


def _with_outages(recording: Recording, cut: int, rng: np.random.Generator) -> np.ndarray:
    """After the labels, a third of the nodes are dead at any time."""
    nodes, owners = np.unique([node for node, _ in recording.channels], return_inverse=True)
    rows, dying = recording.rows.copy(), round(len(nodes) / 3)
    for first in range(cut, len(rows), OUTAGE_ROWS):
        dead = np.isin(owners, rng.choice(len(nodes), dying, replace=False))
        rows[first : first + OUTAGE_ROWS, dead] = np.nan
    return rows
