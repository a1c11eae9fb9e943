"""Analog Devices DS18B20 on a 1-Wire pin, with its own supply: temperature in °C."""

import binascii
import struct

from machine import Pin
from onewire import OneWire

from motewise_node.drivers import Fault, Sensor

BUS = "wire"
CHANNELS = (("temperature", -55, 125),)
OPTIONS = {"address": ""}  # 16 hex digits; needed where probes share a pin

_FAMILY = 0x28
_CONVERT = 0x44
_READ = 0xBE
_POWER_ON_CELSIUS = 85


class Driver(Sensor):
    def setup(self) -> None:
        self._bus = OneWire(Pin(self.spec["pin"]))
        self._previous = 0.0
        address = self.spec.get("address")
        self._rom = binascii.unhexlify(address) if address else self._only_probe()

    def start(self, up_ms: int) -> int:
        self._send(_CONVERT)
        return 760

    def read(self, up_ms: int) -> tuple:
        self._send(_READ)
        data = bytearray(9)
        self._bus.readinto(data)
        if min(data) == 0xFF:
            raise Fault("no answer")
        if not any(data):  # zeros pass the CRC
            raise Fault("bus stuck")
        if self._bus.crc8(data):
            raise Fault("bad checksum")
        celsius = struct.unpack_from("<h", data)[0] / 16
        # Genuine parts mark the power-on value in byte 6. Clones may not, so a true 85 °C must
        # also follow a reading near it.
        if celsius == _POWER_ON_CELSIUS and (data[6] == 0x0C or abs(self._previous - celsius) > 5):
            raise Fault("power-on value")
        self._previous = celsius
        return (celsius,)

    def _only_probe(self) -> bytes:
        probes = [rom for rom in self._bus.scan() if rom[0] == _FAMILY]
        if len(probes) != 1:
            raise Fault("several probes need addresses" if probes else "no answer")
        return probes[0]

    def _send(self, command: int) -> None:
        if not self._bus.reset():
            raise Fault("no answer")
        self._bus.select_rom(self._rom)
        self._bus.writebyte(command)
