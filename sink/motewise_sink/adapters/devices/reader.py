"""From one device's messages to the readings of its channels."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from motewise.stream.settings import Reading
from motewise.stream.states import admitted
from motewise_sink.adapters import payloads
from motewise_sink.config.device_kinds import has_lost_probe
from motewise_sink.config.devices import ChannelConfig, DeviceConfig
from motewise_sink.messages import Readings, encode
from motewise_sink.store import Store

log = logging.getLogger(__name__)

DOUBT_PATH_AFTER = 20  # messages without it, and none with

_NAMES = msgspec.json.Decoder(list[str])
_UNITS = msgspec.json.Decoder(dict[str, str])


class OtherUnit(ValueError):
    """Its text is the channel's own unit."""


class Reader:
    def __init__(
        self, config: DeviceConfig, store: Store, show_units: Callable[[dict[str, str]], None]
    ) -> None:
        self._config = config
        self._store, self._show_units = store, show_units
        self._fact = f"numeric channels of {config.name}"
        self._numeric = set(_NAMES.decode(store.fact(self._fact) or b"[]"))
        self._units_fact = f"units sent by {config.name}"
        self._units = _UNITS.decode(store.fact(self._units_fact) or b"{}")
        self._found: set[str] = set()
        self._missed = Counter[str]()
        show_units(self._known_units())

    def read(self, channels: Sequence[ChannelConfig], document: Any, faults: list[str]) -> Readings:
        """Only the channels that the message speaks of. One that is malformed is a gap."""
        readings: Readings = {}
        for channel in channels:
            value = payloads.pick(document, channel.path, channel.separator)
            if value is payloads.ABSENT:
                if not has_lost_probe(self._config.kind, channel.path, document):
                    self._miss(channel)
                    continue
                value = None
            self._found.add(channel.name)
            try:
                readings[channel.name] = self._reading(channel, value)
            except OtherUnit as error:
                readings[channel.name] = None
                faults.append(f"{channel.name} is {str(value)[:40]}, but its unit is {error}")
            except ValueError:
                readings[channel.name] = None
                mend = "; set its path to one value" if isinstance(value, dict | list) else ""
                faults.append(
                    f"{channel.name} is {str(value)[:40]}, which is no number, switch or state"
                    f" of it{mend}"
                )
        return readings

    def _reading(self, channel: ChannelConfig, value: Any) -> Reading:
        """Raises ValueError for text on a channel that has a unit or has given a measurement."""
        reading = payloads.reading(value, channel.values)
        if isinstance(reading, str):
            is_numeric = channel.unit or channel.name in self._numeric
            if is_numeric and reading not in channel.values.values():
                raise ValueError
        elif reading is not None:
            if (unit := payloads.unit_of(value)) and value.casefold() not in channel.values:
                self._check_unit(channel, unit)
            if channel.name not in self._numeric and reading not in (0, 1):
                self._numeric.add(channel.name)
                self._store.set_fact(self._fact, encode(sorted(self._numeric)))
            return admitted(reading * channel.scale + channel.offset)
        return reading

    def _check_unit(self, channel: ChannelConfig, sent: str) -> None:
        """Or `1.2 kW` would be less than `950 W`. A scaled channel's `unit` is not the one sent."""
        if channel.name not in self._units:
            self._units[channel.name] = sent
            self._store.set_fact(self._units_fact, encode(self._units))
            self._show_units(self._known_units())
        stated = channel.unit if (channel.scale, channel.offset) == (1, 0) else None
        own = stated or self._units[channel.name]
        if _spelled(sent) != _spelled(own):
            raise OtherUnit(own)

    def _known_units(self) -> dict[str, str]:
        """As the site file states them or, if a channel is not scaled, as they were sent."""
        return {
            one.name: unit
            for one in self._config.channels
            if (unit := one.unit or (one.scale, one.offset) == (1, 0) and self._units.get(one.name))
        }

    def _miss(self, channel: ChannelConfig) -> None:
        self._missed[channel.name] += 1
        if self._missed[channel.name] == DOUBT_PATH_AFTER and channel.name not in self._found:
            log.warning(
                "%s: none of %d messages on %r has held %r; is that path right?",
                *(self._config.name, DOUBT_PATH_AFTER, channel.topic, channel.path),
            )


def _spelled(unit: str) -> str:
    """Equal for °C, ℃ and C."""
    return unicodedata.normalize("NFKC", unit).removeprefix("°")
