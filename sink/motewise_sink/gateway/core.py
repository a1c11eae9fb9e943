"""The sink's logic. It takes time and messages, and returns messages; it has no socket or clock.

Its rules:
- A frame is confirmed to its node only after the commit that holds it.
- A message that breaks a limit or a format is counted and dropped, and changes nothing else.
- All methods belong to one thread. `Sink.call` lends them to others.
"""

import logging
import math
import sqlite3
from collections.abc import Callable

from paho.mqtt.matcher import MQTTMatcher

from motewise.core import protocol
from motewise.core.errors import InputError
from motewise.stream.answer import Answer
from motewise_sink import messages
from motewise_sink.config import Site
from motewise_sink.gateway.adapter import Adapter
from motewise_sink.gateway.alerts import Alerts
from motewise_sink.gateway.context import Context
from motewise_sink.gateway.devices import DeviceLink
from motewise_sink.gateway.learning import Learner
from motewise_sink.gateway.nodes import NodeLink
from motewise_sink.gateway.rate_limit import RateLimit
from motewise_sink.gateway.sources import SourceState
from motewise_sink.gateway.status import SiteStatus
from motewise_sink.gateway.training import InlineTrainer, Trainer
from motewise_sink.gateway.zones import ZoneRunner
from motewise_sink.labels import commands
from motewise_sink.messages import Message, Readings, Refused
from motewise_sink.store import Store

log = logging.getLogger(__name__)

WRITE_BYTES = 1 << 20  # a larger batch would hold answers up
BACKLOG_COMMIT_S = 0.2
COMMIT_RETRY_S = 5
POLL_S = 0.25  # for other processes' commands, and for trainings to start or end
REPEAT_LOG_S = 60

_Handler = Callable[[bytes, float, bool], None]


class Gateway:
    """With no `store` it keeps a temporary one; with no `trainer` it trains inline."""

    def __init__(
        self,
        site: Site,
        now: float,
        store: Store | None = None,
        trainer: Trainer | None = None,
        on_answer: Callable[[str, Answer], None] | None = None,
    ) -> None:
        self.site = site
        self.store = store or Store()
        self.started = now
        self.is_connected = False
        self.context = context = Context(site, self.store)
        self.counters = context.counters
        self.alerts = Alerts(site.sink_topic("alerts"), context.out)
        self.zones = {name: ZoneRunner(context, name, now) for name in site.zones}
        self._on_answer = on_answer
        self._nodes: dict[str, NodeLink] = {}
        self._devices: dict[str, DeviceLink] = {}
        self._routes: dict[str, tuple[RateLimit, _Handler]] = {}
        for runner in self.zones.values():
            for state in runner.sources.values():
                self._add_source(runner, state)
        trainer = trainer or InlineTrainer(self.store)
        self._learner = Learner(context, trainer, self.zones, self._nodes, now)
        for runner in self.zones.values():
            runner.resume(now)
        self._adapters: list[Adapter] = []
        self._listeners = MQTTMatcher()
        self._confirmed = self._retry_at = self._poll_at = self._zones_due = -math.inf
        self._unconfirmed = False  # frames are written whose nodes have not been told
        self._logged: dict[str, float] = {}

    def attach(self, adapter: Adapter) -> None:
        """Add an adapter, before connecting."""
        self._adapters.append(adapter)
        for pattern in set(adapter.filters):
            try:
                self._listeners[pattern].append(adapter)
            except KeyError:
                self._listeners[pattern] = [adapter]

    def subscriptions(self) -> dict[str, int]:
        """The QoS of each topic filter. Nodes need none: they resend until we confirm."""
        wanted = {protocol.up_topic(self.site.root, node, "+"): 0 for node in self._nodes}
        for adapter in sorted(self._adapters, key=lambda adapter: adapter.queued):
            wanted |= dict.fromkeys(adapter.filters, int(adapter.queued))
        return wanted

    def connected(self, now: float) -> None:
        self.is_connected = True
        self.context.out.append(Message(self.site.sink_topic("status"), b"online", retain=True))
        self.alerts.publish()
        for runner in self.zones.values():
            runner.publish_answer()
            runner.alerts.publish()
        for adapter in self._adapters:
            self.context.out.extend(adapter.connected(now))

    def receive(self, topic: str, payload: bytes, now: float, retained: bool = False) -> None:
        try:
            route = self._routes.get(topic)
            if route is None:
                self._offer_to_adapters(topic, payload, now, retained)
                return
            if len(payload) > protocol.MAX_UP_BYTES:
                raise Refused("oversized", f"more than {protocol.MAX_UP_BYTES} bytes")
            route[0].spend(now)
            route[1](payload, now, retained)
        except InputError as error:
            self._drop(topic, error, now)

    @property
    def due(self) -> float:
        """When `advance` next has work, unless a message brings some sooner."""
        return min(
            self._poll_at,
            self._commit_due(),
            self._zones_due,
            *(adapter.due for adapter in self._adapters),
        )

    def advance(self, now: float) -> list[Message]:
        """Do what is due, and return all that there is to publish."""
        if now >= min(self._zones_due, self._poll_at):
            self._advance_zones(now)
        for adapter in self._adapters:
            if now >= adapter.due:
                self.context.out.extend(adapter.advance(now))
        if now >= self._commit_due():
            self.commit(now)
        elif self.store.waiting_bytes >= WRITE_BYTES and now >= self._retry_at:
            self._write(now)
        if now >= self._poll_at:
            self._learn(now)
        out = self.context.out.copy()
        self.context.out.clear()
        return out

    def commit(self, now: float) -> bool:
        """Write what waits, then confirm it. Returns whether the store took it."""
        if not self._write(now):
            return False
        self._confirmed, self._unconfirmed, self.context.backlog_waits = now, False, False
        for node in self._nodes.values():
            node.confirm()
        for runner in self.zones.values():
            runner.learn_from_backlog(now)
        return True

    def _write(self, now: float) -> bool:
        try:
            self.store.commit(now)
        except sqlite3.DatabaseError as error:
            self._retry_at = now + COMMIT_RETRY_S
            trouble = f"cannot write the store {self.store.path}: {error}; nodes keep their frames"
            self.alerts.set("store", trouble, now)
            return False
        self.alerts.set("store", None, now)
        self.counters["commits"] += 1
        self._unconfirmed = True
        return True

    def command(
        self,
        zone: str,
        command: commands.Command,
        now: float,
        origin: str = "api",
        request: str | None = None,
    ) -> commands.Reply:
        """Commit a label, undo or rollback, and act on it. It raises as `commands.execute` does."""
        if self.store.paused and isinstance(command, commands.LabelNow):
            raise InputError("the sink's clock is not set yet, so it cannot tell when now is")
        reply = commands.execute(self.store, self.site, zone, command, now, origin, request)
        self.counters["commands"] += 1
        self._learner.follow_actions(now)
        return reply

    def feed(self, device: str, readings: Readings, now: float) -> None:
        """Take an outside device's readings. None is a gap; absent channels stand as they were."""
        self._devices[device].feed(readings, now)

    def set_offline(self, device: str, now: float) -> None:
        """An outside device is gone: its readings stand no longer. `feed` brings it back."""
        self._devices[device].set_offline(now)

    def clock_was_set(self, now: float) -> None:
        """`now` can be trusted from here on, so nodes are told the time."""
        if not self.context.clock_set:
            self.context.clock_set = True
            self._send_setups(now)

    def clock_jumped(self, now: float, jump_s: float) -> None:
        """Forget whatever was timed by the old clock."""
        self.started += jump_s
        self._confirmed = self._retry_at = self._poll_at = self._zones_due = -math.inf
        for runner in self.zones.values():
            runner.reset_timers(now)
            runner.was_away(now - jump_s, now)
        for node in self._nodes.values():
            node.reset_clock()
        for adapter in self._adapters:
            if adapter.due < math.inf:
                adapter.due = now
        self._send_setups(now)

    def status(self, now: float, zone: str | None = None) -> SiteStatus:
        """The state of the sink, and of every zone or only the named one."""
        return SiteStatus(
            name=self.site.name,
            now=now,
            started=self.started,
            connected=self.is_connected,
            clock_set=self.context.clock_set,
            store_bytes=self.store.used_bytes(),
            counters=dict(self.counters),
            alerts=self.alerts.active,
            zones={n: runner.status(now) for n, runner in self.zones.items() if zone in (None, n)},
        )

    def _add_source(self, runner: ZoneRunner, state: SourceState) -> None:
        if state.kind == "device":
            self._devices[state.name] = DeviceLink(self.context, runner, state)
            return
        node = self._nodes[state.name] = NodeLink(self.context, runner, state)
        for kind, handler in node.routes().items():
            self._routes[protocol.up_topic(self.site.root, state.name, kind)] = state.rate, handler

    def _send_setups(self, now: float) -> None:
        for node in self._nodes.values():
            node.update_setup(now)

    def _offer_to_adapters(self, topic: str, payload: bytes, now: float, retained: bool) -> None:
        if len(payload) > messages.MAX_OUTSIDE_BYTES:
            raise Refused("oversized", f"more than {messages.MAX_OUTSIDE_BYTES} bytes")
        listeners = dict.fromkeys(a for some in self._listeners.iter_match(topic) for a in some)
        if not listeners:
            raise Refused("unknown_topic", "nothing in the site reads it")
        for adapter in listeners:
            try:
                self.context.out.extend(adapter.receive(topic, payload, now, retained))
            except InputError as error:
                self._drop(topic, error, now)

    def _drop(self, topic: str, error: InputError, now: float) -> None:
        counter = error.counter if isinstance(error, Refused) else "malformed"
        self.counters[counter] += 1
        if abs(now - self._logged.get(counter, -math.inf)) >= REPEAT_LOG_S:
            self._logged[counter] = now
            log.warning(
                "dropped a message on %r: %r (%s so far: %d)",
                *(topic[:200], str(error), counter, self.counters[counter]),
            )

    def _advance_zones(self, now: float) -> None:
        for runner in self.zones.values():
            if answers := runner.advance(now):
                self._announce(runner, answers, now)
        self._zones_due = min((runner.due for runner in self.zones.values()), default=math.inf)

    def _announce(self, runner: ZoneRunner, answers: list[Answer], now: float) -> None:
        for answer in answers:
            message = runner.record(answer)
            runner.publish_answer()
            if self._on_answer:
                self._on_answer(runner.name, answer)
            for adapter in self._adapters:
                self.context.out.extend(adapter.answered(runner.name, message, now))

    def _commit_due(self) -> float:
        if not self.store.waiting_bytes and not self._unconfirmed:
            return math.inf
        wait_s = self.site.store.commit_s
        if self.context.backlog_waits:
            wait_s = min(wait_s, BACKLOG_COMMIT_S)
        return max(self._confirmed + wait_s, self._retry_at)

    def _learn(self, now: float) -> None:
        self._poll_at = now + POLL_S
        self._learner.follow_actions(now)
        self._learner.collect(now)
        while now >= self._retry_at and (runner := self._learner.next_due(now)):
            if self.store.waiting_bytes and not self.commit(now):
                return
            self._learner.start(runner, now)
            self._learner.collect(now)
