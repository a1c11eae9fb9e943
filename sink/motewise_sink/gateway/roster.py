"""A site's sources by name and by topic. One that serves several zones has a runner in each."""

from collections import defaultdict
from collections.abc import Iterable

from motewise.core import protocol
from motewise_sink.gateway.adapter import SourceState
from motewise_sink.gateway.devices import DeviceRunner
from motewise_sink.gateway.nodes import KINDS, NodeRunner
from motewise_sink.gateway.presence import Link
from motewise_sink.gateway.sources import Fault
from motewise_sink.gateway.zones import ZoneRunner
from motewise_sink.messages import Readings

UNNOTICED_S = 60  # a link that hangs is given up within two keepalives
LAST_WILLS_S = 2  # a broker that stops gives its clients' wills just before it hangs up


class SharedDevice:
    """To an adapter, one source. Each zone gets the channels that it names, and no others."""

    def __init__(self, runners: list[DeviceRunner]) -> None:
        self._runners = runners

    @property
    def readings(self) -> Readings:
        return {name: value for each in self._runners for name, value in each.readings.items()}

    @property
    def stored_at(self) -> float:
        return max(runner.stored_at for runner in self._runners)

    @property
    def is_offline(self) -> bool:
        return self._runners[0].is_offline

    @property
    def is_current(self) -> bool:
        return all(runner.is_current for runner in self._runners)

    def state(self, now: float) -> str:
        return self._runners[0].state(now)

    def faults(self, now: float) -> Iterable[Fault]:
        return self._runners[0].faults(now)

    def set_units(self, units: dict[str, str]) -> None:
        for runner in self._runners:
            runner.set_units(units)

    def feed(self, readings: Readings, now: float, heard: bool = True) -> None:
        for runner in self._runners:
            if own := runner.own_part(readings):
                runner.feed(own, now, heard)

    def fill(self, readings: Readings, at: float) -> None:
        for runner in self._runners:
            runner.fill(readings, at)

    def affirm(self, readings: Readings, now: float) -> None:
        for runner in self._runners:
            runner.affirm(readings, now)

    def set_offline(self, now: float) -> None:
        for runner in self._runners:
            runner.set_offline(now)

    def catch_up(self, now: float) -> None:
        """Tell a zone that has just gained the device what stands on it, as it may not repeat."""
        standing: Readings = {}
        for runner in sorted(self._runners, key=lambda runner: runner.reported_at):
            standing |= runner.readings
        for runner in self._runners:
            own = runner.own_part(standing)
            news = {name: v for name, v in own.items() if v != runner.readings.get(name)}
            if news and runner.source.on_change:
                runner.feed(news, now)


class Roster:
    """A node speaks with its runner in the first of its zones, which passes all on to the rest."""

    def __init__(self, root: str, zones: Iterable[ZoneRunner]) -> None:
        nodes: dict[str, list[NodeRunner]] = defaultdict(list)
        devices: dict[str, list[DeviceRunner]] = defaultdict(list)
        self.zones_of: dict[str, list[ZoneRunner]] = defaultdict(list)  # by device
        self._zones = list(zones)
        for zone in self._zones:
            for name, node in zone.nodes.items():
                nodes[name].append(node)
            for name, device in zone.devices.items():
                devices[name].append(device)
                self.zones_of[name].append(zone)
        self.nodes: dict[str, NodeRunner] = {}
        for name, (home, *guests) in nodes.items():
            self.nodes[name], home.guests = home, guests
        self.devices: dict[str, DeviceRunner | SharedDevice] = {
            name: SharedDevice(runners) if runners[1:] else runners[0]
            for name, runners in devices.items()
        }
        self.sources: dict[str, SourceState] = {**self.nodes, **self.devices}
        self.routes = {
            protocol.up_topic(root, name, kind): (node, kind)
            for name, node in self.nodes.items()
            for kind in KINDS
        }

    def link_changed(self, link: Link, is_up: bool, now: float) -> None:
        sources = [each for zone in self._zones for each in zone.sources.values()]
        presences = [source.presence for source in sources if source.link == link]
        heard = (presence.last_seen or 0 for presence in presences if presence.is_current)
        sound_until = max([now - UNNOTICED_S, *heard]) - LAST_WILLS_S
        for presence in presences:
            if is_up:
                presence.regain_link(now)
            else:
                presence.lose_link(sound_until, now)

    def overlook(self, stall_s: float, now: float) -> None:
        for zone in self._zones:
            for source in zone.sources.values():
                source.presence.overlook(stall_s, now)

    def succeed(self, previous: "Roster", now: float) -> None:
        """Tell the sources what a reload has changed for them."""
        for name in previous.devices.keys() - self.devices.keys():
            previous.devices[name].set_offline(now)  # or its readings would stand, should it return
        for name, node in self.nodes.items():
            if node is not previous.nodes.get(name):
                node.update_setup(now)
        self.catch_up(now)

    def catch_up(self, now: float) -> None:
        for device in self.devices.values():
            if isinstance(device, SharedDevice):
                device.catch_up(now)
