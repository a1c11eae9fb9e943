"""Gathers streams into devices, and chooses their settings."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import count
from typing import Any, NamedTuple

from motewise.core.protocol import MAX_CHANNELS, MAX_NAME_LENGTH
from motewise_sink.config import Site, device_kinds
from motewise_tools.site.discovery.survey import Stream, Survey

MISSED_REPORTS = 3  # before a reading stops standing
LEAST_AGE_S = 60
ENOUGH_INTERVALS = 3

# These tell of the device or only ever grow, so a zone would learn the date from them.
_HOUSEKEEPING = re.compile(
    r"(^|[^a-z])(battery|link_?quality|rssi|lqi|wifi|uptime|last_seen|elapsed|update|heap|id"
    r"|time|timestamp|ts|seq|version|^energy$|total$|today|yesterday|period|tamper"
    r"|device_temperature|calibration|timeout)($|[^a-z])",
    re.I,
)
_TASMOTA_READINGS = re.compile(r"tele SENSOR|stat POWER\d*")


class Found(NamedTuple):
    name: str
    kind: device_kinds.Kind
    online: bool | None
    streams: list[tuple[Stream, str]]  # each with why it is left out, or nothing
    settings: dict[str, Any] | None  # as the site file takes them; None if nothing is drafted


def find_devices(survey: Survey, site: Site, only: Sequence[str] = ()) -> list[Found]:
    """`only` are globs for a device's name or any of its topics."""
    groups: dict[tuple[device_kinds.Kind, str], list[Stream]] = defaultdict(list)
    for stream in survey.streams():
        if home := _device_of(stream, survey):
            groups[home].append(stream)
    zones = site.zones.values()
    names = {source.name for zone in zones for source in zone.sources()}
    used = {c.topic: "in the site" for z in zones for d in z.devices for c in d.channels}
    used |= {zone.label_topic.topic: "gives labels" for zone in zones if zone.label_topic}
    found = []
    for (kind, key), streams in groups.items():
        # Channels that someone has taken out of a device must not come back as another.
        known = next((used[s.topic] for s in streams if s.topic in used), "")
        name = _source_name(key) if known else _unique(_source_name(key), names)
        texts = {name, *(stream.topic for stream in streams)}
        if only and not any(fnmatchcase(text, glob) for glob in only for text in texts):
            continue
        judged = [(stream, known or _left_out(stream, kind)) for stream in streams]
        kept = [stream for stream, why in judged if not why][:MAX_CHANNELS]
        availability = _availability(kind, streams[0], survey)
        settings = _settings(name, kind, kept, availability) if kept else None
        found.append(Found(name, kind, survey.presence.get(availability or ""), judged, settings))
    return found


def _device_of(stream: Stream, survey: Survey) -> tuple[device_kinds.Kind, str] | None:
    topic = stream.topic
    owner = topic if stream.path is not None else topic.rpartition("/")[0] or topic
    for base in device_kinds.prefixes(owner):
        if base in survey.zigbee_bases:
            return "zigbee2mqtt", owner.removeprefix(base + "/")
    if match := device_kinds.ESPHOME_STATE.fullmatch(topic):
        return "esphome", match["device"]
    if (match := device_kinds.TASMOTA_TOPIC.fullmatch(topic)) and match["name"].isupper():
        is_reading = _TASMOTA_READINGS.fullmatch(f"{match['prefix']} {match['name']}")
        return ("tasmota", match["before"] + match["after"]) if is_reading else None
    return "mqtt", owner


def _left_out(stream: Stream, kind: device_kinds.Kind) -> str:
    name = _channel_name(stream)
    is_cell = kind == "zigbee2mqtt" and name == "voltage" and stream.unit != "V"
    if stream.housekeeping or is_cell or _HOUSEKEEPING.search(name):
        return "housekeeping"
    return "" if stream.has_read or kind in ("esphome", "tasmota") else "no reading"


def _availability(kind: device_kinds.Kind, stream: Stream, survey: Survey) -> str | None:
    if kind != "mqtt":
        return device_kinds.usual_availability(kind, stream.topic, stream.path is not None)
    # Only beside or below the topic: one further up may be another device's.
    folders = [stream.topic, *device_kinds.prefixes(stream.topic)[:1]]
    endings = ("status", "availability", "LWT", "state", "online")
    topics = (f"{folder}/{ending}" for folder in folders for ending in endings)
    return next((topic for topic in topics if topic in survey.presence), None)


def _settings(
    name: str, kind: device_kinds.Kind, streams: list[Stream], availability: str | None
) -> dict[str, Any]:
    settings: dict[str, Any] = {"name": name, "kind": kind}
    if kind == "mqtt" and availability:
        settings["availability_topic"] = availability
    rhythmic = {s.topic for s in streams if s.repeats or not s.is_switch}
    channels, names, intervals = [], set[str](), []
    for stream in streams:
        switched = kind == "mqtt" and stream.topic not in rhythmic
        channel = {
            "name": _unique(_channel_name(stream), names),
            "topic": stream.topic,
            "path": stream.path,
            "unit": stream.unit or None,
            "on_change": switched or None,
        }
        channels.append({key: value for key, value in channel.items() if value is not None})
        if not switched and not device_kinds.reports_on_change(kind, stream.topic):
            intervals.append(stream.intervals)
    if intervals and min(map(len, intervals)) >= ENOUGH_INTERVALS:
        age_s = MISSED_REPORTS * max(map(max, intervals))
        settings["max_age_s"] = max(LEAST_AGE_S, math.ceil(age_s))
    return settings | {"channels": channels}


def _channel_name(stream: Stream) -> str:
    match = device_kinds.ESPHOME_STATE.fullmatch(stream.topic)
    last = match["name"] if match else stream.topic.rpartition("/")[2]
    return (stream.path or last or "value")[-MAX_NAME_LENGTH:]


def _source_name(key: str) -> str:
    letters = unicodedata.normalize("NFKD", key).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w-]+", "_", letters).strip("_")[-MAX_NAME_LENGTH:] or "device"


def _unique(name: str, taken: set[str]) -> str:
    """Adds its result to `taken`."""
    numbers, free = count(2), name
    while free in taken:
        # Past 9 it leaps, which spares a long search when many share a name.
        number = next(numbers)
        suffix = f"_{number if number < 10 else len(taken) + number}"
        free = name[: MAX_NAME_LENGTH - len(suffix)] + suffix
    taken.add(free)
    return free
