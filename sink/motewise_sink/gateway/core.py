"""The sink's logic. It takes time and messages, and returns messages; it has no socket or clock.

Its rules:
- A message that breaks a limit or a format is counted and dropped, and changes nothing else.
- All methods belong to one thread. `GatewayLoop.call` lends them to others.
"""

import dataclasses
import logging
import math
from collections.abc import Callable, Iterable

from motewise.core import protocol
from motewise.core.errors import InputError
from motewise.stream.results import Answer
from motewise_sink import messages
from motewise_sink.config import Site
from motewise_sink.edits.renames import adopt
from motewise_sink.gateway.adapter import Adapter
from motewise_sink.gateway.alerts import Alerts
from motewise_sink.gateway.attached import Attached
from motewise_sink.gateway.commits import Committer
from motewise_sink.gateway.deliveries import Deliveries
from motewise_sink.gateway.ports import Ports
from motewise_sink.gateway.presence import Link
from motewise_sink.gateway.roster import Roster
from motewise_sink.gateway.status import COUNTERS, SiteStatus
from motewise_sink.gateway.training import InlineTrainer, Trainer
from motewise_sink.gateway.turns import TrainingTurns
from motewise_sink.gateway.zones import ZoneRunner
from motewise_sink.labels import commands
from motewise_sink.messages import Message, Readings, Refused
from motewise_sink.store import Store
from motewise_sink.timekeeping.judge import Trust

log = logging.getLogger(__name__)

POLL_S = 0.25  # for other processes' commands, and for trainings to start or end
REPEAT_LOG_S = 60
WHILE_IN_DOUBT = "Until then, readings are kept undated"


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
        adopt(site, self.store, now)
        self.started = now
        self.loaded = now  # when the present site took effect
        self.is_connected = False
        self.counters = dict.fromkeys(COUNTERS, 0)
        self._out: list[Message] = []
        self._trust: Trust = "known"
        self._on_answer = on_answer
        self.alerts = Alerts(site.sink_topic("alerts"), self._out.append)
        self._commits = Committer(self.store, self.alerts, self.count, self._confirm)
        self._turns = TrainingTurns(self.store, trainer or InlineTrainer(self.store), self._commits)
        self._deliveries = Deliveries(self.store.path)
        self._ports = Ports(
            site,
            self.store,
            self._out.append,
            self.count,
            self._clock_is_set,
            self._deliveries,
            self._turns.zone_in_training,
        )
        self._arrange({name: ZoneRunner(self._ports, name, now) for name in site.zones})
        self._roster.catch_up(now)
        self._adapters = Attached()
        self.on_wake: Callable[[], None] = lambda: None  # makes the loop call `advance` soon
        self._poll_at = self._zones_due = -math.inf
        self._logged: dict[str, float] = {}

    def attach(self, adapter: Adapter) -> None:
        """Add an adapter, before connecting."""
        self._adapters.add(adapter)

    def close(self) -> None:
        self._adapters.close()

    def wake(self, adapter: Adapter) -> None:
        """Have the adapter's `advance` called at once. This alone is for any thread."""
        self._adapters.woken.add(adapter)
        self.on_wake()

    def subscriptions(self) -> dict[str, int]:
        """The QoS of each topic filter. Nodes need none: they resend until we confirm."""
        nodes = {protocol.up_topic(self.site.root, name, "+"): 0 for name in self._roster.nodes}
        return nodes | self._adapters.subscriptions()

    def reload(
        self, site: Site, now: float, adapters: Callable[["Gateway"], Iterable[Adapter]]
    ) -> set[str]:
        """Run `site` from now on; or raise, and run on as before.

        A zone that has not changed is left alone, and any other is built anew from the store.
        Returns the topics whose retained messages the new adapters need.
        """
        ports, zones, roster, loaded = self._ports, self.zones, self._roster, self.loaded
        wanted = dataclasses.replace(ports, site=site)
        kept = {name: runner for name, runner in zones.items() if runner.suits(wanted)}
        for runner in zones.values():
            runner.save_past()
            runner.troubles.save(now)
        self.require_commit(now)
        self._turns.follow_actions(now)
        renamed = adopt(site, self.store, now)
        kept = {name: runner for name, runner in kept.items() if name not in renamed}
        try:
            self._ports, self.loaded = wanted, now
            self._arrange({n: kept.get(n) or ZoneRunner(wanted, n, now) for n in site.zones})
            built = [runner for name, runner in self.zones.items() if name not in kept]
            if site.root == ports.site.root:
                for runner in built:
                    runner.take_over(zones.get(runner.name), roster.nodes)
            successors = list(adapters(self))
        except Exception:
            self._ports, self.loaded = ports, loaded
            self._arrange(zones)
            raise
        for name, runner in zones.items():
            if name not in site.zones or site.root != ports.site.root:
                runner.withdraw()
        for name in renamed:
            self.zones[name].answer = None  # it has the old names
        self._roster.succeed(roster, now)
        self.alerts.topic = site.sink_topic("alerts")
        self._zones_due = -math.inf
        watched = self._adapters.alert_kinds()
        new = self._adapters.replace(successors)
        for kind in watched - self._adapters.alert_kinds():
            self.alerts.set(kind, None, now)
        for adapter in new if self.is_connected else ():
            self._out.extend(adapter.reloaded(now))
        return {topic for each in new for topic in set(each.topics).difference(each.taken_over)}

    def use_keys(self, keys: dict[str, bytes], now: float) -> None:
        """Sign these nodes' models from now on."""
        before, self._deliveries.keys = self._deliveries.keys, keys
        self._send_setups(now, {name for name, _ in before.items() ^ keys.items()})

    def require_commit(self, now: float) -> None:
        if not self.commit(now):
            raise InputError(f"the store {self.store.path} cannot be written")

    def _arrange(self, zones: dict[str, ZoneRunner]) -> None:
        self.site, self.zones = self._ports.site, zones
        self._commits.commit_s = self.site.store.commit_s
        self._turns.arrange(zones)
        self._roster = Roster(self.site.root, zones.values())
        self.sources, self.devices = self._roster.sources, self._roster.devices
        self._prompting = dict.fromkeys(zones.values())  # those in which changes may wait

    def connected(self, now: float) -> None:
        self.is_connected = True
        self.set_link("broker", True, now)
        self.alerts.set("broker", None, now)
        self._out.append(Message(self.site.sink_topic("status"), b"online", retain=True))
        self.alerts.publish()
        for runner in self.zones.values():
            runner.publish_again()
        for adapter in self._adapters:
            self._out.extend(adapter.connected(now))

    def disconnected(self, trouble: str, now: float) -> None:
        self.is_connected = False
        self.set_link("broker", False, now)
        self.alerts.set("broker", trouble, now)

    def set_link(self, link: Link, is_up: bool, now: float) -> None:
        """While it is not up, the sources that are heard through it are not blamed."""
        lost = self._ports.lost_links
        if is_up == (link in lost):
            lost ^= {link}
            self._roster.link_changed(link, is_up, now)

    def stalled(self, stall_s: float, now: float) -> None:
        """The sink has not run for so long, and no source is blamed for that."""
        self._roster.overlook(stall_s, now)

    def count(self, counter: str) -> None:
        self.counters[counter] += 1

    def receive(self, topic: str, payload: bytes, now: float, retained: bool = False) -> None:
        try:
            if route := self._roster.routes.get(topic):
                node, kind = route
                # A retained frame is of unknown age.
                node.receive("backlog" if retained and kind == "frame" else kind, payload, now)
                self._commits.backlog_waits |= kind == "backlog"
            else:
                self._offer_to_adapters(topic, payload, now, retained)
        except InputError as error:
            self._drop(topic, error, now)

    @property
    def due(self) -> float:
        """When `advance` next has work, unless a message brings some sooner."""
        own = self._poll_at, self._commits.due, self._zones_due, self._adapters.due
        return min(*own, *(runner.prompter.due for runner in self._prompting))

    def advance(self, now: float) -> list[Message]:
        """Do what is due, and return all that there is to publish."""
        if now >= min(self._zones_due, self._poll_at):
            self._advance_zones(now)
        for adapter in self._adapters.take_due(now):
            self._out.extend(adapter.advance(now))
        if self._prompting:
            self._prompt(now)
        self._commits.advance(now)
        if now >= self._poll_at:
            self._poll_at = now + POLL_S
            self._commits.flush_if_asked(now)
            self._send_setups(now, self._deliveries.poll())
            self._turns.advance(now)
        return self.outgoing()

    def outgoing(self) -> list[Message]:
        """Hand over what waits to be published."""
        out = self._out.copy()
        self._out.clear()
        return out

    def stop(self, now: float) -> None:
        """The last commit, with what the next start should know."""
        for runner in self.zones.values():
            runner.troubles.save(now)
        self.commit(now)

    def commit(self, now: float) -> bool:
        """Write what waits, then confirm it. Returns whether the store took it."""
        return self._commits.commit(now)

    def _confirm(self, now: float) -> None:
        for node in self._roster.nodes.values():
            node.confirm(now)
        for runner in self.zones.values():
            runner.learner.committed(now)

    def command(
        self,
        zone: str,
        command: commands.Command,
        now: float,
        origin: str = "api",
        request: str | None = None,
    ) -> commands.Reply:
        """Commit a label, undo or rollback, and act on it. It raises as `commands.execute` does."""
        reply = commands.execute(self.store, self.site, zone, command, now, origin, request)
        self.counters["commands"] += 1
        self._turns.follow_actions(now)
        return reply

    def feed(self, device: str, readings: Readings, now: float, heard: bool = True) -> None:
        """Take an outside device's readings. None is a gap; absent channels stand as they were.

        They are not `heard` if they have changed only because time has passed.
        """
        self._roster.devices[device].feed(readings, now, heard)
        self._prompting |= dict.fromkeys(self._roster.zones_of[device])

    def fill(self, device: str, readings: Readings, at: float) -> None:
        """Store an outside device's readings of long ago. No zone takes them for the present."""
        self._roster.devices[device].fill(readings, at)
        self.counters["backlog"] += 1
        for runner in self._roster.zones_of[device]:
            runner.learner.note_backlog(at)

    def affirm(self, device: str, readings: Readings, now: float) -> None:
        """These are all that stands on an on-change device. They are not stored."""
        self._roster.devices[device].affirm(readings, now)
        self._prompting |= dict.fromkeys(self._roster.zones_of[device])

    def set_offline(self, device: str, now: float) -> None:
        """An outside device is gone: its readings stand no longer. `feed` brings it back."""
        self._roster.devices[device].set_offline(now)

    def clock_judged(self, trust: Trust, trouble: str | None, now: float) -> None:
        """`trouble` is why the clock is doubted. Only a known time is handed to the nodes."""
        before, self._trust = self._trust, trust
        self.alerts.set("clock", trouble and f"{trouble}. {WHILE_IN_DOUBT}", now)
        if (before == "doubted") != (trust == "doubted"):
            self._zones_due = -math.inf
            for runner in self.zones.values():
                runner.retime(now)
        if trust == "known" != before:
            self._send_setups(now, self._roster.nodes)

    def clock_jumped(self, now: float, jump_s: float) -> None:
        """Forget whatever was timed by the old clock. `clock_judged` follows."""
        self._trust = "assumed" if self._trust == "known" else self._trust
        self.started += jump_s
        self._commits.clock_jumped()
        self._poll_at = self._zones_due = -math.inf
        for runner in self.zones.values():
            runner.clock_jumped(now, jump_s)
        for adapter in self._adapters:
            adapter.clock_jumped(now)

    def status(self, now: float, zone: str | None = None) -> SiteStatus:
        """The state of the sink, and of every zone or only the named one."""
        return SiteStatus(
            name=self.site.name,
            now=now,
            started=self.started,
            connected=self.is_connected,
            clock_set=self._clock_is_set(),
            store_bytes=self.store.used_bytes(),
            counters=dict(self.counters),
            alerts=self.alerts.active,
            zones={n: runner.status(now) for n, runner in self.zones.items() if zone in (None, n)},
        )

    def _clock_is_set(self) -> bool:
        return self._trust == "known"

    def _send_setups(self, now: float, names: Iterable[str]) -> None:
        for node in filter(None, map(self._roster.nodes.get, names)):
            node.update_setup(now)

    def _offer_to_adapters(self, topic: str, payload: bytes, now: float, retained: bool) -> None:
        if len(payload) > messages.MAX_OUTSIDE_BYTES:
            raise Refused("oversized", f"more than {messages.MAX_OUTSIDE_BYTES} bytes")
        listeners = self._adapters.listeners.get(topic)
        if not listeners:
            raise Refused("unknown_topic", "nothing in the site reads it")
        for adapter in listeners:
            try:
                self._out.extend(adapter.receive(topic, payload, now, retained))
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
            for answer in runner.advance(now):
                self._announce(runner, answer, now)
        self._zones_due = min((runner.due for runner in self.zones.values()), default=math.inf)

    def _announce(self, runner: ZoneRunner, answer: Answer, now: float) -> None:
        published = runner.record(answer)
        if self._on_answer:
            self._on_answer(runner.name, answer)
        for adapter in self._adapters:
            self._out.extend(adapter.answered(runner.name, published, now))

    def _prompt(self, now: float) -> None:
        for runner in self._prompting:
            if prompt := runner.prompt(now):
                for adapter in self._adapters:
                    self._out.extend(adapter.prompted(runner.name, prompt, now))
        self._prompting = {r: None for r in self._prompting if r.zone.changes.pending}
