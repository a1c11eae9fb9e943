"""The way of an outside device's readings into the store and its zone."""

import math

from msgspec.structs import replace

from motewise.stream.states import admitted
from motewise.stream.zone.core import Zone
from motewise_sink.config.devices import DeviceConfig
from motewise_sink.config.home_assistant import EntityConfig
from motewise_sink.gateway.adapter import MAX_AWAY_S
from motewise_sink.gateway.ports import Ports
from motewise_sink.gateway.presence import Outage
from motewise_sink.gateway.sources import SourceRunner
from motewise_sink.gateway.status import SourceStatus
from motewise_sink.messages import Readings, encode
from motewise_sink.store.rows import Body


class DeviceRunner(SourceRunner):
    kind = "device"

    def __init__(
        self,
        ports: Ports,
        zone_name: str,
        zone: Zone,
        config: DeviceConfig | EntityConfig,
        now: float,
    ) -> None:
        super().__init__(ports, zone_name, zone, config.source, now)
        self.link = "home_assistant" if isinstance(config, EntityConfig) else "broker"
        self.config = config
        self._configured = {channel.name for channel in config.channels}
        self._units = {channel.name: channel.unit for channel in config.channels if channel.unit}
        self.reported_at = -math.inf
        self.stored_at = -math.inf  # the time of its last frame

    @property
    def is_current(self) -> bool:
        """Whether its zone has had its readings since it was last away."""
        return self.presence.is_current and self.presence.said == "online"

    def resume(self, outage: Outage | None, now: float) -> None:
        # A crash can keep the report that ended an outage, and a steady device will not repeat it.
        is_over = outage and (self._ports.store.last_heard(self.name) or 0) > outage.since
        super().resume(None if is_over else outage, now)

    def status(self, now: float) -> SourceStatus:
        return replace(super().status(now), units=self._units, on_change=self.source.on_change)

    def set_units(self, units: dict[str, str]) -> None:
        self._units = units

    def own_part(self, readings: Readings) -> Readings:
        """Those that this zone takes, of a device that serves others too."""
        return {n: v for n, v in readings.items() if n in self._configured or n in self.readings}

    def feed(self, readings: Readings, now: float, heard: bool = True) -> None:
        self._rate.spend(now)
        self._admit_channels(readings)
        readings = {name: admitted(value) for name, value in readings.items()}
        self._frames += 1
        self._store(readings, now)
        self._hear(now, heard)
        self._zone.add(self.name, now, readings)

    def fill(self, readings: Readings, at: float) -> None:
        self.presence.say("waiting", at)
        self._store(self.own_part(readings), at)

    def affirm(self, readings: Readings, now: float) -> None:
        self._rate.spend(now)
        self._show(self.own_part(readings))
        self._hear(now)
        self._zone.add(self.name, now, self.readings)

    def set_offline(self, now: float) -> None:
        if not self.is_offline:
            if set(self.readings.values()) != {None}:  # or the gap is stored already
                self._store(dict.fromkeys(self.readings), now)
            self._go_offline(now)

    def was_away(self, since: float, now: float) -> None:
        """Keep what an on-change device last said, unless the sink may have missed a change."""
        if self._frames:
            return
        store = self._ports.store
        for _, at, readings in store.standing_readings([self.source], math.inf, self._zone_name):
            self.reported_at = self.stored_at = at
            if now - since > MAX_AWAY_S and any(value is not None for value in readings.values()):
                readings = dict.fromkeys(readings)
                store.add_device_frame(self._zone_name, since, self.name, encode(Body(readings)))
                self.stored_at = since
                self._zone.silence(self.name, since)
            self._show(dict(readings))

    def _store(self, readings: Readings, now: float) -> None:
        store, self.reported_at = self._ports.store, now
        held = {name: value for name, value in self.readings.items() if name not in readings}
        body = Body(readings, held=held if held and self.source.on_change else None)
        self._show({**self.readings, **readings})
        self._ports.count("frames" if store.has_room else "unstored")
        self.stored_at = now if store.has_room else self.stored_at
        store.add_device_frame(self._zone_name, now + store.shift_s, self.name, encode(body))

    def _show(self, readings: Readings) -> None:
        """A channel that has left the site file goes with its first gap, and raises no alert."""
        self.readings = {
            name: value
            for name, value in readings.items()
            if value is not None or name in self._configured
        }
