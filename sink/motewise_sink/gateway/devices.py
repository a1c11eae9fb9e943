"""The way of an outside device's readings into the store and its zone."""

import math

from motewise_sink.gateway.context import Context
from motewise_sink.gateway.sources import SourceState
from motewise_sink.gateway.zones import ZoneRunner
from motewise_sink.messages import MAX_READING, Readings, encode
from motewise_sink.store.reader import Body


class DeviceLink:
    def __init__(self, context: Context, runner: ZoneRunner, state: SourceState) -> None:
        self._context = context
        self._runner = runner
        self._state = state

    def feed(self, readings: Readings, now: float) -> None:
        state = self._state
        state.rate.spend(now)
        state.admit_channels(readings)
        readings = {
            name: float(value) if value is not None and abs(value) <= MAX_READING else None
            for name, value in readings.items()
        }
        state.presence, state.last_seen = "online", now
        state.frames += 1
        self._store(readings, now)
        self._runner.zone.add(state.name, now, readings)

    def set_offline(self, now: float) -> None:
        state = self._state
        if state.presence != "offline":
            state.presence = "offline"
            self._store(dict.fromkeys(state.readings), now)
            self._runner.zone.silence(state.name)

    def _store(self, readings: Readings, now: float) -> None:
        state, store = self._state, self._context.store
        held = {name: value for name, value in state.readings.items() if name not in readings}
        body = Body(readings, held=held if held and state.source.hold_s == math.inf else None)
        state.readings = state.readings | readings
        self._context.counters["frames" if store.has_room else "unstored"] += 1
        store.add_device_frame(self._runner.name, now, state.name, encode(body))
