"""How many frames a node holds that the sink lacks.

A node counts its outbox only in its health, every five minutes. The sink counts down from there.
"""

import math
from collections.abc import Collection

from motewise_sink.messages import Frame, Health

CROSSING_S = 2  # a confirmation this recent may not have reached the node when it counted
PROMPT_S = 10  # a node that holds frames sends some within this time of each confirmation


class Backlog:
    def __init__(self) -> None:
        self.frames: int | None = None  # None while it is not known
        self._counted_at: tuple[int, int] | None = None  # the boot and uptime of the count
        self._received: Collection[tuple[int, int]] = ()  # in that count, but not lacking
        self._last_live: tuple[int, int] = 0, 0
        self._last_live_at = -math.inf
        self._prompted_at = math.inf  # the first confirmation that has drawn no backlog

    def count(self, health: Health, unconfirmed: set[tuple[int, int]], now: float) -> None:
        crossing = {self._last_live} if abs(now - self._last_live_at) < CROSSING_S else set()
        self._received = unconfirmed | crossing
        if health.outbox is not None:
            self.frames = max(health.outbox - len(self._received), 0)
            self._counted_at, self._prompted_at = (health.boot, health.up), math.inf

    def confirmed(self, now: float) -> None:
        self._prompted_at = min(self._prompted_at, now)

    def take_live(self, frame: Frame, now: float) -> None:
        self._last_live, self._last_live_at = (frame.boot, frame.seq), now
        if now - self._prompted_at > PROMPT_S:
            self.frames = 0

    def take_late(self, frame: Frame, is_new: bool) -> None:
        self._prompted_at = math.inf
        if self._counted_at is None:
            was_counted = False
        else:
            was_counted = frame.boot != self._counted_at[0] or frame.up <= self._counted_at[1]
        if is_new and not was_counted and not self.frames:
            self.frames = None  # it has fallen behind since, by a number that it has not told
        elif self.frames and was_counted and (frame.boot, frame.seq) not in self._received:
            self.frames -= 1
