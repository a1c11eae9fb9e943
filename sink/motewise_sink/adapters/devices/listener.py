"""The adapter that hears all of a site's devices."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, Self

from motewise_sink.adapters import payloads
from motewise_sink.adapters.devices.feeder import Feeder
from motewise_sink.config import device_kinds
from motewise_sink.config.devices import ChannelConfig
from motewise_sink.gateway.adapter import MAX_AWAY_S, Adapter, Host
from motewise_sink.messages import Message, Readings, Refused

# Zigbee2MQTT sends its whole cache as it starts, and 30 s after Home Assistant does.
REPLAY_WINDOW_S = 60
FRESH_S = 60  # a `last_seen` older than this is not the time of its message
RETRY_S = 1
WATCH_LINK_S = 30


class Devices(Adapter):
    def __init__(self, gateway: Host) -> None:
        self._gateway = gateway
        self._feeders: dict[str, Feeder] = {}
        self._channels: dict[str, dict[Feeder, list[ChannelConfig]]] = defaultdict(dict)
        self._availability: dict[str, list[Feeder]] = defaultdict(list)
        self._bridges: dict[str, list[Feeder]] = defaultdict(list)
        self._ha_prefix = gateway.site.home_assistant.prefix
        self._birth = f"{self._ha_prefix}/status"
        self._replay_began = -math.inf
        self._started = self._connected_at = gateway.started
        self._timers: list[tuple[float, str]] = []
        self._timer_of: dict[str, float] = {}
        self.due = -math.inf
        for name, config in gateway.site.devices().items():
            self._add(Feeder(gateway, config, gateway.sources[name]))
        births = [self._birth] if self._bridges else []
        # In this order, so that a retained "offline" comes before the values that it voids.
        self.topics = [*self._bridges, *self._availability, *self._channels, *births]

    def take_over(self, previous: Self) -> None:
        self._replay_began, self._connected_at = previous._replay_began, previous._connected_at
        unchanged = set()
        for name, feeder in self._feeders.items():
            if (old := previous._feeders.get(name)) and old.config == feeder.config:
                feeder.device = old.device
                unchanged.add(feeder)
        heard_by = [*self._bridges.items(), *self._availability.items(), *self._channels.items()]
        needed = {topic for topic, feeders in heard_by if not unchanged.issuperset(feeders)}
        self.taken_over = set(self.topics) - needed

    def receive(self, topic: str, payload: bytes, now: float, retained: bool) -> Iterable[Message]:
        document = payloads.parse(payload)
        if topic in self._availability or topic in self._bridges or topic == self._birth:
            self._take_presence(topic, document, now, retained)
        faults: list[str] = []
        for feeder, channels in self._channels.get(topic, {}).items():
            if payloads.matches(document, feeder.config.match):
                readings = feeder.reader.read(channels, document, faults)
                self._take_readings(feeder, readings, document, now, retained)
        if faults:
            raise Refused("malformed", faults[0])
        return ()

    def advance(self, now: float) -> Iterable[Message]:
        self._forget_after_absence(now)
        while self._timers and self._timers[0][0] <= now:
            at, name = heapq.heappop(self._timers)
            if self._timer_of.get(name) == at:
                del self._timer_of[name]
                self._update(self._feeders[name], now, heard=False)
        self.due = min([now + WATCH_LINK_S, *(at for at, _ in self._timers[:1])])
        return ()

    def _forget_after_absence(self, now: float) -> None:
        """A change may have been missed while the sink had no broker, or was not running."""
        # A clock that leaps once NTP answers shows that the stop was longer than it seemed.
        jump_s, self._started = self._gateway.started - self._started, self._gateway.started
        self._connected_at = now if self._gateway.is_connected else self._connected_at + jump_s
        cut_off = now - self._connected_at > MAX_AWAY_S
        if cut_off or jump_s > MAX_AWAY_S:
            for feeder in self._feeders.values():
                feeder.device.disinherit()
                if cut_off:
                    feeder.device.heard.clear()
                self._update(feeder, now, heard=False)

    def _add(self, feeder: Feeder) -> None:
        config = feeder.config
        self._feeders[config.name] = feeder
        for channel in config.channels:
            self._channels[channel.topic].setdefault(feeder, []).append(channel)
        first, topic = config.channels[0], config.availability_topic
        if topic is None:
            topic = device_kinds.usual_availability(
                config.kind, first.topic, first.path is not None, self._ha_prefix
            )
        if topic:
            self._availability[topic].append(feeder)
        if feeder.device.is_zigbee:
            for base in device_kinds.prefixes(first.topic):
                self._bridges[base + device_kinds.BRIDGE_STATE].append(feeder)
        self._wake(feeder, -math.inf)

    def _take_presence(self, topic: str, document: Any, now: float, retained: bool) -> None:
        online = payloads.is_online(document)
        if online and not retained and (topic in self._bridges or topic == self._birth):
            self._replay_began = now
        for feeder in self._bridges.get(topic, ()):
            feeder.device.bridge_online = online is not False
            self._update(feeder, now)
        for feeder in self._availability.get(topic, ()):
            path, values = feeder.config.availability_path, feeder.config.availability_values
            feeder.set_online(payloads.is_online(document, path, values))
            self._update(feeder, now)

    def _take_readings(
        self, feeder: Feeder, readings: Readings, document: Any, now: float, retained: bool
    ) -> None:
        device = feeder.device
        at = None if retained else now
        if device.is_zigbee:
            if (seen := payloads.last_seen(document)) is not None:
                at = min(seen, now)
            elif 0 <= now - self._replay_began < REPLAY_WINDOW_S and not device.is_news(readings):
                at = None
        elif not retained and device.online is False:
            device.set_online(None)  # no cache stands between us, so it is back
        if at is None:
            device.recall(readings)
        elif not retained or at > device.reported_at:
            device.report(readings, at)
        self._update(feeder, now, readings if at is not None and now - at < FRESH_S else {})

    def _update(
        self, feeder: Feeder, now: float, fresh: Collection[str] = (), heard: bool = True
    ) -> None:
        try:
            feeder.update(now, fresh, heard)
        except Refused as refusal:  # the last word of a flood must still arrive
            self._gateway.count(refusal.counter)
            self._wake(feeder, now + RETRY_S)
        self._wake(feeder, feeder.device.next_expiry(now))

    def _wake(self, feeder: Feeder, at: float) -> None:
        name = feeder.device.name
        if at < self._timer_of.get(name, math.inf):
            self._timer_of[name] = at
            heapq.heappush(self._timers, (at, name))
            self.due = min(self.due, at)
