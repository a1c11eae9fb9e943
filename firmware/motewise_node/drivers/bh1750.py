"""Rohm BH1750: light in lux."""

from motewise_node.drivers._i2c import I2CSensor

BUS = "i2c"
ADDRESSES = (0x23, 0x5C)
CHANNELS = (("illuminance", 0, 54613),)

_POWER_ON = b"\x01"
_MEASURE_ONCE = b"\x20"


class Driver(I2CSensor):
    def setup(self) -> None:
        self.connect(ADDRESSES)

    def start(self, up_ms: int) -> int:
        self.write(_POWER_ON)
        self.write(_MEASURE_ONCE)
        return 180

    def read(self, up_ms: int) -> tuple:
        high, low = self.receive(2)
        count = high << 8 | low
        return ("saturated" if count == 0xFFFF else round(count / 1.2, 1),)
