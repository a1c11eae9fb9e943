"""Keeps the gateway, and the store, in step with what stands on one device."""

from collections.abc import Collection

import msgspec

from motewise_sink.adapters.devices.device import Device, Heard
from motewise_sink.adapters.devices.reader import Reader
from motewise_sink.config.devices import DeviceConfig
from motewise_sink.gateway.adapter import MAX_AWAY_S, Host, SourceState
from motewise_sink.messages import encode

_NOTE = msgspec.json.Decoder(tuple[float, dict[str, Heard]])


class Feeder:
    def __init__(self, gateway: Host, config: DeviceConfig, source: SourceState) -> None:
        self.config = config
        self.device = Device(config)
        self.reader = Reader(config, gateway.store, gateway.devices[config.name].set_units)
        self._gateway = gateway
        self._source = source
        self._has_returned = False
        self._fact = f"device {config.name}"
        away_s = gateway.started - gateway.store.last_commit()
        if config.on_change and away_s <= MAX_AWAY_S:  # the zone lets other readings run out
            self._resume()
        elif gateway.store.fact(self._fact):
            gateway.store.set_fact(self._fact, None)

    def update(self, now: float, fresh: Collection[str] = (), heard: bool = True) -> None:
        """Pass on what has changed, and the `fresh` channels even if they have not."""
        standing, given = self.device.standing(now), self._source.readings
        if self._has_returned and not standing and not self.device.down:
            self._gateway.affirm(self.device.name, dict(given), now)  # online, though all gaps
        self._has_returned = False
        news = {
            name: standing.get(name)
            for name in {**given, **standing}
            if standing.get(name) != given.get(name) or name in fresh and name in standing
        }
        if standing and news:
            self._gateway.feed(self.device.name, news, now, heard)
        elif not standing and (news or self.device.down) and not self._source.is_offline:
            self._gateway.set_offline(self.device.name, now)
        else:
            return
        if not fresh:
            # That frame's time is not when the device spoke, and a restart must not think so.
            self._gateway.store.set_fact(self._fact, encode((now, self.device.heard)))

    def set_online(self, online: bool | None) -> None:
        self.device.set_online(online)
        self._has_returned = bool(online) and self._source.is_offline

    def _resume(self) -> None:
        store, device = self._gateway.store, self.device
        if not (last := store.last_readings(device.name)):
            return
        at, readings = last
        noted_at, heard = _NOTE.decode(store.fact(self._fact) or b"[0,{}]")
        if noted_at < at:
            device.report({name: v for name, v in readings.items() if v is not None}, at)
            heard = device.heard
        device.inherit(heard)
