"""Keeps the zones in step with the labels and models in the store, and decides when to train."""

import logging
import math
import sqlite3
from collections import defaultdict
from concurrent.futures import Future
from typing import NamedTuple

from motewise.core.errors import InputError
from motewise.stream.models import ZoneModels
from motewise_sink.gateway.context import Context
from motewise_sink.gateway.nodes import NodeLink
from motewise_sink.gateway.training import Job, Outcome, Trainer
from motewise_sink.gateway.zones import ZoneRunner
from motewise_sink.labels.commands import last_action
from motewise_sink.store.reader import Learning

log = logging.getLogger(__name__)

RETRY_S = 300  # after a training that failed


class _Running(NamedTuple):
    runner: ZoneRunner
    seen: Learning  # the state of the store when it began
    future: Future[Outcome]


class Learner:
    def __init__(
        self,
        context: Context,
        trainer: Trainer,
        zones: dict[str, ZoneRunner],
        nodes: dict[str, NodeLink],
        now: float,
    ) -> None:
        self._context = context
        self._store = context.store
        self._trainer = trainer
        self._zones = zones
        self._nodes = nodes
        self._action = last_action(self._store)
        self._running: _Running | None = None
        self._turns = list(zones.values())  # the zone that has waited longest comes first
        self._retry_at: dict[str, float] = {}
        for runner in zones.values():
            models = self._load_models(runner, now)
            if models and not _fits(models, runner):
                self._retry_at[runner.name] = now

    def follow_actions(self, now: float) -> None:
        """Take in the commands that this or any other process has committed."""
        changes: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for action, zone, start, reach in self._store.db.execute(
            "SELECT actions.id, actions.zone, start, reach FROM actions"
            " LEFT JOIN labels ON action = labels_of WHERE actions.id > ? ORDER BY actions.id",
            [self._action],
        ).fetchall():
            self._action = action
            if zone in self._zones and start is None:
                self._load_models(self._zones[zone], now)
            elif zone in self._zones:
                changes[zone].append((start, reach))
        for zone, spans in changes.items():
            self._relabel(self._zones[zone], spans)

    def next_due(self, now: float) -> ZoneRunner | None:
        if self._running is None:
            for runner in self._turns:
                retry = now >= self._retry_at.get(runner.name, math.inf)
                if retry or runner.zone.schedule.due(now):
                    return runner
        return None

    def start(self, runner: ZoneRunner, now: float) -> None:
        """Begin a training. All that it should learn from must be committed."""
        self._turns.remove(runner)
        self._turns.append(runner)
        self._retry_at.pop(runner.name, None)
        runner.zone.schedule.started(now)
        runner.training = True
        sources = [state.source for state in runner.sources.values()]
        job = Job(runner.name, runner.settings, sources, now, runner.model_version)
        seen = Learning(self._store.learning(runner.name).version, now, self._action)
        self._running = _Running(runner, seen, self._trainer.submit(job))

    def collect(self, now: float) -> None:
        """Store and install the outcome of the training, if it has ended."""
        if self._running is None or not self._running.future.done():
            return
        (runner, seen, future), self._running = self._running, None
        runner.training, runner.training_error = False, None
        try:
            outcome = future.result()
            learning = seen._replace(note=outcome.note)
            self._store.record_training(runner.name, learning, outcome.models)
        except (OSError, sqlite3.Error) as error:
            runner.training_error = f"training failed: {error}"
            log.error("%s: %s", runner.name, runner.training_error)
            self._retry_at[runner.name] = now + RETRY_S
            return
        log.info("%s: %s", runner.name, outcome.note)
        self._context.counters["trainings"] += 1
        if outcome.models is not None:
            self._load_models(runner, now)

    def _relabel(self, runner: ZoneRunner, spans: list[tuple[float, float]]) -> None:
        spans.sort()
        timeline = self._store.timeline(runner.name, spans[0][0], max(end for _, end in spans))
        told_to = -math.inf
        for start, end in spans:
            if end > told_to:
                for piece in timeline.pieces(max(start, told_to), end):
                    runner.zone.label(*piece)
                told_to = end

    def _load_models(self, runner: ZoneRunner, now: float) -> ZoneModels | None:
        version = self._store.learning(runner.name).version
        if version == runner.model_version:
            return None
        models = None
        try:
            if version is None:
                runner.zone.unlearn()
            else:
                models = ZoneModels.from_bytes(self._store.model_data(version) or b"")
                runner.zone.install(models)
        except InputError as error:
            log.error("%s: cannot use model %s, so it trains anew: %s", runner.name, version, error)
            self._retry_at.setdefault(runner.name, now)
            return None
        runner.model_version = version
        for name in runner.config.nodes:
            self._nodes[name].offer(models.node_models.get(name, b"") if models else b"", now)
        return models


def _fits(models: ZoneModels, runner: ZoneRunner) -> bool:
    """Whether the site file still says what it said when the models were trained."""
    config = runner.config
    return (
        (models.tick_s, models.risk) == (config.tick_s, config.risk)
        and set(models.classes) <= set(config.classes or models.classes)
        and set(models.panel.sources) <= set(runner.sources)
    )
