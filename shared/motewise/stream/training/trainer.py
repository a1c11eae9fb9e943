"""Trains a candidate for a zone, and keeps it only if it beats the models in use."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from motewise.stream import history as histories
from motewise.stream.fusion.discounts import withhold
from motewise.stream.fusion.memory import Memory
from motewise.stream.fusion.panel import Evidence, Hearing, Panel
from motewise.stream.fusion.zone_model import Networks
from motewise.stream.history import UNLABELLED, History, Label, Sample
from motewise.stream.models import Lessons, ZoneModels
from motewise.stream.repair import Repairer
from motewise.stream.results import Keep, Outcome, Replace, Withdraw
from motewise.stream.settings import Source, ZoneSettings
from motewise.stream.training import members, rehearsal
from motewise.stream.training.forest import fit_forest
from motewise.stream.training.weighing import fit_discounts

MIN_ROWS_A_CLASS = rehearsal.FOLDS
TREES, TRIAL_TREES = 40, 14
TRIAL_OUTAGE_TICKS = 60


class Trial(NamedTuple):
    """Rows that are played in a row to a panel that has not seen them."""

    origin: np.ndarray
    measured: np.ndarray
    repaired: np.ndarray


def train(
    settings: ZoneSettings,
    sources: Sequence[Source],
    samples: Iterable[Sample],
    labels: Sequence[Label],
    now: float,
    previous: bytes | None,
) -> Outcome:
    history = histories.align(settings, sources, samples, labels, now)
    counts = np.bincount(history.truth[history.truth != UNLABELLED], minlength=1)
    old = ZoneModels.from_bytes(previous) if previous else None
    if np.count_nonzero(counts >= MIN_ROWS_A_CLASS) < 2:
        note = f"needs two classes with {MIN_ROWS_A_CLASS} labelled ticks each"
        return Withdraw(note) if old and _mistaught(old, labels, now) else Keep(note)
    unfit = _why_unfit(old, history, settings, labels, now) if old else "the first models"
    fresh = history.truth != UNLABELLED
    if old and not unfit:
        fresh &= ~np.isin(history.ticks, old.lessons.ticks)
        if not fresh.any():
            return Keep("no new labels")
    with threadpool_limits(1):  # the same result on any machine, and a core left for the sink
        candidate = Candidate(history, settings, {s.name for s in sources if s.relay})
        if old and not unfit:
            new_score, old_score = candidate.score(fresh), candidate.score(fresh, old)
            unfit = f"Brier score {new_score:.3f} against {old_score:.3f} on held-out stretches"
            if new_score >= old_score:
                return Keep(f"no better: {unfit}")
        return Replace(unfit, candidate.finish().to_bytes())


def _why_unfit(
    old: ZoneModels, history: History, settings: ZoneSettings, labels: Sequence[Label], now: float
) -> str:
    """Why no comparison is needed; empty if the old models still fit the site and its labels."""
    if (old.tick_s, old.risk) != (settings.tick_s, settings.risk):
        return "the settings changed"
    if old.classes != history.classes:
        return "the classes changed"
    if old.panel.channels != history.channels:
        return "the sensors changed"
    return "a label was changed or withdrawn" if _mistaught(old, labels, now) else ""


def _mistaught(old: ZoneModels, labels: Sequence[Label], now: float) -> bool:
    pieces = histories.labelled_pieces(labels, old.tick_s, now)
    names = histories.names_at(old.lessons.ticks, pieces)
    return bool((names != np.array(old.classes, object)[old.lessons.truth]).any())


class Candidate:
    """Cross-validated on creation; `finish` then fits it to everything."""

    def __init__(self, history: History, settings: ZoneSettings, relays: set[str]) -> None:
        self._settings, self._relays = settings, relays
        self._raw = history.rows
        measured = Repairer(history.channels, "auto").repair(history.rows).measured
        self._history = replace(history, rows=measured)
        self._rng = np.random.default_rng(0)
        self._labelled = history.truth != UNLABELLED
        self._stretches = rehearsal.stretches(history.truth)
        self._scaling = rehearsal.fit_scaling(measured, history.truth)
        self._owners = np.unique([s for s, _ in history.channels], return_inverse=True)[1]
        self._examples = rehearsal.examples(
            measured, history.truth, self._owners, self._scaling, self._rng
        )
        self._networks: list[Networks] = []
        self._trials: list[Trial] = []
        self._record = self._cross_validate()
        self._origin = np.concatenate([t.origin[self._labelled[t.origin]] for t in self._trials])
        self._discounts = fit_discounts(
            self._record,
            history.truth[self._origin],
            len(history.channels),
            self._stretches.max() + 1,
            settings.risk,
        )

    def score(self, rows: np.ndarray, rival: ZoneModels | None = None) -> float:
        """The Brier score over those rows in the trials: the candidate's, or the rival's."""
        discounts, record = self._discounts, self._record
        if rival:
            discounts = rival.discounts
            record = _joined([self._hear(rival.panel, trial) for trial in self._trials])
        errors = withhold(*discounts.combine(record))
        errors[np.arange(len(errors)), self._history.truth[self._origin]] -= 1
        return float((errors[rows[self._origin]] ** 2).sum(axis=1).mean())

    def finish(self) -> ZoneModels:
        history, settings = self._history, self._settings
        panel = self._panel(
            self._labelled,
            members.side_by_side(self._networks),
            TREES,
            self._stretches[self._labelled],
        )
        lessons = Lessons(history.ticks[self._labelled], history.truth[self._labelled])
        return ZoneModels(panel, self._discounts, lessons, settings.tick_s, settings.risk)

    def _cross_validate(self) -> Evidence:
        history, heard = self._history, []
        fold_of = rehearsal.folds(history.truth)
        for fold in range(rehearsal.FOLDS):
            taught = self._labelled & (fold_of != fold)
            network = members.fit_network(*self._taught(taught), self._rng)
            panel = self._panel(taught, network, TRIAL_TREES)
            self._networks.append(network)
            for trial in self._plays(np.flatnonzero(fold_of == fold)):
                self._trials.append(trial)
                heard.append(self._hear(panel, trial))
        return _joined(heard)

    def _plays(self, origin: np.ndarray) -> Iterable[Trial]:
        """Once as it happened, then with outages: the more often, the fewer the rows."""
        for play in range(int(np.clip(4000 // len(origin), 3, 6))):
            dead = rehearsal.outages(len(origin), self._owners, TRIAL_OUTAGE_TICKS, self._rng)
            rows = np.where(dead & (play > 0), np.nan, self._raw[origin])
            mended = Repairer(self._history.channels, "auto").repair(rows)
            yield Trial(origin, mended.measured, mended.repaired)

    def _hear(self, panel: Panel, trial: Trial) -> Evidence:
        hearing = Hearing(panel, np.full(len(panel.sources), np.inf))
        evidence = hearing.hear(trial.measured, trial.repaired)
        return Evidence(*(part[self._labelled[trial.origin]] for part in evidence))

    def _taught(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        features, origin = self._examples
        kept = rows[origin]
        return features[kept], self._history.truth[origin[kept]], len(self._history.classes)

    def _panel(
        self,
        rows: np.ndarray,
        networks: Networks,
        trees: int,
        stretches: np.ndarray | None = None,
    ) -> Panel:
        history = self._history
        truth, readings = history.truth[rows], history.rows[rows]
        names = np.array(history.classes, object)[truth]
        node_models = {}
        for source, group in groupby(enumerate(history.channels), lambda entry: entry[1][0]):
            columns = {channel: column for column, (_, channel) in group}
            if source not in self._relays:
                own = readings[:, list(columns.values())]
                node_models[source] = members.fit_node(
                    own, names, list(columns), self._settings.risk, stretches
                )
        z, _ = Memory(self._scaling).features(readings, np.zeros(readings.shape, bool))
        counts = np.bincount(truth, minlength=len(history.classes)) + 1
        return Panel(
            history.channels,
            history.classes,
            counts / counts.sum(),
            self._scaling,
            fit_forest(*self._taught(rows), trees, self._rng),
            networks,
            members.fit_neighbours(z[:, : readings.shape[1]], truth, len(history.classes)),
            members.fit_tree(readings, names, self._rng),
            {source: model for source, model in node_models.items() if model},
        )


def _joined(parts: list[Evidence]) -> Evidence:
    return Evidence(*map(np.concatenate, zip(*parts, strict=True)))
