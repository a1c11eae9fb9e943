"""One zone as the sink runs it: the algorithms' `Zone`, with its sources, learner and alerts."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from motewise.core import protocol
from motewise.core.errors import InputError
from motewise.stream.labels import LEAD_IN_TICKS
from motewise.stream.results import Answer, Prompt
from motewise.stream.settings import Source, longest_standing_s
from motewise.stream.zone.core import Zone
from motewise_sink.edits.ledger import past_renames
from motewise_sink.gateway.alerts import Alerts
from motewise_sink.gateway.devices import DeviceRunner
from motewise_sink.gateway.learning import Learner
from motewise_sink.gateway.nodes import NodeRunner
from motewise_sink.gateway.ports import Ports
from motewise_sink.gateway.prompts import Prompter, is_news
from motewise_sink.gateway.sources import Fault, SourceRunner
from motewise_sink.gateway.status import ZoneStatus
from motewise_sink.gateway.troubles import Troubles
from motewise_sink.labels.current import running_label
from motewise_sink.messages import Message, encode, envelope, millis
from motewise_sink.store.redating import moved
from motewise_sink.timekeeping.judge import JUMP_S

ANSWER_DIGITS = 5
QUALITY_WINDOW_S = 300
QUALITY_WINDOW_TICKS = 20
LOOKS_PER_WAIT = 5
WARM_UP_TICKS = 64  # for a zone with no stored memory
WARM_UP_FRAMES = 15_000  # among all zones; it bounds the time that a start takes


class ZoneRunner:
    _quality_at: float
    _save_at: float

    def __init__(self, ports: Ports, name: str, now: float) -> None:
        """Takes up where the store ends."""
        self.name = name
        self.config = config = ports.site.zones[name]
        self.answer: Answer | None = None  # the last tick's, as it was published
        self.latest: Answer | None = None  # that, or a prompt answer which is newer
        self._ports = ports
        self._past_key = f"past {name}"
        self._answer_topic = self._topic("answer")
        self.zone = zone = Zone(config.settings(), config.sources())
        self.learner = Learner(ports, name, zone, self._offer)
        self.devices = {d.name: DeviceRunner(ports, name, zone, d, now) for d in config.outside()}
        self.nodes = {
            source.name: NodeRunner(ports, name, zone, source, self.learner.note_backlog, now)
            for source in config.sources()
            if source.name not in self.devices
        }
        self.sources: dict[str, SourceRunner] = {**self.nodes, **self.devices}
        alerts, after_s = Alerts(self._topic("alerts"), ports.publish), config.alert_after_s
        self.troubles = Troubles(
            ports.store, name, alerts, after_s, self.sources, self._faults, now
        )
        self._reset_timers(now)
        self.learner.load_first_models(now)
        self._stopped = stopped = ports.store.last_commit()
        if stopped:
            if ports.store.in_doubt or now < stopped - JUMP_S:
                self._start_cold(now)
            else:
                self._warm_up(now)
            for device in self.devices.values():
                device.was_away(stopped, now)
        else:
            self._recall()  # an import may have left a memory
        self.learner.resume(now)

    @property
    def alerts(self) -> Alerts:
        return self.troubles.alerts

    @property
    def classes(self) -> list[str]:
        """Those that its answers speak of."""
        return self.zone.classes

    @property
    def label_classes(self) -> list[str]:
        """Those that it offers for labels."""
        return self.learner.classes.names

    @property
    def colours(self) -> dict[str, int]:
        return self.learner.classes.colours(self.classes)

    @property
    def described_sources(self) -> list[Source]:
        """As the site lists them, with what the nodes have said of their pace."""
        return [runner.source for runner in self.sources.values()]

    @property
    def lookback_s(self) -> float:
        """How much of the time before a tick is needed to learn from it."""
        standing_s = longest_standing_s(self.described_sources, self.config.tick_s)
        lead_in_s = max(LEAD_IN_TICKS * self.config.tick_s, self.zone.hint_watch.reach_s)
        return lead_in_s + self.config.tick_s + standing_s

    def suits(self, ports: Ports) -> bool:
        """Whether another site says all the same of this zone."""
        old, new = self._ports.site, ports.site
        same = (old.root, old.limits, self.config) == (
            new.root,
            new.limits,
            new.zones.get(self.name),
        )
        return same and all(
            node.is_guest == (ports.homes[name] != self.name) for name, node in self.nodes.items()
        )

    def take_over(self, previous: "ZoneRunner | None", nodes: Mapping[str, NodeRunner]) -> None:
        """Carry on with what only the memory holds. `nodes` are from any zone before the reload."""
        for name, node in self.nodes.items():
            if name in nodes:
                node.take_over(nodes[name])
        if previous:
            self.answer = previous.answer
            self.troubles.take_over(previous.troubles)
            self.learner.take_over(previous.learner)
            for name, device in self.devices.items():
                if (old := previous.devices.get(name)) and old.config == device.config:
                    device.take_over(old)

    def withdraw(self) -> None:
        """Clear what the broker retains of it."""
        for kind in ("answer", "alerts", "quality"):
            self._ports.publish(Message(self._topic(kind), b"", retain=True))

    def clock_jumped(self, now: float, jump_s: float) -> None:
        self._reset_timers(now)
        self.learner.clock_jumped(jump_s)
        self.troubles.clock_jumped(jump_s)
        for source in self.sources.values():
            source.clock_jumped(jump_s)
        self.retime(now)
        for device in self.devices.values() if not self._ports.store.in_doubt else ():
            device.was_away(max(now - jump_s, self._stopped), now)

    def retime(self, now: float) -> None:
        """The present has another place among the stored labels, or none."""
        self.zone.skip_to(now)
        self.learner.resume(now)
        for node in self.nodes.values():
            node.retime()

    def advance(self, now: float) -> list[Answer]:
        """Do what is due. Pass each answer to `record`."""
        zone = self.zone
        answers = zone.advance(now)
        while zone.tick_end <= now < zone.due and self._has_all(zone.tick_end):
            answers += zone.close_early(now)
        self.due = zone.tick_end
        if self.due <= now:
            self.due = min(now + self.config.wait_s / LOOKS_PER_WAIT, zone.due)
        if now >= self._quality_at:
            self._report_quality(now)
        if now >= self._save_at:
            self._save_at = now + self._save_every_s
            self.save_past()
        if now >= self.troubles.due:
            self._inspect(now)
        return answers

    def save_past(self) -> None:
        self._ports.store.set_fact(self._past_key, self.zone.past.to_bytes(), patience_s=math.inf)

    def record(self, answer: Answer) -> Answer:
        """Store and publish an answer, and return it as it was published."""
        self.answer = answer.rounded(ANSWER_DIGITS)
        payload = encode(self.answer)
        store = self._ports.store
        at = answer.at + store.shift_s
        store.add_answer(self.name, at, moved(self.answer, at) if store.in_doubt else payload)
        self._ports.count("answers")
        self._ports.publish(Message(self._answer_topic, payload, retain=True))
        end = answer.at + self.config.tick_s
        if not (self.latest and 0 <= self.latest.at - end <= self.config.wait_s):
            self.latest = self.answer
        return self.answer

    def prompt(self, now: float) -> Prompt | None:
        """Answer the changes that wait, if that is due, and publish the answer if it is news."""
        if prompt := self.prompter.take(now):
            prompt = prompt._replace(answer=prompt.answer.rounded(ANSWER_DIGITS))
            if is_news(prompt.answer, self.latest):
                self._ports.publish(Message(self._topic("prompt"), encode(prompt.answer)))
            self.latest = prompt.answer
        return prompt

    def publish_again(self) -> None:
        if self.answer:
            self._ports.publish(Message(self._answer_topic, encode(self.answer), retain=True))
        self.alerts.publish()

    def status(self, now: float) -> ZoneStatus:
        store = self._ports.store
        label = running_label(store, self.name, now)
        return ZoneStatus(
            name=self.name,
            classes=self.label_classes,
            colours=self.colours,
            answer=self.latest,
            sources=[source.status(now) for source in self.sources.values()],
            alerts=self.alerts.active,
            troubles=self.troubles.present(now),
            renames=past_renames(store, self.name),
            label=label.name,
            label_until=label.changes_at if label.name else None,
            model_version=self.learner.version,
            training=self.learner.is_training,
            training_note=store.learning(self.name).note,
            learning=self.learner.progress(now),
            hints=self.zone.hints(),
        )

    def _topic(self, kind: str) -> str:
        return protocol.zone_topic(self._ports.site.root, self.name, kind)

    def _offer(self, models: Mapping[str, bytes], now: float) -> None:
        for name in self.config.nodes:
            self.nodes[name].offer(models.get(name), now)

    def _has_all(self, tick_end: float) -> bool:
        return all(source.has_sent_all(tick_end) for source in self.sources.values())

    def _reset_timers(self, now: float) -> None:
        self.due = now
        self.prompter = Prompter(self.zone)
        self._quality_at = now + self._quality_window_s
        self._save_at = now + self._save_every_s

    def _start_cold(self, now: float) -> None:
        """What is stored under a stale `now` is of another time."""
        store = self._ports.store
        for name, _, readings in store.standing_readings(
            self.described_sources, math.inf, self.name
        ):
            self.zone.add(name, now, readings)

    def _recall(self) -> None:
        with suppress(InputError):  # a damaged memory only starts afresh
            self.zone.past.restore(self._ports.store.fact(self._past_key) or b"")

    def _warm_up(self, now: float) -> None:
        """Live the last ticks again, so that a restart answers at once and knows what stands."""
        store, sources, tick_s = self._ports.store, self.described_sources, self.config.tick_s
        share = WARM_UP_FRAMES // len(self._ports.site.zones)
        self._recall()
        last_tick, remembered = now - tick_s, self.zone.past.at
        start = min(remembered if remembered > 0 else now - WARM_UP_TICKS * tick_s, last_tick)
        # The first tick that it lives again is the last one whose wait was not over at `start`.
        earliest = start - self.config.wait_s - tick_s - longest_standing_s(sources, tick_s)
        first = store.time_of_newest(self.name, share, now, earliest)
        self.zone.advance(min(max(start, first), last_tick))
        self._warm_up_hints(first, share)
        for name, at, readings in store.standing_readings(sources, first, self.name):
            self.zone.add(name, at, readings)
        for at, name, _, _, body in store.frames(self.name, first, now):
            if name in self.sources:
                self.zone.add(name, at, body.r, body.m, body.model)
        while self.zone.advance(last_tick):
            pass
        self.zone.quality()
        self.zone.changes.take()

    def _warm_up_hints(self, end: float, most_frames: int) -> None:
        """A hint may still last from before the ticks that are lived again."""
        store, watch = self._ports.store, self.zone.hint_watch
        if watch.reach_s:
            start = store.time_of_newest(self.name, most_frames, end, end - watch.reach_s)
            for sample in store.standing_readings(self.described_sources, start, self.name):
                watch.add(*sample)
            for frame in store.frames(self.name, start, end):
                watch.add(frame.source, frame.at, frame.body.r)

    @property
    def _quality_window_s(self) -> float:
        return max(QUALITY_WINDOW_S, QUALITY_WINDOW_TICKS * self.config.tick_s)

    @property
    def _save_every_s(self) -> float:
        """A start lives again the ticks that the stored memory lacks."""
        return max(QUALITY_WINDOW_S, WARM_UP_TICKS * self.config.tick_s)

    def _report_quality(self, now: float) -> None:
        self._quality_at = now + self._quality_window_s
        report = {
            name: {field: round(value, 4) for field, value in quality._asdict().items()}
            for name, quality in self.zone.quality().items()
        }
        for name, source in self.sources.items():
            source.note_quality(report.get(name))
        payload = envelope(t=millis(now), sources=report)
        self._ports.publish(Message(self._topic("quality"), payload, retain=True))

    def _inspect(self, now: float) -> None:
        if any(node.model_is_oversized for node in self.nodes.values()):
            self.learner.note_oversized(now)
        self.troubles.inspect(now)

    def _faults(self) -> Iterator[tuple[str | None, Fault]]:
        """Beside those that the sources know of themselves."""
        for name in self.answer.lying if self.answer else ():
            yield name, ("lying", None, f"{name} keeps contradicting the other sources")
        for name, channel in self.answer.rescaled if self.answer else ():
            text = f"{name} {channel} has left its range and is ignored; check its unit or scale"
            yield name, ("scale", channel, f"{text}, or give a label to accept the new one")
        for hint in self.zone.settings.hints:
            # The site file's check cannot know a node's channels.
            node = self.nodes.get(hint.source)
            if node and node.readings and hint.channel not in node.readings:
                text = f"a hint names {hint.channel!r}, which {node.name} does not report"
                yield node.name, ("hint", hint.channel, text)
        if self.learner.error:
            yield None, ("training", None, f"{self.name}: {self.learner.error}")
