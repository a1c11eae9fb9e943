"""The units that a zone's status, and so its timeline, gives."""

import ast
from pathlib import Path

from motewise_node import drivers
from motewise_sink.gateway.node_units import BY_DRIVER
from support.gateway import frame

SITE = """[zones.hall]
nodes = ["a"]
[[zones.hall.devices]]
name = "d"
channels = [
    { name = "stated", topic = "1", unit = "lx" },
    { name = "sent", topic = "2" },
    { name = "scaled", topic = "2", scale = 0.001 },
]
"""


def units(rig):
    return {source.name: source.units for source in rig.status().sources}


def test_a_unit_is_given_where_it_is_known_and_never_guessed(start):
    rig = start(SITE)
    rig.up("a", "frame", frame(0, r={"bme280_pressure": 990, "oven_temperature": 400}))
    rig.say("2", "204 W")
    assert units(rig) == {"a": {"bme280_pressure": "hPa"}, "d": {"stated": "lx", "sent": "W"}}
    assert units(start(SITE, 5))["d"] == {"stated": "lx", "sent": "W"}


def test_a_named_sensor_has_its_drivers_units_and_keeps_them_through_a_restart(start):
    rig = start(SITE)
    named = [["attic", "dht22"], ["attic", "bh1750"], ["oven", "thermocouple"]]
    channels = ["attic_humidity", "attic_illuminance", "oven_temperature", "battery_voltage"]
    rig.up("a", "health", {"v": 1, "boot": 1, "up": 0, "channels": channels, "named": named})
    expected = {"attic_humidity": "%", "attic_illuminance": "lx", "battery_voltage": "V"}
    assert units(rig)["a"] == expected
    assert units(start(SITE, 5))["a"] == expected


def test_each_unit_is_of_a_quantity_that_its_driver_has():
    for driver, known in BY_DRIVER.items():
        code = ast.parse(Path(drivers.__file__).with_name(f"{driver}.py").read_text())
        [channels] = [
            ast.literal_eval(one.value)
            for one in code.body
            if isinstance(one, ast.Assign) and ast.unparse(one.targets[0]) == "CHANNELS"
        ]
        assert known.keys() <= {quantity for quantity, *_ in channels}
