"""Whether a source is there. It is never blamed for time in which the sink could not hear it.

When the sink stops listening, a source that is down stays so until it is heard. Any other is
excused until it has had time to come back, as a broker that stops gives every client's last will.
"""

import math
from typing import Literal, NamedTuple

SILENT_AFTER_MISSED = 3  # messages
REJOIN_S = 120  # a board pauses for up to 60 s between attempts, and takes up to 20 s to join
FIRST_WORD_S = 25 * 3600  # even what reports only changes should have spoken once by then

Link = Literal["broker", "home_assistant"]  # what a source is heard through


class Outage(NamedTuple):
    state: str  # silent or offline
    since: float
    last_seen: float | None


class Presence:
    """`interval_s` is the longest that the source should leave between two messages."""

    def __init__(self, interval_s: float, now: float) -> None:
        self.interval_s = interval_s
        self.said = "waiting"  # or online, asleep or offline
        self.is_current = False  # it has given readings since the sink began to listen
        self._heard_at: float | None = None
        self._heard_before: float | None = None  # by the clock of an earlier run
        self._watched_since = now
        self._offline_at = math.inf
        self._excused_until = -math.inf
        self._earlier: Outage | None = None  # from before the sink stopped listening

    @property
    def last_seen(self) -> float | None:
        return self._heard_at or self._heard_before

    def resume(self, last_seen: float | None, outage: Outage | None, now: float) -> None:
        """Take up what an earlier run knew."""
        self._heard_before, self._earlier = last_seen, outage
        if outage and outage.state == "offline":
            self.say("offline", now)
        if last_seen or outage:
            self._excuse(now)

    def hear(self, now: float | None) -> None:
        """It has readings. With None, they have changed only because time has passed."""
        self.said, self.is_current = "online", True
        self._earlier, self._offline_at = None, math.inf
        if now is not None:
            self._heard_at, self._excused_until = now, -math.inf

    def say(self, said: str, now: float) -> None:
        self.said = said
        self._offline_at = min(self._offline_at, now) if said == "offline" else math.inf

    def lose_link(self, sound_until: float, now: float) -> None:
        """An outage that began after `sound_until` may be the link's."""
        if (outage := self.outage(True, now)) and outage.since < sound_until:
            self._earlier = outage

    def regain_link(self, now: float) -> None:
        if self.said == "offline" and not self._earlier:
            self.say("waiting", now)  # if it still is, that is said again
        self._watched_since, self.is_current = now, False
        self._excuse(now)

    def overlook(self, stall_s: float, now: float) -> None:
        """The sink has read nothing for so long, and what was sent meanwhile still waits."""
        if not self.outage(True, now - stall_s):
            self._watched_since = max(self._heard_at or 0, self._watched_since) + stall_s

    def clock_jumped(self, jump_s: float) -> None:
        self._heard_at = self._heard_at and self._heard_at + jump_s
        self._watched_since += jump_s
        self._offline_at += jump_s
        self._excused_until += jump_s

    def outage(self, is_linked: bool, now: float) -> Outage | None:
        if self._earlier or not is_linked:
            return self._earlier
        quiet_from = max(self._heard_at or 0, self._watched_since)
        silent_at = quiet_from + SILENT_AFTER_MISSED * self.interval_s
        if self.interval_s == math.inf and self.said == "waiting" and not self.last_seen:
            silent_at = quiet_from + FIRST_WORD_S
        if now < self._excused_until or now <= silent_at and self.said != "offline":
            return None
        since = min(max(min(silent_at, self._offline_at), self._excused_until), now)
        return Outage("offline" if self.said == "offline" else "silent", since, self.last_seen)

    def state(self, is_linked: bool, now: float) -> str:
        if outage := self.outage(is_linked, now):
            return outage.state
        is_overdue = now - (self.last_seen or now) > SILENT_AFTER_MISSED * self.interval_s
        if not is_linked or is_overdue and self.said != "waiting" or self.said == "offline":
            return "unreachable"
        return self.said

    def is_excused(self, now: float) -> bool:
        return now < self._excused_until

    def _excuse(self, now: float) -> None:
        pause_s = self.interval_s if self.interval_s < math.inf else 0
        self._excused_until = now + max(REJOIN_S, pause_s)
