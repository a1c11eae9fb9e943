"""The one owner of a zone's training: what is new, when to train, and which models are in use.

The store keeps what must outlast a restart, and only a rollback changes that behind its back.
"""

import logging
import math
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import NamedTuple

import msgspec

from motewise.core.errors import InputError
from motewise.stream.fusion.models import ZoneModels
from motewise.stream.results import Keep, Outcome
from motewise.stream.settings import Source
from motewise.stream.zone.core import Zone
from motewise.stream.zone.schedule import RetrainSchedule
from motewise_sink.gateway.ports import Ports
from motewise_sink.gateway.training import Job, Trainer
from motewise_sink.labels import progress
from motewise_sink.labels.classes import ZoneClasses
from motewise_sink.labels.progress import FirstLabels, Progress
from motewise_sink.store import StoreError, actions
from motewise_sink.store.reader import Learning

log = logging.getLogger(__name__)

RETRY_S = (300, 6 * 3600)  # the first and the longest wait after a training that failed
OUTRANKED = "a training is dropped, as a rollback came meanwhile"


class _Running(NamedTuple):
    began: Learning
    design: bytes
    future: Future[Outcome]


class Learner:
    """`offer` is given the nodes' model files, by name, whenever the models in use change."""

    def __init__(
        self,
        ports: Ports,
        name: str,
        zone: Zone,
        offer: Callable[[Mapping[str, bytes], float], None],
    ) -> None:
        self.version: int | None = None  # of the models in use
        self.error: str | None = None  # of the last training
        self.classes = ZoneClasses(ports.store, name, zone.settings.classes)
        self._ports, self._store = ports, ports.store
        self._name, self._zone, self._offer = name, zone, offer
        self._tick_s = zone.settings.tick_s
        self._schedule = RetrainSchedule(zone.settings)
        self._running: _Running | None = None
        self._retry_at = math.inf
        self._retry_s = RETRY_S[0]
        self._resized: int | None = None  # the last version that a node found too large
        self._backlog_ticks: set[int] = set()
        self._held = False  # by a rollback
        self._first_labels: FirstLabels | None = None
        zone.on_labelled = self._schedule.changed

    @property
    def is_training(self) -> bool:
        return self._running is not None

    def progress(self, now: float) -> Progress:
        """It reads the store only after a change of labels, as the page asks every second."""
        if self._held:
            return progress.held(self.version)
        if self.error and not self.is_training:
            return progress.failed(self.error, max(self._retry_at, now))
        if lack := self._lack(now):
            return lack
        if self.is_training:
            return progress.training(self.version)
        if self.is_due(now) and (other := self._ports.zone_in_training()):
            return progress.queued(other)
        due_at = min(self._retry_at, self._schedule.due_at(self._zone.running_ticks))
        if due_at < math.inf:
            return progress.waiting(self.version, max(due_at, now))
        return progress.settled(self.version)

    def _lack(self, now: float) -> Progress | None:
        """Why the labels are not yet enough for a first model."""
        if self.version is not None:
            return None
        if self._first_labels is None:
            config = self._ports.site.zones[self._name]
            self._first_labels = FirstLabels(self._store, self._name, config)
        return self._first_labels.lack(self._store.latest(now))

    def load_first_models(self, now: float) -> None:
        """Train anew if the site file does not say what it said at the last training."""
        self.load_models(now)
        design = self._store.fact(f"design {self._name}")
        if not design and self._held:  # after a rename, which is no change
            self._store.set_fact(f"design {self._name}", design := self._design())
        if design != self._design() and self._store.labelled_classes(self._name):
            self.train_soon(now)

    def take_over(self, previous: "Learner") -> None:
        """A failure stands until a training succeeds. The reload may have mended it, so try now."""
        if previous.error and not self._held:
            self.error, self._retry_at = previous.error, -math.inf

    def train_soon(self, now: float) -> None:
        self._retry_at = min(self._retry_at, now)

    def note_oversized(self, now: float) -> None:
        """A node cannot take its model. One training is enough to mend that, if any is."""
        if self._resized != self.version and not self.is_training and not self._held:
            self._resized = self.version
            self.train_soon(now)

    def load_models(self, now: float) -> None:
        """Put the store's choice of models in use."""
        self._held = actions.rollback_holds(self._store, self._name)
        if self._held:
            self._retry_at, self.error = math.inf, None
        version, models = self._store.learning(self._name).version, None
        if version == self.version:
            return
        try:
            if version is None:
                self._zone.forget_classes(set(self._zone.classes).difference(self.classes.names))
            else:
                models = ZoneModels.from_bytes(self._store.model_data(version) or b"")
                self._zone.install(models)
                self._schedule.learned = max(self._schedule.learned, len(models.lessons.ticks))
        except InputError as error:
            log.warning(
                "%s: cannot use model %s, so it trains anew: %s", self._name, version, error
            )
            self.train_soon(now)
            return
        self.version = version
        self._offer(models.node_models if models else {}, now)

    def resume(self, now: float) -> None:
        """Take up the labels that still run, and what changed while the sink was away."""
        self._first_labels = None  # the labels may have been dated anew
        for label in [] if self._store.in_doubt else self._store.labels(self._name, now):
            self._zone.advance(now - self._tick_s)  # or it would take the label for the past
            self._tell(*label)
        if unseen_s := self._store.unlearned_s(self._name, self._store.latest(now)):
            self._schedule.changed(math.ceil(unseen_s / self._tick_s), now)

    def relabel(self, spans: list[tuple[float, float]], now: float) -> None:
        """The store's labels have changed within these spans."""
        self._held = actions.rollback_holds(self._store, self._name)
        self._first_labels = None
        spans = sorted(spans)
        timeline = self._store.timeline(self._name, spans[0][0], max(end for _, end in spans))
        told_to, met = -math.inf, set()
        for start, end in spans:
            if end > told_to:
                for piece in timeline.pieces(max(start, told_to), end):
                    self._tell(*piece)
                    met.add(piece[2])
                told_to = end
        if gone := self.classes.refresh(filter(None, met)):
            # The trees cannot forget a class, so they go back to how they were trained.
            self._zone.forget_classes(gone)
            self.version = None
            self.load_models(now)
            if self.is_training or gone.intersection(self._zone.classes):
                self.train_soon(now)

    def _tell(self, start: float, end: float, name: str | None) -> None:
        if self._store.in_doubt:  # as long past, so that it meets no tick to come
            start, end = start - end, 0
        classes = self._zone.settings.classes
        self._zone.label(start, end, name if not classes or name in classes else None)

    def note_backlog(self, at: float) -> None:
        self._backlog_ticks.add(int(at // self._tick_s))

    def committed(self, now: float) -> None:
        """Backlog that falls in labelled time is new to learn from."""
        if self._backlog_ticks:
            times = [(tick + 0.5) * self._tick_s for tick in self._backlog_ticks]
            self._backlog_ticks = set()
            timeline = self._store.timeline(self._name, min(times), max(times))
            if labelled := sum(timeline.at(time) is not None for time in times):
                self._schedule.changed(labelled, now)

    def clock_jumped(self, jump_s: float) -> None:
        self._schedule.shift(jump_s)
        self._retry_at += jump_s

    def is_due(self, now: float) -> bool:
        if now >= self._retry_at:
            return True
        # A training that cannot give a model would only put off the first that can.
        return self._schedule.due(now) and not (self._held or self.error or self._lack(now))

    def start(self, trainer: Trainer, sources: list[Source], last_action: int, now: float) -> None:
        """Begin a training. All that it should learn from must be committed."""
        self._retry_at = math.inf
        self._schedule.started(now)
        now = self._store.latest(now)
        began = Learning(self._store.learning(self._name).version, now, last_action)
        job = Job(
            self._name, self._zone.settings, sources, now, self.version, self._zone.channel_count
        )
        self._running = _Running(began, self._design(), trainer.submit(job))

    def collect(self, now: float) -> None:
        """Store and install the outcome of the training, if it has ended."""
        if self._running is None or not self._running.future.done():
            return
        (began, design, future), self._running, self.error = self._running, None, None
        try:
            outcome = future.result()
            counts = self._store.record_training(self._name, began, outcome)
        except (OSError, StoreError) as error:
            self.error = f"training failed: {error}"
            log.error("%s: %s", self._name, self.error)
            self._retry_at = now + self._retry_s
            self._retry_s = min(2 * self._retry_s, RETRY_S[1])
            return
        self._retry_s = RETRY_S[0]
        log.info("%s: %s", self._name, outcome.note if counts else OUTRANKED)
        self._ports.count("trainings")
        self._store.set_fact(f"design {self._name}", design)
        if not isinstance(outcome, Keep):
            self.load_models(now)
        if self.version is None:
            self._schedule.gave_no_model()

    def _design(self) -> bytes:
        """All that a training takes from the site file."""
        config = self._ports.site.zones[self._name]
        channels = [(one.name, [c.name for c in one.channels]) for one in config.outside()]
        return msgspec.json.encode((self._zone.settings, config.nodes, config.relays, channels))
