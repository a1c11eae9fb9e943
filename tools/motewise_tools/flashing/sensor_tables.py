"""The [[sensors]] tables of a node file, each checked against its driver."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from motewise.core.errors import InputError
from motewise_node.drivers import channel_name
from motewise_sink.config.toml_file import TYPE_WORDS
from motewise_tools.flashing.catalogue import Driver, find_driver


@dataclass(frozen=True)
class Sensor:
    number: int  # counted from 1, in the order of the file
    spec: dict[str, Any]  # as the board gets it
    driver: Driver

    def __str__(self) -> str:
        return f"sensor {self.number} ({self.spec.get('name') or self.spec['driver']})"

    @property
    def pins(self) -> dict[str, int]:
        return {key: self.spec[key] for key in _pin_keys(self.driver)}

    @property
    def channels(self) -> list[str]:
        return [channel_name(self.spec, quantity) for quantity, _, _ in self.driver.channels]

    def option(self, key: str) -> Any:
        return self.spec.get(key, self.driver.options.get(key))


def read_sensor(number: int, table: dict[str, Any], folder: Path) -> Sensor:
    try:
        if not isinstance(table.get("driver"), str):
            raise InputError('name its driver, such as driver = "bme280"')
        driver = find_driver(table["driver"], folder)
        _check_keys(table, driver)
        _check_address(table, driver)
    except InputError as error:
        raise InputError(f"sensor {number}: {error}") from None
    return Sensor(number, table, driver)


def _pin_keys(driver: Driver) -> list[str]:
    return ["sda", "scl"] if driver.bus == "i2c" else ["pin"]


def _check_keys(table: dict[str, Any], driver: Driver) -> None:
    kinds: dict[str, type] = {"driver": str, "name": str}
    kinds |= dict.fromkeys(_pin_keys(driver) + ["address"] * (driver.bus == "i2c"), int)
    kinds |= {key: type(default) for key, default in driver.options.items()}
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"unknown setting {key}; {table['driver']} takes {', '.join(kinds)}")
        if type(value) is not kinds[key] and (type(value), kinds[key]) != (int, float):
            raise InputError(f"{key} must be {TYPE_WORDS[kinds[key]]}")
    for key in _pin_keys(driver):
        if key not in table:
            raise InputError(f"add the setting {key}, with the pin's GPIO number")
    if "name" in table and not (table["name"].strip() and table["name"].isprintable()):
        raise InputError("name must be printable text, or left out")


def _check_address(table: dict[str, Any], driver: Driver) -> None:
    if "address" not in table:
        return
    if driver.bus == "i2c" and table["address"] not in driver.addresses:
        raise InputError(f"address must be {' or '.join(map(hex, driver.addresses))}, or left out")
    if table["driver"] == "ds18b20":
        table["address"] = table["address"].lower()
        if not re.fullmatch("28[0-9a-f]{14}", table["address"]):
            raise InputError("address must be 16 hex digits from 28; `motewise doctor` lists them")
