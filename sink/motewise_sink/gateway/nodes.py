"""The sink's side of the conversation with one node: frames in, confirmations and files out."""

import logging
from collections.abc import Callable, Iterable
from typing import Self

from msgspec import structs

from motewise.core import protocol
from motewise.stream.settings import Source
from motewise.stream.zone.clock import SourceClock
from motewise.stream.zone.core import Zone
from motewise_sink import messages
from motewise_sink.gateway.backlog import Backlog
from motewise_sink.gateway.node_units import units_of
from motewise_sink.gateway.ports import Ports
from motewise_sink.gateway.sources import Fault, SourceRunner
from motewise_sink.gateway.status import SourceStatus
from motewise_sink.messages import (
    Fetch,
    Frame,
    Health,
    Message,
    Refused,
    decode,
    encode,
    envelope,
    millis,
)
from motewise_sink.store.receipts import runs
from motewise_sink.store.updates import Update, UpdateStatus, status_of

log = logging.getLogger(__name__)

KINDS = ("frame", "backlog", "health", "fetch", "status")  # of a node's topics
GAUGES = ("up", "outbox", "rssi", "heap", "system_heap")  # of a node's health
SETUP_REPEAT_S = 60
MAX_HEAP_LOSS = 24 * 1024  # over what connections come and go by, and under a doubled heap's 56
MEMORY_MEND = "Restart it; if this comes back, give it fewer sensors or a board with PSRAM"
MAX_MASS = 1.001  # a board rounds each mass
FRAME_GROWTH = 1.1  # how much longer than the last the next frame may be


class NodeRunner(SourceRunner):
    """Of a node or a relay. `on_backlog` is told the time of each stored frame that came late.

    In any zone but the node's first it is a guest: it takes readings, and says nothing to the node.
    """

    def __init__(
        self,
        ports: Ports,
        zone_name: str,
        zone: Zone,
        source: Source,
        on_backlog: Callable[[float], None],
        now: float,
    ) -> None:
        super().__init__(ports, zone_name, zone, source, now)
        self.kind = "relay" if source.relay else "node"
        self.is_guest = ports.homes[source.name] != zone_name
        self.guests: list[NodeRunner] = []  # the same node in its other zones
        self._on_backlog = on_backlog
        self._period_s = source.period_s  # that the site asks for
        self._clock = SourceClock()
        self._sampled = 0.0  # the event time of its last live frame
        self._health: Health | None = None
        self._health_at: float | None = None
        self._backlog = Backlog()
        self._stored_health: tuple[object, ...] = ()
        self._running_model: int | None = None
        self._wanted_model: int | None = None
        self._model_file = b""
        self._model_trouble: str | None = None  # why it cannot run the wanted one
        self._update_sent = 0, 0  # the id of an update, and how far into it the node has come
        self._update_at: float | None = None  # when it last moved on
        self._setup_sent: float | None = None
        self._unconfirmed: dict[int, list[int]] = {}  # sequence numbers by boot
        self._unconfirmed_bytes = 0
        self._expected: tuple[int, int] | None = None  # the next live frame's boot and number
        self._booted: dict[int, float] = {}  # when the boot of the last health began
        if stored := ports.store.health(self.name):
            self._describe(*stored)
            self._update_at = self._booted[stored[1].boot]

    def take_over(self, previous: Self) -> None:
        super().take_over(previous)
        if previous._health and previous._health_at:
            self._describe(previous._health_at, previous._health)
        self._backlog, self._update_at = previous._backlog, previous._update_at
        self._clock, self._sampled = previous._clock, previous._sampled
        self._running_model, self._update_sent = previous._running_model, previous._update_sent
        self._setup_sent = None if self.is_guest else previous._setup_sent
        if self.is_offline:
            self._zone.silence(self.name, self.presence.last_seen or 0)

    def receive(self, kind: str, payload: bytes, now: float) -> None:
        if len(payload) > protocol.MAX_UP_BYTES:
            raise Refused("oversized", f"more than {protocol.MAX_UP_BYTES} bytes")
        self._rate.spend(now)
        match kind:
            case "frame" | "backlog":
                self._take_frame(payload, now, live=kind == "frame")
            case "health":
                self._take_health(payload, now)
            case "fetch":
                self._send_chunk(payload, now)
            case "status":
                self._take_status(payload, now)

    def confirm(self, now: float) -> None:
        """Tell the node that all it has sent is committed."""
        if not self._unconfirmed:
            return
        for boot, seqs in self._unconfirmed.items():
            ranges = runs(seqs)
            for first in range(0, len(ranges), protocol.MAX_ACK_RANGES):
                self._send("ack", boot=boot, seqs=ranges[first : first + protocol.MAX_ACK_RANGES])
        self._unconfirmed, self._unconfirmed_bytes = {}, 0
        self._backlog.confirmed(now)

    def offer(self, model: bytes | None, now: float) -> None:
        """Make `model` the one that the node should run."""
        if (model or b"") != self._model_file and not self.is_guest:
            self._model_file = model or b""
            self._wanted_model = int.from_bytes(model[-4:], "little") if model else None
            self._check_model()
            self.update_setup(now)

    def update_setup(self, now: float) -> None:
        """The setup has changed. A node that has not spoken yet gets it when it does."""
        if self._setup_sent is not None:
            self._send_setup(now)

    @property
    def model_is_oversized(self) -> bool:
        return not self.source.takes(self._model_file)

    def clock_jumped(self, jump_s: float) -> None:
        super().clock_jumped(jump_s)
        if self._stored_health and self._health_at:  # it came in this run
            self._health_at += jump_s

    def retime(self) -> None:
        self._clock, self._booted, self._sampled = SourceClock(), {}, 0.0

    def has_sent_all(self, until: float) -> bool:
        return self.is_offline or self._sampled + (self.source.period_s or 0) >= until

    def status(self, now: float) -> SourceStatus:
        current = None if self._wanted_model is None else self._running_model == self._wanted_model
        status = super().status(now)
        return structs.replace(
            status,
            health=self._health,
            health_at=self._health_at,
            waiting=self._backlog.frames if status.state in ("online", "asleep") else None,
            model_current=current,
            update=self._update(),
            units=units_of(self._health, self.readings),
        )

    def _update(self) -> UpdateStatus | None:
        update = None if self.is_guest else self._ports.deliveries.updates.get(self.name)
        if update is None:
            return None
        number, sent = self._update_sent
        return status_of(update, self._health, sent if update.id == number else 0, self._update_at)

    def _offered_update(self) -> Update | None:
        status = self._update()
        is_open = status and status.state not in ("done", "failed")
        return self._ports.deliveries.updates[self.name] if is_open else None

    def _faults_while_heard(self) -> Iterable[Fault]:
        yield from super()._faults_while_heard()
        if self._model_trouble:
            yield "model", None, f"{self.name} cannot run its model: {self._model_trouble}"
        if (update := self._update()) and update.state == "failed":
            yield "update", None, f"{self.name} runs on without its update: {update.cause!r}"
        if shortage := self._health and _heap_shortage(self._health):
            yield "memory", None, f"{self.name} {shortage}, so its WiFi may fail. {MEMORY_MEND}"

    def _send(self, kind: str, **fields: object) -> None:
        topic = protocol.down_topic(self._ports.site.root, self.name, kind)
        self._ports.publish(Message(topic, envelope(**fields)))

    def _send_setup(self, now: float) -> None:
        self._setup_sent = now
        self._send(
            "setup",
            now=millis(now) if self._ports.clock_is_set() else None,
            model=self._wanted_model,
            size=len(self._model_file) or None,
            signature=self._ports.deliveries.sign_model(
                self.name, self._wanted_model, self._model_file
            ),
            update=self._offered_update(),
            period_ms=self._period_s and millis(self._period_s),
        )

    def _take_frame(self, payload: bytes, now: float, live: bool) -> None:
        store, count = self._ports.store, self._ports.count
        frame = decode(messages.FRAME, payload)
        if frame.m and sum(frame.m.values()) > MAX_MASS:
            raise Refused("malformed", "the masses add up to more than 1")
        self._admit_channels(frame.r)
        at, stored_at = self._place(frame, now, live)

        if stored := store.has_room:
            self._unconfirmed.setdefault(frame.boot, []).append(frame.seq)
            if live and self._cannot_wait(frame, len(payload)):
                store.hurry()
            is_new = store.add_frame(
                self._zone_name, stored_at, self.name, frame.boot, frame.seq, payload
            )
            if live:
                self._backlog.take_live(frame, now)
            else:
                self._backlog.take_late(frame, is_new)
            if not is_new:
                count("duplicates")
                return
        count("frames" if stored else "unstored")
        self._use_frame(frame, at, now, live, stored)
        for guest in self.guests:
            bare = structs.replace(frame, m=None, model=None)  # those speak of this zone's classes
            if stored:
                store.add_copy(
                    guest._zone_name, stored_at, self.name, frame.boot, frame.seq, encode(bare)
                )
            guest._backlog = self._backlog
            guest._use_frame(bare, at, now, live, stored)
        if not live:
            count("backlog")
            return
        astray = self._model_file and frame.model != self._wanted_model and not self._model_trouble
        if self._setup_sent is None or astray and now > self._setup_sent + SETUP_REPEAT_S:
            self._send_setup(now)

    def _place(self, frame: Frame, now: float, live: bool) -> tuple[float, float]:
        """Its time by the sink's clock, and the time to store it at."""
        store, told_s = self._ports.store, None if frame.t is None else frame.t / 1000
        hint_s = None if store.in_doubt else told_s
        if not live and hint_s is None and frame.boot in self._booted:  # before any live frame
            hint_s = self._booted[frame.boot] + frame.up / 1000
        at = self._clock.place(frame.boot, frame.up / 1000, hint_s, now, live)
        if store.in_doubt and told_s is not None and not (live and self._sampled):
            # It may have waited, and the node has its time from a better clock.
            return at if live else told_s, told_s
        is_bare = not live and at == frame.up / 1000
        return at, at if is_bare else at + store.shift_s

    def _cannot_wait(self, frame: Frame, size: int) -> bool:
        """Whether a late confirmation would keep the node's radio on, or wear its flash."""
        in_step = self._expected == (frame.boot, frame.seq)  # or it holds frames that we lack
        self._expected = frame.boot, frame.seq + 1
        self._unconfirmed_bytes += size
        is_full = self._unconfirmed_bytes + FRAME_GROWTH * size > protocol.UNCONFIRMED_BYTES
        return is_full or not in_step or bool(self._health and self._health.batch_ms)

    def _use_frame(self, frame: Frame, at: float, now: float, live: bool, stored: bool) -> None:
        self._frames += 1
        self._zone.add(self.name, at, frame.r, frame.m, frame.model, live)
        if live:
            self.readings, self._why, self._sampled = frame.r, frame.why, at
            self._running_model = frame.model
            self._hear(now)
        elif stored:
            self._on_backlog(at)

    def _take_health(self, payload: bytes, now: float) -> None:
        health, before = decode(messages.HEALTH, payload), self._health
        if health.crash and (before is None or before.boot != health.boot):
            log.warning("%s restarted after a crash: %r", self.name, health.crash[:500])
        if health.dropped and (before is None or before.dropped != health.dropped):
            log.warning("%s has given up %d frames: its outbox was full", self.name, health.dropped)
        self._store_health(health, payload, now + self._ports.store.shift_s)
        unconfirmed = {(boot, seq) for boot, seqs in self._unconfirmed.items() for seq in seqs}
        self._backlog.count(health, unconfirmed, now)
        update = self._update()
        for runner in (self, *self.guests):
            runner._describe(now, health)
        if self._update() != update:
            self._update_at = now
        self._running_model = health.model
        self._check_model()
        self._send_setup(now)

    def _store_health(self, health: Health, payload: bytes, at: float) -> None:
        """Hourly, or when more than its gauges have changed."""
        news = at // 3600, structs.replace(health, **dict.fromkeys(GAUGES, 0))
        if news != self._stored_health and self._ports.store.has_room:
            self._stored_health = news
            self._ports.store.add_health(self.name, at, payload)

    def _describe(self, at: float, health: Health) -> None:
        self._booted = {health.boot: at - health.up / 1000}
        self._health, self._health_at = health, at
        source = self.source.paced(
            (health.period_ms or 0) / 1000, (health.batch_ms or 0) / 1000, health.max_model
        )
        if source != self.source:
            self.source = source
            self._zone.describe(source)
            self.presence.interval_s = self._interval_s

    def _check_model(self) -> None:
        health, size, trouble = self._health, len(self._model_file), None
        if health and size and self._running_model != self._wanted_model:
            if self.model_is_oversized:
                trouble = f"it has {size} bytes, and the node takes {health.max_model}"
            elif health.refused and health.refused[0] == self._wanted_model:
                trouble = repr(health.refused[1][:200])
        self._model_trouble = trouble

    def _send_chunk(self, payload: bytes, now: float) -> None:
        fetch = decode(messages.FETCH, payload)
        size = min(fetch.size, protocol.CHUNK_BYTES)
        if fetch.update is None:
            self._send_model_chunk(fetch, size, now)
        else:
            self._send_update_chunk(fetch, size, now)

    def _send_update_chunk(self, fetch: Fetch, size: int, now: float) -> None:
        update = self._offered_update()
        if update is None or update.id != fetch.update:
            self._send_setup(now)  # it was replaced or withdrawn
        elif data := self._ports.deliveries.chunk(self.name, fetch.offset, size):
            self._update_sent, self._update_at = (update.id, fetch.offset + len(data)), now
            self._send("chunk", update=update.id, offset=fetch.offset, data=data)
        else:
            raise Refused("malformed", "the offset is past the end of the update")

    def _send_model_chunk(self, fetch: Fetch, size: int, now: float) -> None:
        data = self._model_file[fetch.offset : fetch.offset + size]
        if fetch.model != self._wanted_model:
            self._send_setup(now)  # a newer model has come since it began
        elif data:
            self._send("chunk", model=fetch.model, offset=fetch.offset, data=data)
        else:
            raise Refused("malformed", "the offset is past the end of the model")

    def _take_status(self, payload: bytes, now: float) -> None:
        if payload not in (b"online", b"asleep", b"offline"):
            raise Refused("malformed", "a status is online, asleep or offline")
        for runner in (self, *self.guests):
            if payload == b"offline":
                runner._go_offline(now)
            else:
                runner.presence.say(payload.decode(), now)


def _heap_shortage(health: Health) -> str | None:
    free, first = health.system_heap, health.first_system_heap or 0
    if free is None or (free >= protocol.MIN_SYSTEM_HEAP and first - free <= MAX_HEAP_LOSS):
        return None
    since = f", down from {first // 1024} KB" if first > free else ""
    return f"has {free // 1024} KB of system heap left{since}"
