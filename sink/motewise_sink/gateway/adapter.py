"""How anything beyond our own nodes plugs into the gateway, and all that it may use of it."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Protocol, Self

from motewise.stream.results import Answer, Prompt
from motewise.stream.settings import Reading
from motewise_sink.config import Site
from motewise_sink.gateway.alerts import Alerts
from motewise_sink.gateway.presence import Link
from motewise_sink.labels.commands import Command, Reply
from motewise_sink.messages import Message, Readings
from motewise_sink.store import Store

MAX_AWAY_S = 600  # after a longer stop, what was last heard is not believed to stand


class Adapter:
    """Override what you need, and pass the object to `Gateway.attach`.

    Every method runs on the gateway's thread, must not block, and returns messages to publish.
    An adapter keeps the gateway as its `Host`. Its constructor raises InputError for what would
    keep it from running, and starts nothing: a reload may make one only to throw it away.
    """

    topics: Sequence[str] = ()  # to subscribe to; whole ones, with no + or #
    # Whether the broker should keep messages while the sink is away. Only messages that carry
    # their own time can bear that; any other would be taken for the present.
    queued = False
    due = math.inf  # when `advance` is next called
    # All of the site that it was made from. While that stays equal, a reload keeps the adapter,
    # which must then look zones and sources up each time. With None, each reload replaces it.
    made_from: object = None
    # Topics whose retained messages it has from `take_over`. The broker sends the others' again.
    taken_over: Collection[str] = ()
    # The sink's alerts that it raises. They outlast it, and end if a reload brings no successor.
    alert_kinds: Collection[str] = ()

    def take_over(self, previous: Self) -> None:
        """A reload has made this one in place of `previous`, which is closed next."""

    def open(self) -> None:
        """Start any thread or socket. Such a thread may call nothing but `Host.wake`."""

    def close(self) -> None:
        """End what `open` started, promptly. The sink stops, or a reload has replaced it."""

    def connected(self, now: float) -> Iterable[Message]:
        """The sink has connected to the broker, for the first time or again."""
        return ()

    def reloaded(self, now: float) -> Iterable[Message]:
        """A reload has brought it in while the sink is connected."""
        return self.connected(now)

    def receive(self, topic: str, payload: bytes, now: float, retained: bool) -> Iterable[Message]:
        """A message came on one of `topics`. Raise InputError to have it counted as malformed."""
        return ()

    def answered(self, zone: str, answer: Answer, now: float) -> Iterable[Message]:
        return ()

    def prompted(self, zone: str, prompt: Prompt, now: float) -> Iterable[Message]:
        """A change has been answered between two ticks."""
        return ()

    def advance(self, now: float) -> Iterable[Message]:
        """`due` has come, or `Host.wake` was called. Move `due` on."""
        return ()

    def clock_jumped(self, now: float) -> None:
        if self.due < math.inf:
            self.due = now


class SourceState(Protocol):
    @property
    def readings(self) -> Mapping[str, Reading]: ...

    @property
    def is_offline(self) -> bool: ...

    def state(self, now: float) -> str: ...

    def faults(self, now: float) -> Iterable[tuple[str, str | None, str]]: ...


class DeviceState(SourceState, Protocol):
    @property
    def stored_at(self) -> float: ...

    @property
    def is_current(self) -> bool: ...

    def set_units(self, units: dict[str, str]) -> None: ...


class ZoneState(Protocol):
    @property
    def sources(self) -> Mapping[str, SourceState]: ...

    @property
    def alerts(self) -> Alerts: ...

    @property
    def classes(self) -> list[str]: ...

    @property
    def label_classes(self) -> list[str]: ...

    @property
    def lookback_s(self) -> float: ...


class Host(Protocol):
    """`Gateway` documents these."""

    @property
    def site(self) -> Site: ...

    @property
    def store(self) -> Store: ...

    @property
    def started(self) -> float: ...

    @property
    def loaded(self) -> float: ...

    @property
    def is_connected(self) -> bool: ...

    @property
    def alerts(self) -> Alerts: ...

    @property
    def zones(self) -> Mapping[str, ZoneState]: ...

    @property
    def sources(self) -> Mapping[str, SourceState]: ...

    @property
    def devices(self) -> Mapping[str, DeviceState]: ...

    def wake(self, adapter: Adapter) -> None: ...

    def feed(self, device: str, readings: Readings, now: float, heard: bool = True) -> None: ...

    def fill(self, device: str, readings: Readings, at: float) -> None: ...

    def affirm(self, device: str, readings: Readings, now: float) -> None: ...

    def set_offline(self, device: str, now: float) -> None: ...

    def set_link(self, link: Link, is_up: bool, now: float) -> None: ...

    def command(
        self, zone: str, command: Command, now: float, origin: str, request: str | None = None
    ) -> Reply: ...

    def count(self, counter: str) -> None: ...
