"""What the sink knows of any one source: its latest readings, and what is wrong with it."""

import copy
import math
from collections.abc import Iterable, Mapping
from typing import Self

from motewise.core import protocol
from motewise.stream.settings import Reading, Source
from motewise.stream.zone.core import Zone
from motewise_sink.gateway.ports import Ports
from motewise_sink.gateway.presence import Link, Outage, Presence
from motewise_sink.gateway.rate_limit import RateLimit
from motewise_sink.gateway.status import SourceStatus
from motewise_sink.messages import Refused

NOISY_SHARE = 0.5
PASSING_GAP_TICKS = 2  # or periods, if those are longer
SEEN_IN_READINGS = ("gap", "noisy", "lying", "scale", "hint")  # kinds of fault

Fault = tuple[str, str | None, str]  # kind, channel, text


class SourceRunner:
    """The base of `NodeRunner` and `DeviceRunner`. Only they write its state."""

    kind: str
    link: Link = "broker"

    def __init__(
        self, ports: Ports, zone_name: str, zone: Zone, source: Source, now: float
    ) -> None:
        self.source = source
        self.name = source.name
        self.readings: Mapping[str, Reading] = {}
        self._ports, self._zone_name, self._zone = ports, zone_name, zone
        self._rate = RateLimit(ports.site.limits.messages_per_s)
        self.presence = Presence(self._interval_s, now)
        self._gaps: dict[str, float] = {}  # when each began
        self._why: dict[str, str] | None = None  # the causes of gaps
        self._frames = 0
        self._quality: dict[str, float] | None = None
        self._channels: set[str] = set()

    @property
    def is_offline(self) -> bool:
        """By the last word of it, whoever is to blame."""
        return self.presence.said == "offline"

    def resume(self, outage: Outage | None, now: float) -> None:
        """Take up what the store knows of it."""
        store = self._ports.store
        last_seen = outage.last_seen if outage else store.last_heard(self.name, self._zone_name)
        self.presence.resume(last_seen, outage, now)

    def clock_jumped(self, jump_s: float) -> None:
        self.presence.clock_jumped(jump_s)
        self._gaps = {channel: at + jump_s for channel, at in self._gaps.items()}

    def take_over(self, previous: Self) -> None:
        """Carry on from the same source's runner before a reload."""
        self.readings, self._why, self._frames = previous.readings, previous._why, previous._frames
        self.presence, self._gaps = copy.copy(previous.presence), previous._gaps
        self.presence.interval_s, self._quality = self._interval_s, previous._quality
        self._channels = previous._channels

    def note_quality(self, quality: dict[str, float] | None) -> None:
        self._quality = quality

    def has_sent_all(self, until: float) -> bool:
        """Whether no frame from before `until` can still be on its way."""
        return True  # what is timed on arrival is never late

    def state(self, now: float) -> str:
        return self.presence.state(self._is_linked, now)

    def outage(self, now: float) -> Outage | None:
        return self.presence.outage(self._is_linked, now)

    def faults(self, now: float) -> Iterable[Fault]:
        """What is wrong at this moment. A fault that lasts becomes an alert."""
        if not (outage := self.outage(now)):
            return self._faults_while_heard()
        text = "is not heard from; check its power and network"
        if not outage.last_seen:
            text = "has sent no reading yet; check that it is set up and switched on"
        return [("silent", None, f"{self.name} {text}")]

    def began(self, kind: str, channel: str | None, now: float) -> float | None:
        """When a fault did, if that is known."""
        if kind == "silent" and (outage := self.outage(now)):
            return outage.since
        return self._gaps.get(channel or "") if kind == "gap" else None

    def may_pass(self, kind: str, channel: str | None, now: float) -> bool:
        """Whether it is a gap that the next reading or two may end."""
        period_s = max(self.source.period_s or 0, self._zone.settings.tick_s)
        lasted_s = now - self._gaps.get(channel or "", -math.inf)
        return kind == "gap" and lasted_s <= PASSING_GAP_TICKS * period_s

    def cannot_judge(self, kind: str, now: float) -> bool:
        """Whether only further readings can show a fault of that kind, or show it mended."""
        if kind not in SEEN_IN_READINGS or self.outage(now):
            return False
        if kind == "gap":
            return not (self.presence.is_current and self._is_linked)
        return self.is_excused(now) or kind == "noisy" and self._quality is None

    def is_excused(self, now: float) -> bool:
        return not self._is_linked or self.presence.is_excused(now)

    def status(self, now: float) -> SourceStatus:
        return SourceStatus(
            name=self.name,
            kind=self.kind,
            state=self.state(now),
            last_seen=self.presence.last_seen,
            readings=dict(self.readings),
            why=dict(self._why or {}),
            frames=self._frames,
            health=None,
            model_current=None,
            quality=self._quality,
        )

    @property
    def _interval_s(self) -> float:
        return self.source.hold_s or self.source.period_s or self._zone.settings.tick_s

    @property
    def _is_linked(self) -> bool:
        return self.link not in self._ports.lost_links

    def _hear(self, now: float, is_message: bool = True) -> None:
        """`readings` are new."""
        gaps = self._gaps if self.presence.is_current else {}
        if gaps or None in self.readings.values():
            gaps = {name: gaps.get(name, now) for name, v in self.readings.items() if v is None}
        self._gaps = gaps
        self.presence.hear(now if is_message else None)

    def _go_offline(self, now: float) -> None:
        self.presence.say("offline", now)
        self._zone.silence(self.name, now)

    def _faults_while_heard(self) -> Iterable[Fault]:
        for channel, value in self.readings.items():
            if value is None:
                cause = (self._why or {}).get(channel)
                because = f" ({cause[:64]!r})" if cause else ""
                yield "gap", channel, f"{self.name} has no reading of {channel!r}{because}"
        if self._quality and self._quality["noisy"] > NOISY_SHARE:
            yield "noisy", None, f"most readings of {self.name} are outliers"

    def _admit_channels(self, readings: Mapping[str, Reading]) -> None:
        """Refuse a source that keeps inventing channels."""
        if not self._channels.issuperset(readings):
            channels = self._channels.union(readings)
            if len(channels) > protocol.MAX_CHANNELS:
                raise Refused("oversized", f"more than {protocol.MAX_CHANNELS} channels in all")
            self._channels = channels
