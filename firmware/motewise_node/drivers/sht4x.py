"""Sensirion SHT40, SHT41 and SHT45: temperature in °C and humidity in %."""

from motewise_node.drivers import pause
from motewise_node.drivers._i2c import I2CSensor
from motewise_node.drivers._sensirion import celsius, words

BUS = "i2c"
ADDRESSES = (0x44, 0x45, 0x46)
CHANNELS = (("temperature", -40, 125), ("humidity", 0, 100))

_RESET = b"\x94"
_MEASURE = b"\xfd"


class Driver(I2CSensor):
    def setup(self) -> None:
        self.connect(ADDRESSES)
        self.write(_RESET)
        pause(3)

    def start(self, up_ms: int) -> int:
        self.write(_MEASURE)
        return 10

    def read(self, up_ms: int) -> tuple:
        temperature, humidity = words(self.receive(6))
        # The maker's scale runs a little past both ends, and is meant to be cut.
        return celsius(temperature), min(100, max(0, round(125 * humidity / 65535 - 6, 2)))
