"""The board's frozen `dht`, over the fake DHT22s in `fake_buses.wire_parts`."""

import errno

import fake_buses


class DHT22:
    def __init__(self, pin):
        self._pin = pin.number
        self.buf = bytearray(5)

    def measure(self):
        part = fake_buses.wire_parts.get(self._pin)
        frame = part and part.request()
        if not frame:
            raise OSError(errno.ETIMEDOUT)
        self.buf[:] = frame
        if sum(frame[:4]) % 256 != frame[4]:
            raise Exception("checksum error")
