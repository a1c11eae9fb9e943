"""What a site's TOML file may say. docs/site.md is the reference; `site_file` reads it."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated
from zoneinfo import available_timezones

from msgspec import Meta, Struct, field, structs
from tzlocal import get_localzone_name

from motewise.core import protocol
from motewise.core.errors import InputError
from motewise.stream.settings import RULES, Source, ZoneSettings
from motewise_sink.config import device_kinds
from motewise_sink.config.addresses import is_loopback, local_host

VERSION = 1
MAX_SOURCES = 5000
MAX_ZONES = 1000

Seconds = Annotated[float, Meta(gt=0, le=1e9)]
SecondsOrZero = Annotated[float, Meta(ge=0, le=1e9)]
Port = Annotated[int, Meta(ge=0, le=65535)]

_NAME = re.compile(rf"[A-Za-z0-9_-]{{1,{protocol.MAX_NAME_LENGTH}}}")


def check_name(name: str, what: str) -> None:
    """Refuse a name that cannot be one level of a topic."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{what} {name!r} must have 1 to {protocol.MAX_NAME_LENGTH} letters, digits, _ or -"
        )


def check_class(name: str) -> None:
    if not 0 < len(name) <= protocol.MAX_NAME_LENGTH or "|" in name or not name.isprintable():
        raise InputError(
            f"class {name[:80]!r} must have 1 to {protocol.MAX_NAME_LENGTH} printable characters,"
            " and no |"
        )


def check_topic(topic: str, what: str) -> None:
    if not 0 < len(topic) <= 1024 or re.search(r"[+#\x00-\x1f\x7f-\x9f]", topic):
        raise InputError(f"{what} {topic[:80]!r} must be one whole topic, with no + or #")


def _check_choice(name: str, choices: Collection[str], what: str) -> None:
    if name not in choices:
        raise InputError(f"{what} {name!r} must be one of: {', '.join(choices)}")


def _check_unique(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{what} {name!r} is named {count} times; keep one")


class Section(Struct, forbid_unknown_fields=True, kw_only=True):
    """A table of the file. Paths in it are relative to the file's folder."""


class BrokerConfig(Section, kw_only=True):
    host: str | None = None  # None: the sink runs its own broker
    port: Port | None = None  # None: 1883, or 8883 with TLS; 0: any free port
    username: str | None = None
    password_file: Path | None = None
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    listen: str = "127.0.0.1"  # its own broker's address
    logins_file: Path | None = None  # with logins, its own broker is Mosquitto

    def __post_init__(self) -> None:
        if self.host is not None and not re.fullmatch(
            r"[\w.-]+|[\da-fA-F:]*::?[\w%]*:\w*", self.host
        ):
            raise InputError(f"host {self.host!r} must be a bare name or address; set port apart")
        if self.host is None and not re.fullmatch(r"[\w.:%-]+", self.listen):
            raise InputError("listen takes one of this machine's addresses, or 0.0.0.0 for all")
        if (self.ca_file or self.cert_file or self.key_file) and not self.tls:
            raise InputError("certificates are named, so add tls = true")
        if self.key_file and not self.cert_file:
            raise InputError("key_file needs its cert_file")
        if self.tls and self.host is None:
            raise InputError("the sink's own broker has no TLS; name a broker with host")
        if self.password_file and not self.username:
            raise InputError("password_file needs a username")

    @property
    def tcp_port(self) -> int:
        return (8883 if self.tls else 1883) if self.port is None else self.port

    @property
    def address(self) -> tuple[str, int]:
        """Where a program on the sink's machine finds the broker, its own or not."""
        return self.host or local_host(self.listen), self.tcp_port


class WebConfig(Section, kw_only=True):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: Port = 8480
    token_file: Path | None = None  # the sink writes it if it is not there
    names: list[str] = []  # host names that it is reached by, beside the machine's own

    def __post_init__(self) -> None:
        if self.enabled and not self.token_file and (self.names or not is_loopback(self.host)):
            raise InputError('beyond loopback the page needs a token; add token_file = "web.token"')


class HomeAssistantConfig(Section, kw_only=True):
    enabled: bool = False
    prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        check_topic(self.prefix, "prefix")


class StoreConfig(Section, kw_only=True):
    path: Path = Path("motewise.db")
    max_mb: Annotated[float, Meta(ge=1, le=1e9)] = 2000.0
    commit_s: Annotated[float, Meta(ge=0, le=60)] = 2.0


class LimitsConfig(Section, kw_only=True):
    messages_per_s: Annotated[float, Meta(gt=0)] = 200.0  # from each source; inf lifts it


class ChannelConfig(Section, kw_only=True):
    name: str
    topic: str
    path: str | None = None  # keys into a JSON payload, joined by dots; None: a bare value
    unit: str | None = None
    on_change: bool | None = None  # None: as its device

    def __post_init__(self) -> None:
        if not 0 < len(self.name) <= protocol.MAX_NAME_LENGTH:
            raise InputError(f"a channel's name has 1 to {protocol.MAX_NAME_LENGTH} characters")
        check_topic(self.topic, "topic")


class DeviceConfig(Section, kw_only=True):
    name: str
    channels: Annotated[list[ChannelConfig], Meta(min_length=1, max_length=protocol.MAX_CHANNELS)]
    kind: device_kinds.Kind = "mqtt"
    availability_topic: str | None = None  # None: the usual one of its kind; "": none
    max_age_s: Seconds = 900.0  # how long a reading stands
    # It reports only on change, so a reading stands until the next. None: as is usual for its
    # kind. Once loaded, each channel says for itself, and this says whether any does.
    on_change: bool | None = None

    def __post_init__(self) -> None:
        check_name(self.name, "device")
        _check_unique((channel.name for channel in self.channels), "channel")
        if self.availability_topic:
            check_topic(self.availability_topic, "availability_topic")
        self.channels = [structs.replace(c, on_change=self._on_change(c)) for c in self.channels]
        self.on_change = any(channel.on_change for channel in self.channels)

    def _on_change(self, channel: ChannelConfig) -> bool:
        said = self.on_change if channel.on_change is None else channel.on_change
        return device_kinds.reports_on_change(self.kind, channel.topic) if said is None else said

    @property
    def source(self) -> Source:
        return Source(self.name, hold_s=math.inf if self.on_change else self.max_age_s)


class LabelTopicConfig(Section, kw_only=True):
    topic: str
    path: str | None = None
    classes: dict[str, str] = {}  # payload to class; empty: the payload is the class
    for_s: Seconds = 3600.0


class ZoneConfig(Section, kw_only=True):
    classes: Annotated[list[str], Meta(max_length=protocol.MAX_CLASSES)] = []
    nodes: list[str] = []
    relays: list[str] = []  # zones of lower sinks, by the name in their `feeds`
    devices: list[DeviceConfig] = []
    feeds: str | None = None  # the name under which answers go to a higher sink
    period_s: Annotated[float, Meta(ge=0.01, le=86400)] | None = None  # told to the nodes
    tick_s: Seconds = 30.0
    wait_s: SecondsOrZero = 5.0
    risk: Annotated[float, Meta(gt=0, lt=1)] = 0.05
    rule: str = "learned"
    predictor: str = "auto"
    timezone: str | None = None  # of its times of day; None is the machine's
    label_s: Seconds = 1800.0  # how long "it is X now" lasts
    label_topic: LabelTopicConfig | None = None
    alert_after_s: Seconds = 600.0
    fallback: str | None = None  # the steady state while the answer is unsure
    hold_s: SecondsOrZero = 60.0  # how long a new answer must last to become the steady state

    def __post_init__(self) -> None:
        for name in (*self.nodes, *self.relays):
            check_name(name, "node")
        if self.feeds is not None:
            check_name(self.feeds, "feeds")
        for name in self.classes:
            check_class(name)
        _check_unique((name.casefold() for name in self.classes), "class")
        if self.fallback is not None:
            self._check_known(self.fallback, "fallback")
        if self.label_topic:
            self._check_label_topic(self.label_topic)
        _check_choice(self.rule, RULES, "rule")
        if self.timezone is not None and self.timezone not in available_timezones():
            raise InputError(
                f"timezone {self.timezone[:80]!r} is unknown; try one like Europe/Rome"
            )
        if self.predictor != "auto":
            from motewise.stream.arc import PREDICTORS  # slow to import, and rarely needed

            _check_choice(self.predictor, PREDICTORS, "predictor")

    def _check_known(self, name: str, what: str) -> None:
        check_class(name)
        if self.classes:
            _check_choice(name, self.classes, what)

    def _check_label_topic(self, labels: LabelTopicConfig) -> None:
        check_topic(labels.topic, "label_topic.topic")
        if not labels.classes and not self.classes:
            raise InputError("label_topic needs `classes`, its own or the zone's")
        for name in labels.classes.values():
            self._check_known(name, "label_topic class")
        inputs = {(c.topic, c.path) for device in self.devices for c in device.channels}
        if (labels.topic, labels.path) in inputs:
            raise InputError(
                f"{labels.topic} is both the label_topic and a channel, so the zone would only"
                " learn to copy it; remove the channel"
            )

    def settings(self) -> ZoneSettings:
        return ZoneSettings(
            classes=tuple(self.classes),
            tick_s=self.tick_s,
            wait_s=self.wait_s,
            risk=self.risk,
            rule=self.rule,
            predictor=self.predictor,
            timezone=self.timezone or get_localzone_name() or "UTC",
        )

    def sources(self) -> list[Source]:
        return [
            *(Source(name, period_s=self.period_s) for name in self.nodes),
            *(Source(name, relay=True) for name in self.relays),
            *(device.source for device in self.devices),
        ]


class Site(Section, kw_only=True):
    zones: dict[str, ZoneConfig] = {}
    version: int = VERSION
    name: str = "main"  # of this sink; sinks that share a broker each need their own
    root: str = protocol.ROOT
    trust_clock: bool = False  # for a machine that keeps right time without NTP
    broker: BrokerConfig = field(default_factory=BrokerConfig)
    store: StoreConfig = field(default_factory=StoreConfig)
    limits: LimitsConfig = field(default_factory=LimitsConfig)
    web: WebConfig = field(default_factory=WebConfig)
    home_assistant: HomeAssistantConfig = field(default_factory=HomeAssistantConfig)

    def __post_init__(self) -> None:
        check_name(self.name, "name")
        check_topic(self.root, "root")
        for name in self.zones:
            check_name(name, "zone")
        sources = [source.name for zone in self.zones.values() for source in zone.sources()]
        if len(sources) > MAX_SOURCES or len(self.zones) > MAX_ZONES:
            raise InputError(
                f"one sink takes at most {MAX_SOURCES} sources in {MAX_ZONES} zones;"
                " split the zones between several sinks"
            )
        _check_unique(sources, "source")
        feeds = [zone.feeds for zone in self.zones.values() if zone.feeds]
        _check_unique([*feeds, *(n for zone in self.zones.values() for n in zone.nodes)], "feeds")

    def sink_topic(self, kind: str) -> str:
        return f"{self.root}/sink/{self.name}/{kind}"

    def zone(self, name: str) -> ZoneConfig:
        if name not in self.zones:
            raise InputError(f"there is no zone {name!r}; the site has: {', '.join(self.zones)}")
        return self.zones[name]
