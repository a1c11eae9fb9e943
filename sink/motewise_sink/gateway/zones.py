"""One zone as the sink runs it: the algorithms' `Zone`, kept in step with the store and MQTT."""

import math

from motewise.core import protocol
from motewise.stream.answer import Answer
from motewise.stream.history import lead_in_s
from motewise.stream.zone import Zone
from motewise_sink.gateway.alerts import Alert, Alerts, Key
from motewise_sink.gateway.context import Context
from motewise_sink.gateway.sources import Fault, SourceState
from motewise_sink.gateway.status import ZoneStatus
from motewise_sink.gateway.training import longest_hold_s, standing_readings
from motewise_sink.messages import AnswerMessage, Message, encode, envelope, millis
from motewise_sink.store.reader import Body

QUALITY_WINDOW_S = 300
QUALITY_WINDOW_TICKS = 20
INSPECTIONS_PER_ALERT = 10
MAX_AWAY_S = 600  # after a longer stop, what an on-change device last said is not believed
LOOKS_PER_WAIT = 5
MARGIN_S = 1e-5  # against rounding
WARM_UP_FRAMES = 15_000  # among all zones; it bounds the time that a start takes


class ZoneRunner:
    def __init__(self, context: Context, name: str, now: float) -> None:
        self.name = name
        self.config = config = context.site.zones[name]
        self.settings = config.settings()
        self.alerts = Alerts(protocol.zone_topic(context.site.root, name, "alerts"), context.out)
        self.sources = {
            source.name: SourceState(
                source,
                "node" if source.name in config.nodes else "relay" if source.relay else "device",
                config.tick_s,
                context.site.limits.messages_per_s,
            )
            for source in config.sources()
        }
        self.answer: AnswerMessage | None = None
        self.model_version: int | None = None
        self.training = False
        self.training_error: str | None = None
        self._context = context
        self._answer_topic = protocol.zone_topic(context.site.root, name, "answer")
        self._backlog_ticks: set[int] = set()
        self.zone = Zone(self.settings, config.sources())
        self.reset_timers(now)

    def reset_timers(self, now: float) -> None:
        self._faults_since: dict[Key, float] = {}
        self.due = self._inspect_at = now
        self._quality_at = now + self._quality_window_s
        for state in self.sources.values():
            state.watched_since, state.last_seen = now, state.last_seen and now
            state.sampled = 0.0

    def resume(self, now: float) -> None:
        """Take up where the store ends. The stored models must be installed first."""
        store = self._context.store
        if stopped := store.fact("clock"):
            self._warm_up(now)
            self.was_away(stopped, now)
        for label in store.labels(self.name, now):
            self.zone.advance(now - self.config.tick_s)  # or it would take the label for the past
            self.zone.label(*label)
        if unseen_s := store.unlearned_s(self.name, now):
            self.zone.schedule.changed(math.ceil(unseen_s / self.config.tick_s), now)

    def was_away(self, at: float, now: float) -> None:
        """Keep what on-change devices last said, unless the sink may have missed a change."""
        store = self._context.store
        unheard = [state.source for state in self.sources.values() if not state.frames]
        for name, _, readings in standing_readings(store, unheard, math.inf):
            if now - at > MAX_AWAY_S and any(value is not None for value in readings.values()):
                readings = dict.fromkeys(readings)
                store.add_device_frame(self.name, at, name, encode(Body(readings)))
                self.zone.silence(name)
            self.sources[name].readings = dict(readings)

    def _warm_up(self, now: float) -> None:
        """Live the last ticks again, so that a restart answers at once and knows what stands."""
        store, last_tick = self._context.store, now - self.config.tick_s
        sources = [state.source for state in self.sources.values()]
        share = WARM_UP_FRAMES // len(self._context.site.zones)
        start = now - lead_in_s(self.settings)
        first = store.time_of_newest(self.name, share, now, start - longest_hold_s(sources))
        self.zone.advance(min(max(start, first), last_tick))
        for name, at, readings in standing_readings(store, sources, first):
            self.zone.add(name, at, readings)
        for at, name, _, _, body in store.frames(self.name, first, now):
            if name in self.sources:
                self.zone.add(name, at, body.r, body.m, body.model)
        while self.zone.advance(last_tick):
            pass
        self.zone.quality()

    def advance(self, now: float) -> list[Answer]:
        wait_s = self.config.wait_s
        tick_end = self.zone.due - wait_s
        # The zone would take a step back of over a tick for a change of the clock.
        waiting = tick_end <= now < self.zone.due and wait_s < self.config.tick_s
        early = waiting and self._has_all(tick_end)
        answers = self.zone.advance(self.zone.due + MARGIN_S if early else now)
        self.due = self.zone.due - wait_s
        if self.due <= now:
            self.due = min(now + wait_s / LOOKS_PER_WAIT, self.zone.due)
        if now >= self._quality_at:
            self._report_quality(now)
        if now >= self._inspect_at:
            self._inspect(now)
        return answers

    def _has_all(self, tick_end: float) -> bool:
        """Whether no frame of the tick can still be on its way, so that waiting gains nothing."""
        return all(
            state.kind == "device"  # timed on arrival, and so never late
            or state.presence == "offline"
            or state.sampled + (state.source.period_s or 0) >= tick_end
            for state in self.sources.values()
        )

    def record(self, answer: Answer) -> AnswerMessage:
        """Store an answer and make it the latest."""
        self.answer = _message(answer)
        self._payload = encode(self.answer)
        self._context.store.add_answer(self.name, answer.at, self._payload)
        self._context.counters["answers"] += 1
        return self.answer

    def publish_answer(self) -> None:
        if self.answer:
            self._context.out.append(Message(self._answer_topic, self._payload, retain=True))

    def note_backlog(self, at: float) -> None:
        if self._context.store.has_room:
            self._backlog_ticks.add(int(at // self.config.tick_s))

    def learn_from_backlog(self, now: float) -> None:
        """Ask for training if committed backlog falls in labelled time."""
        if self._backlog_ticks:
            times = [(tick + 0.5) * self.config.tick_s for tick in self._backlog_ticks]
            self._backlog_ticks = set()
            timeline = self._context.store.timeline(self.name, min(times), max(times))
            if labelled := sum(timeline.at(time) is not None for time in times):
                self.zone.schedule.changed(labelled, now)

    def status(self, now: float) -> ZoneStatus:
        store = self._context.store
        _, until, label = next(store.timeline(self.name, now).pieces(now, math.inf))
        return ZoneStatus(
            name=self.name,
            classes=list(self.config.classes) or store.labelled_classes(self.name),
            answer=self.answer,
            sources=[state.status(now) for state in self.sources.values()],
            alerts=self.alerts.active,
            label=label,
            label_until=until if label else None,
            model_version=self.model_version,
            training=self.training,
            training_note=store.learning(self.name).note,
        )

    @property
    def _quality_window_s(self) -> float:
        return max(QUALITY_WINDOW_S, QUALITY_WINDOW_TICKS * self.config.tick_s)

    def _report_quality(self, now: float) -> None:
        self._quality_at = now + self._quality_window_s
        report = {
            name: {field: round(value, 4) for field, value in quality._asdict().items()}
            for name, quality in self.zone.quality().items()
        }
        for name, state in self.sources.items():
            state.quality = report.get(name)
        topic = protocol.zone_topic(self._context.site.root, self.name, "quality")
        self._context.out.append(Message(topic, envelope(t=millis(now), sources=report), True))

    def _inspect(self, now: float) -> None:
        """Raise an alert for each fault that every inspection has found for `alert_after_s`."""
        after_s = self.config.alert_after_s
        self._inspect_at = now + after_s / INSPECTIONS_PER_ALERT
        since, lasting = {}, {}
        for source, (kind, channel, text) in self._faults(now):
            key = kind, source, channel
            since[key] = self._faults_since.get(key, now)
            if now - since[key] >= after_s:
                lasting[key] = Alert(kind, text, millis(since[key]), source, channel)
        self._faults_since = since
        self.alerts.replace(lasting)

    def _faults(self, now: float) -> list[tuple[str | None, Fault]]:
        faults: list[tuple[str | None, Fault]] = [
            (name, fault) for name, state in self.sources.items() for fault in state.faults(now)
        ]
        for name in self.answer.lying if self.answer else ():
            faults.append((name, ("lying", None, f"{name} keeps contradicting the other sources")))
        if self.training_error:
            faults.append((None, ("training", None, f"{self.name}: {self.training_error}")))
        return faults


def _message(answer: Answer) -> AnswerMessage:
    return AnswerMessage(
        protocol.VERSION,
        millis(answer.at),
        answer.best,
        answer.classes,
        {name: round(value, 5) for name, value in answer.proba.items()},
        {name: round(value, 5) for name, value in answer.mass.items()},
        round(answer.ignorance, 5),
        round(answer.conflict, 5),
        answer.reason,
        answer.dead,
        answer.dissenting,
        answer.lying,
        list(answer.repairs),
    )
