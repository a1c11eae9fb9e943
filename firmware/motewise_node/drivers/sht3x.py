"""Sensirion SHT30, SHT31 and SHT35: temperature in °C and humidity in %."""

from motewise_node.drivers import pause
from motewise_node.drivers._i2c import I2CSensor
from motewise_node.drivers._sensirion import celsius, percent, words

BUS = "i2c"
ADDRESSES = (0x44, 0x45)
CHANNELS = (("temperature", -40, 125), ("humidity", 0, 100))

_RESET = b"\x30\xa2"
_MEASURE = b"\x24\x00"


class Driver(I2CSensor):
    def setup(self) -> None:
        self.connect(ADDRESSES)
        self.write(_RESET)
        pause(3)

    def start(self, up_ms: int) -> int:
        self.write(_MEASURE)
        return 16

    def read(self, up_ms: int) -> tuple:
        temperature, humidity = words(self.receive(6))
        return celsius(temperature), percent(humidity)
