"""What devices announce about themselves: units, and streams that have not spoken yet."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from motewise_sink.adapters import payloads

BRIDGE_DEVICES = "/bridge/devices"
PUBLISHED = 1  # the bit of a Zigbee property's `access` that says it is in the device's state

_TEMPLATE_KEYS = re.compile(r"value_json((?:\.\w+|\[['\"][^'\"]+['\"]\]|\[\d+\])+)")
_KEY = re.compile(r"\.(\w+)|\[['\"]?([^'\"\]]+)")
_TASMOTA_UNITS = {
    "Humidity": "%",
    "Illuminance": "lx",
    "CarbonDioxide": "ppm",
    "eCO2": "ppm",
    "TVOC": "ppb",
    "Power": "W",
    "Voltage": "V",
    "Current": "A",
}


class Announced(NamedTuple):
    topic: str
    path: str | None
    unit: str | None = None
    housekeeping: bool = False
    expected: bool = False  # it is worth drafting even if it stays silent


class _Entity(Struct):
    """A Home Assistant discovery message. Keys come in a long and a short form."""

    base: str = msgspec.field(name="~", default="")
    state_topic: str = ""
    stat_t: str = ""
    value_template: str = ""
    val_tpl: str = ""
    unit_of_measurement: str | None = None
    unit_of_meas: str | None = None
    entity_category: str | None = None
    ent_cat: str | None = None


class _Exposed(Struct):
    type: str = ""
    property: str | None = None
    access: int = 0
    unit: str | None = None
    category: str | None = None
    features: list["_Exposed"] = []


class _Definition(Struct):
    exposes: list[_Exposed] = []


class _ZigbeeDevice(Struct):
    friendly_name: str
    disabled: bool = False
    definition: _Definition | None = None


class _TasmotaConfig(Struct):
    t: str
    ft: str
    tp: tuple[str, str, str]  # the words for cmnd, stat and tele
    hn: str = ""
    mac: str = ""


def of_entity(document: Any) -> Iterator[Announced]:
    entity = msgspec.convert(document, _Entity)
    topic = re.sub("^~|~$", lambda _: entity.base, entity.state_topic or entity.stat_t)
    keys = _TEMPLATE_KEYS.search(entity.value_template or entity.val_tpl)
    path = ".".join(map("".join, _KEY.findall(keys[1]))) if keys else None
    unit = entity.unit_of_measurement or entity.unit_of_meas
    yield Announced(topic, path, unit, bool(entity.entity_category or entity.ent_cat))


def of_zigbee(base: str, document: Any) -> Iterator[Announced]:
    for device in msgspec.convert(document, list[_ZigbeeDevice]):
        if device.definition and not device.disabled:
            yield from _properties(f"{base}/{device.friendly_name}", device.definition.exposes)


def _properties(topic: str, exposes: list[_Exposed]) -> Iterator[Announced]:
    for each in exposes:
        if each.property is None:  # a light or a switch, whose features are the properties
            yield from _properties(topic, each.features)
        elif each.type in ("numeric", "binary") and each.access & PUBLISHED:
            yield Announced(topic, each.property, each.unit, bool(each.category), expected=True)


def of_tasmota(config: Any, sensors: Any) -> Iterator[Announced]:
    device = msgspec.convert(config, _TasmotaConfig)
    words = {"prefix": device.tp[2], "topic": device.t, "hostname": device.hn}
    words["id"] = device.mac[-6:]
    folder = re.sub(r"%(\w+)%", lambda word: words.get(word[1], word[0]), device.ft[:256])
    [sample] = payloads.pick(sensors, ["sn"])
    for path, value in payloads.leaves(sample):
        if path and (not isinstance(value, str) or value in ("ON", "OFF")):
            topic = folder.rstrip("/") + "/SENSOR"
            yield Announced(topic, path, tasmota_unit(sample, path), expected=True)


def tasmota_unit(document: Any, path: str) -> str | None:
    key = path.rpartition(".")[2]
    if key in ("Temperature", "DewPoint"):
        [unit] = payloads.pick(document, ["TempUnit"])
        return {"C": "°C", "F": "°F"}.get(str(unit))
    if key in ("Pressure", "SeaPressure"):
        [unit] = payloads.pick(document, ["PressureUnit"])
        return unit if isinstance(unit, str) else None
    return _TASMOTA_UNITS.get(key)
