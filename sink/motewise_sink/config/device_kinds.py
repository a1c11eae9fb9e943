"""The topics and habits of each kind of firmware, at its default settings."""

import re
from typing import Literal

Kind = Literal["esphome", "tasmota", "zigbee2mqtt", "mqtt"]

ZIGBEE_SILENCE_S = 25 * 3600  # after this, Zigbee2MQTT itself gives a battery device up
BRIDGE_STATE = "/bridge/state"

ESPHOME_STATE = re.compile(
    r"(?P<device>.+)/(?P<component>sensor|binary_sensor|switch|light|fan|cover|lock|number)"
    r"/(?P<name>[^/]+)/state"
)
# Tasmota's prefix may stand at any level: tele/plant/SENSOR or plant/tele/SENSOR.
TASMOTA_TOPIC = re.compile(
    r"(?P<before>(?:[^/]*/)*?)(?P<prefix>tele|stat|cmnd)/(?P<after>(?:[^/]*/)*)(?P<name>[^/]+)"
)


def reports_on_change(kind: Kind, topic: str) -> bool:
    if kind == "esphome" and (match := ESPHOME_STATE.fullmatch(topic)):
        return match["component"] != "sensor"
    if kind == "tasmota" and (match := TASMOTA_TOPIC.fullmatch(topic)):
        return match["prefix"] == "stat"
    return kind == "zigbee2mqtt"


def usual_availability(kind: Kind, topic: str, is_json: bool) -> str | None:
    """Where the device that publishes on `topic` says that it is online."""
    if kind == "esphome" and (match := ESPHOME_STATE.fullmatch(topic)):
        return f"{match['device']}/status"
    if kind == "tasmota" and (match := TASMOTA_TOPIC.fullmatch(topic)):
        return f"{match['before']}tele/{match['after']}LWT"
    if kind == "zigbee2mqtt":
        return f"{topic if is_json else topic.rpartition('/')[0]}/availability"
    return None


def prefixes(topic: str) -> list[str]:
    """`a/b` and `a` for `a/b/c`. Zigbee2MQTT's base topic is one of them."""
    return [topic[: slash.start()] for slash in re.finditer("/", topic)][::-1]
