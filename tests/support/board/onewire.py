"""The board's frozen `onewire`, over the fake DS18B20s in `fake_buses.wire_parts`."""

import fake_buses


class OneWire:
    def __init__(self, pin):
        self._pin = pin.number
        self._selected = None

    def reset(self, required=False):
        self._selected = None
        return bool(self._probes())

    def scan(self):
        return [bytearray(probe.rom) for probe in self._probes()]

    def select_rom(self, rom):
        self.reset()
        for probe in self._probes():
            if probe.rom == bytes(rom):
                self._selected = probe

    def writebyte(self, value):
        if self._selected:
            self._selected.command(value)

    def readinto(self, buffer):
        buffer[:] = self._selected.output if self._selected else b"\xff" * len(buffer)

    def crc8(self, data):
        crc = 0
        for byte in data:
            for bit in range(8):
                crc = crc >> 1 ^ (0x8C if (crc ^ byte >> bit) & 1 else 0)
        return crc

    def _probes(self):
        return fake_buses.wire_parts.get(self._pin, [])
