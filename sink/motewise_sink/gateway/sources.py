"""What the sink knows of one source: its latest readings, and what has been wrong for how long."""

from collections.abc import Iterable

from motewise.core import protocol
from motewise.stream.settings import Source
from motewise_sink.gateway.rate_limit import RateLimit
from motewise_sink.gateway.status import SourceStatus
from motewise_sink.messages import Health, Readings, Refused

SILENT_AFTER_HOLDS = 3
NOISY_SHARE = 0.5

Fault = tuple[str, str | None, str]  # kind, channel, text


class SourceState:
    def __init__(self, source: Source, kind: str, tick_s: float, messages_per_s: float) -> None:
        self.source = source
        self.name = source.name
        self.kind = kind
        self.rate = RateLimit(messages_per_s)
        self.presence = "waiting"
        self.last_seen: float | None = None
        self.watched_since = 0.0
        self.sampled = 0.0  # the event time of its last live frame
        self.readings: Readings = {}
        self.why: dict[str, str] | None = None
        self.frames = 0
        self.health: Health | None = None
        self.model: int | None = None  # that it runs
        self.wanted_model: int | None = None
        self.model_trouble: str | None = None  # why it cannot run the wanted one
        self.quality: dict[str, float] | None = None
        self._tick_s = tick_s
        self._channels: set[str] = set()

    def admit_channels(self, readings: Readings) -> None:
        """Refuse a source that keeps inventing channels."""
        if not self._channels.issuperset(readings):
            channels = self._channels.union(readings)
            if len(channels) > protocol.MAX_CHANNELS:
                raise Refused("oversized", f"more than {protocol.MAX_CHANNELS} channels in all")
            self._channels = channels

    def state(self, now: float) -> str:
        hold_s = self.source.hold_s or self.source.period_s or self._tick_s
        quiet_s = now - max(self.last_seen or 0, self.watched_since)
        if self.presence != "offline" and quiet_s > SILENT_AFTER_HOLDS * hold_s:
            return "silent"
        return self.presence

    def faults(self, now: float) -> Iterable[Fault]:
        """What is wrong at this moment."""
        if self.state(now) in ("silent", "offline"):
            yield "silent", None, f"{self.name} is not heard from; check its power and network"
            return
        for channel, value in self.readings.items():
            if value is None:
                cause = (self.why or {}).get(channel)
                because = f" ({cause[:64]!r})" if cause else ""
                yield "gap", channel, f"{self.name} has no reading of {channel!r}{because}"
        if self.quality and self.quality["noisy"] > NOISY_SHARE:
            yield "noisy", None, f"most readings of {self.name} are outliers"
        if self.model_trouble:
            yield "model", None, f"{self.name} cannot run its model: {self.model_trouble}"

    def status(self, now: float) -> SourceStatus:
        return SourceStatus(
            name=self.name,
            kind=self.kind,
            state=self.state(now),
            last_seen=self.last_seen,
            readings=dict(self.readings),
            why=dict(self.why or {}),
            frames=self.frames,
            health=self.health,
            model_current=None if self.wanted_model is None else self.model == self.wanted_model,
            quality=self.quality,
        )
