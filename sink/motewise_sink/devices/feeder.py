"""Keeps the gateway, and the store, in step with what stands on one device."""

from collections.abc import Collection

import msgspec

from motewise_sink.config import DeviceConfig
from motewise_sink.devices.device import Device, Heard
from motewise_sink.gateway import Gateway
from motewise_sink.messages import Readings, encode

_NOTE = msgspec.json.Decoder(tuple[float, dict[str, Heard]])


class Feeder:
    def __init__(self, gateway: Gateway, config: DeviceConfig) -> None:
        self.device = Device(config)
        self._gateway = gateway
        self._fact = f"device {config.name}"
        self._given: Readings = {}
        self._is_offline = False
        if config.on_change:  # the zone itself lets the others' readings run out
            self._resume({channel.name for channel in config.channels})

    def update(self, now: float, fresh: Collection[str] = ()) -> None:
        """Pass on what has changed, and the `fresh` channels even if they have not."""
        standing = self.device.standing(now)
        news = {
            name: standing.get(name)
            for name in self._given | standing
            if standing.get(name) != self._given.get(name) or name in fresh and name in standing
        }
        if standing and news:
            self._gateway.feed(self.device.name, news, now)
            self._is_offline = False
        elif not standing and not self._is_offline and (news or self.device.down):
            self._gateway.set_offline(self.device.name, now)
            self._is_offline = True
        else:
            return
        self._given |= news
        if not fresh:
            # That frame's time is not when the device spoke, and a restart must not think so.
            self._gateway.store.set_fact(self._fact, encode((now, self.device.heard)))

    def _resume(self, channels: set[str]) -> None:
        store = self._gateway.store
        if not (last := store.last_readings(self.device.name)):
            return
        at, self._given = last
        noted_at, heard = _NOTE.decode(store.fact(self._fact) or b"[0,{}]")
        if noted_at >= at:
            self.device.heard = {name: heard[name] for name in heard if name in channels}
        elif standing := {name: value for name, value in self._given.items() if value is not None}:
            self.device.report(standing, at)
