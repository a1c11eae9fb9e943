"""The units of a node's channels, where a built-in driver's own name shows them.

Nodes send no units. A sensor that was given another name may have any driver, so it gets none.
"""

from collections.abc import Iterable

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
_BY_CHANNEL = {
    f"{driver}_{quantity}": unit
    for driver, units in BY_DRIVER.items()
    for quantity, unit in units.items()
}


def units_of(channels: Iterable[str]) -> dict[str, str]:
    return {name: _BY_CHANNEL[name] for name in channels if name in _BY_CHANNEL}
