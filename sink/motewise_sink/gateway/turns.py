"""Tells the zones of committed commands, and lets them train one at a time, in turn."""

from collections import defaultdict

from motewise_sink.gateway.commits import Committer
from motewise_sink.gateway.training import Trainer
from motewise_sink.gateway.zones import ZoneRunner
from motewise_sink.store import Store, actions


class TrainingTurns:
    def __init__(self, store: Store, trainer: Trainer, commits: Committer) -> None:
        self._store, self._trainer, self._commits = store, trainer, commits
        self._action = actions.last_action(store)  # the last that the zones know of
        self._zones: dict[str, ZoneRunner] = {}
        self._queue: list[ZoneRunner] = []  # the last one's turn was the latest

    def arrange(self, zones: dict[str, ZoneRunner]) -> None:
        self._zones = zones
        self._queue = sorted(zones.values(), key=lambda runner: runner.learner.is_training)

    def zone_in_training(self) -> str | None:
        return next((last.name for last in self._queue[-1:] if last.learner.is_training), None)

    def advance(self, now: float) -> None:
        self.follow_actions(now)
        while self._queue:
            latest = self._queue[-1].learner
            latest.collect(now)
            if latest.is_training or now < self._commits.retry_at:
                return
            runner = next((zone for zone in self._queue if zone.learner.is_due(now)), None)
            if runner is None or not self._commits.flush(now):
                return
            self._queue.remove(runner)
            self._queue.append(runner)
            runner.learner.start(self._trainer, runner.described_sources, self._action, now)

    def follow_actions(self, now: float) -> None:
        """Take in the commands that this or any other process has committed."""
        relabelled: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for action, zone, span in actions.changes_after(self._store, self._action):
            self._action = action
            if zone in self._zones and span:
                relabelled[zone].append(span)
            elif zone in self._zones:
                self._zones[zone].learner.load_models(now)
        for zone, spans in relabelled.items():
            self._zones[zone].learner.relabel(spans, now)
