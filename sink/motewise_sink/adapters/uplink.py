"""A zone that feeds a higher sink, to which it is one more node.

Its answers wait in our own store until that sink confirms them, because a broker bridge can lose
what it queues.
"""

import math
import secrets
from collections.abc import Iterable

from motewise.core import protocol
from motewise_sink import messages
from motewise_sink.gateway import Gateway
from motewise_sink.gateway.adapter import Adapter
from motewise_sink.messages import AnswerMessage, Frame, Health, Message, decode, encode, millis

BATCH = 256
BATCH_PAUSE_S = 2  # keeps a long backlog under the higher sink's rate limit
RETRY_S = 5
HEALTH_S = 300
KEPT_TICKS = 100_000


class Uplink(Adapter):
    def __init__(self, gateway: Gateway, zone: str, name: str) -> None:
        self._root = gateway.site.root
        self._store = gateway.store
        self._zone = zone
        self._name = name
        self._tick_s = gateway.site.zones[zone].tick_s
        self.filters = [protocol.down_topic(self._root, name, kind) for kind in ("ack", "setup")]
        self.due = gateway.started
        self._health_at = -math.inf
        self._sent_to = -math.inf  # how far the present pass through the backlog has come
        self._awaited: set[tuple[int, int]] = set()
        self._batch_sent = -math.inf
        self._heard = True  # from the higher sink, since the last batch
        last = self._store.last_answer(zone)
        self._sent_before = last and last.t  # a restart gives its last answer again
        self._reboot(gateway.started)

    def _reboot(self, now: float) -> None:
        self._boot, self._seq = secrets.randbits(48), 0
        self._booted = self._last_at = now

    def answered(self, zone: str, answer: AnswerMessage, now: float) -> Iterable[Message]:
        if zone != self._zone or answer.t == self._sent_before:
            return ()
        at = answer.at + self._tick_s
        if at < self._last_at:
            self._reboot(at)  # the clock was set back, and `up` must not fall
        up = millis(at - self._booted)
        payload = encode(Frame(1, self._boot, self._seq, up, dict(answer.m), millis(at)))
        self._store.queue(
            "INSERT INTO outbox VALUES (?, ?, ?, ?, ?)",
            self._name,
            at,
            self._boot,
            self._seq,
            payload,
        )
        self._seq, self._last_at = self._seq + 1, at
        return [self._up("frame", payload)]

    def connected(self, now: float) -> Iterable[Message]:
        self._health_at = self.due = now
        return ()

    def receive(self, topic: str, payload: bytes, now: float, retained: bool) -> Iterable[Message]:
        self._heard = True
        if topic.endswith("/setup"):
            self._health_at = now + HEALTH_S
            return ()
        ack = decode(messages.ACK, payload)
        for first, last in ack.seqs:
            self._store.queue(
                "DELETE FROM outbox WHERE source = ? AND boot = ? AND seq BETWEEN ? AND ?",
                *(self._name, ack.boot, first, last),
            )
            done = {key for key in self._awaited if key[0] == ack.boot and first <= key[1] <= last}
            self._awaited -= done
            if done and not self._awaited:
                self.due = self._batch_sent + BATCH_PAUSE_S
        return ()

    def advance(self, now: float) -> Iterable[Message]:
        self.due = now + RETRY_S
        out = self._backlog(now)
        if not now < self._health_at <= now + HEALTH_S:
            up = millis(max(0, now - self._booted))
            health = Health(1, self._boot, up, period_ms=max(1, millis(self._tick_s)))
            out.append(self._up("health", encode(health)))
        return out

    def _backlog(self, now: float) -> list[Message]:
        """The next batch; or one frame as a probe, while the higher sink says nothing."""
        if self._awaited:
            self._sent_to = -math.inf
        oldest = now - KEPT_TICKS * self._tick_s
        if self._store.value(
            "SELECT 1 FROM outbox WHERE source = ? AND at < ?", self._name, oldest
        ):
            self._store.queue("DELETE FROM outbox WHERE source = ? AND at < ?", self._name, oldest)
        rows = self._store.db.execute(
            "SELECT at, boot, seq, payload FROM outbox WHERE source = ? AND at > ? AND at < ?"
            " ORDER BY at LIMIT ?",
            (self._name, self._sent_to, now - 2 * RETRY_S, BATCH if self._heard else 1),
        ).fetchall()
        self._sent_to = rows[-1][0] if rows else -math.inf
        self._awaited = {(boot, seq) for _, boot, seq, _ in rows}
        self._batch_sent, self._heard = now, not rows
        return [self._up("backlog", payload) for *_, payload in rows]

    def _up(self, kind: str, payload: bytes) -> Message:
        return Message(protocol.up_topic(self._root, self._name, kind), payload)
