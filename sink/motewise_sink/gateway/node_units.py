"""The units of a node's channels. Nodes send none, so they follow from the built-in drivers."""

from collections.abc import Iterable

from motewise_sink.messages import Health

_CLIMATE = {"temperature": "°C", "humidity": "%"}
_SPECTRUM = "level", "peak", *(f"band{n}" for n in range(1, 7))
BY_DRIVER = {
    **dict.fromkeys(("aht20", "dht22", "sht3x", "sht4x"), _CLIMATE),
    "analog": {"mean": "V", "spread": "V"},
    "battery": {"voltage": "V"},
    "bh1750": {"illuminance": "lx"},
    "bme280": _CLIMATE | {"pressure": "hPa"},
    "bmp280": {"temperature": "°C", "pressure": "hPa"},
    "clamp": {"current": "A", "peak": "A"},
    "ds18b20": {"temperature": "°C"},
    "inmp441": dict.fromkeys(_SPECTRUM, "dB SPL"),
    "ld2410": {"distance": "m"},
    "lis3dh": dict.fromkeys(_SPECTRUM, "g"),
    "scd4x": _CLIMATE | {"co2": "ppm"},
}


def _by_channel(sensors: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {
        f"{name}_{quantity}": unit
        for name, driver in sensors
        for quantity, unit in BY_DRIVER.get(driver, {}).items()
    }


_OF_UNNAMED = _by_channel((driver, driver) for driver in BY_DRIVER)


def units_of(health: Health | None, heard: Iterable[str]) -> dict[str, str]:
    """Of the channels that its health lists, or else of those that were `heard`."""
    known = _OF_UNNAMED | _by_channel(health.named) if health and health.named else _OF_UNNAMED
    return {name: known[name] for name in health and health.channels or heard if name in known}
