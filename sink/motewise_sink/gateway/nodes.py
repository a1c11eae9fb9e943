"""The sink's side of the conversation with one node: frames in, confirmations and models out."""

import logging
from collections.abc import Callable

from motewise.core import protocol
from motewise.stream.clock import SourceClock
from motewise.stream.settings import Source
from motewise_sink import messages
from motewise_sink.gateway.context import Context
from motewise_sink.gateway.sources import SourceState
from motewise_sink.gateway.zones import ZoneRunner
from motewise_sink.messages import Health, Message, Refused, decode, envelope, millis
from motewise_sink.store.receipts import runs

log = logging.getLogger(__name__)

SETUP_REPEAT_S = 60
MAX_MASS = 1.001  # a board rounds each mass


class NodeLink:
    def __init__(self, context: Context, runner: ZoneRunner, state: SourceState) -> None:
        self.state = state
        self._context = context
        self._runner = runner
        self._clock = SourceClock()
        self._model = b""
        self._setup_sent: float | None = None
        self._unconfirmed: dict[int, list[int]] = {}  # sequence numbers by boot
        self._booted: dict[int, float] = {}  # when the boot of the last health began
        if stored := context.store.health(state.name):
            self._describe(*stored)

    def routes(self) -> dict[str, Callable[[bytes, float, bool], None]]:
        """Handlers by kind of topic. Each takes the payload, the time and the retain flag."""
        return {
            "frame": self._frame,
            "backlog": self._backlog,
            "health": self._health,
            "fetch": self._fetch,
            "status": self._status,
        }

    def reset_clock(self) -> None:
        self._clock, self._booted = SourceClock(), {}

    def offer(self, model: bytes, now: float) -> None:
        """Make `model` the one that the node should run; empty for none."""
        if model != self._model:
            self._model = model
            self.state.wanted_model = int.from_bytes(model[-4:], "little") if model else None
            self._judge_model()
            self.update_setup(now)

    def update_setup(self, now: float) -> None:
        """The setup has changed. A node that has not spoken yet gets it when it does."""
        if self._setup_sent is not None:
            self._send_setup(now)

    def _send_setup(self, now: float) -> None:
        period_s = None if self.state.source.relay else self._runner.config.period_s
        self._setup_sent = now
        self._send(
            "setup",
            now=millis(now) if self._context.clock_set else None,
            model=self.state.wanted_model,
            size=len(self._model) or None,
            period_ms=period_s and millis(period_s),
        )

    def confirm(self) -> None:
        """Tell the node that all it has sent is committed."""
        if not self._unconfirmed:
            return
        for boot, seqs in self._unconfirmed.items():
            ranges = runs(seqs)
            for first in range(0, len(ranges), protocol.MAX_ACK_RANGES):
                self._send("ack", boot=boot, seqs=ranges[first : first + protocol.MAX_ACK_RANGES])
        self._unconfirmed = {}

    def _send(self, kind: str, **fields: object) -> None:
        topic = protocol.down_topic(self._context.site.root, self.state.name, kind)
        self._context.out.append(Message(topic, envelope(**fields)))

    def _backlog(self, payload: bytes, now: float, retained: bool) -> None:
        self._frame(payload, now, True)
        self._context.backlog_waits = True

    def _frame(self, payload: bytes, now: float, old: bool) -> None:
        state, context, runner = self.state, self._context, self._runner
        frame = decode(messages.FRAME, payload)
        if frame.m and sum(frame.m.values()) > MAX_MASS:
            raise Refused("malformed", "the masses add up to more than 1")
        state.admit_channels(frame.r)
        hint_s = None if frame.t is None else frame.t / 1000
        if old and hint_s is None and frame.boot in self._booted:  # it can precede any live frame
            hint_s = self._booted[frame.boot] + frame.up / 1000
        at = self._clock.place(frame.boot, frame.up / 1000, hint_s, now, not old)

        if context.store.has_room:
            self._unconfirmed.setdefault(frame.boot, []).append(frame.seq)
            if not context.store.add_frame(
                runner.name, at, state.name, frame.boot, frame.seq, payload
            ):
                context.counters["duplicates"] += 1
                return
            context.counters["frames"] += 1
        else:
            context.counters["unstored"] += 1
        state.frames += 1
        runner.zone.add(state.name, at, frame.r, frame.m, frame.model, not old)
        if old:
            context.counters["backlog"] += 1
            runner.note_backlog(at)
            return

        state.presence, state.last_seen, state.model = "online", now, frame.model
        state.readings, state.why, state.sampled = frame.r, frame.why, at
        astray = frame.model != state.wanted_model and self._model and not state.model_trouble
        if self._setup_sent is None or astray and now > self._setup_sent + SETUP_REPEAT_S:
            self._send_setup(now)

    def _health(self, payload: bytes, now: float, retained: bool) -> None:
        health = decode(messages.HEALTH, payload)
        before = self.state.health
        if health.crash and (before is None or before.boot != health.boot):
            log.warning("%s restarted after a crash: %r", self.state.name, health.crash[:500])
        if health.dropped and (before is None or before.dropped != health.dropped):
            log.warning(
                "%s has given up %d frames: its outbox was full", self.state.name, health.dropped
            )
        self._context.store.add_health(self.state.name, now, payload)
        self._describe(now, health)
        self.state.model = health.model
        self._judge_model()
        self._send_setup(now)

    def _describe(self, at: float, health: Health) -> None:
        self._booted = {health.boot: at - health.up / 1000}
        self.state.health = health
        known = self.state.source
        period_s = health.period_ms / 1000 if health.period_ms else known.period_s
        hold_s = health.batch_ms / 1000 + 1.5 * (period_s or 0) if health.batch_ms else None
        source = Source(known.name, period_s, hold_s, known.relay)
        if source != known:
            self.state.source = source
            self._runner.zone.describe(source)

    def _judge_model(self) -> None:
        health, trouble = self.state.health, None
        if health and self._model and self.state.model != self.state.wanted_model:
            if health.max_model is not None and len(self._model) > health.max_model:
                trouble = f"it has {len(self._model)} bytes, and the node takes {health.max_model}"
            elif health.refused and health.refused[0] == self.state.wanted_model:
                trouble = repr(health.refused[1][:200])
        self.state.model_trouble = trouble

    def _fetch(self, payload: bytes, now: float, retained: bool) -> None:
        fetch = decode(messages.FETCH, payload)
        data = self._model[fetch.offset : fetch.offset + protocol.CHUNK_BYTES]
        if fetch.model != self.state.wanted_model:
            self._send_setup(now)  # a newer model has come since it began
        elif data:
            self._send("chunk", model=fetch.model, offset=fetch.offset, data=data)
        else:
            raise Refused("malformed", "the offset is past the end of the model")

    def _status(self, payload: bytes, now: float, retained: bool) -> None:
        if payload not in (b"online", b"asleep", b"offline"):
            raise Refused("malformed", "a status is online, asleep or offline")
        self.state.presence = payload.decode()
        if payload == b"offline":
            self._runner.zone.silence(self.state.name)
