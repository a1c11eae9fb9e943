"""Pins, I2C and the ADC of a board with fake parts wired to it. Runs on both interpreters.

A test wires parts (see fake_sensors.py) by filling the tables below.
"""

import errno

i2c_parts = {}  # (sda, address): part
wire_parts = {}  # pin: list of DS18B20s, or one DHT22
voltages = {}  # pin: function that gives volts
held_low = {}  # sda: the clock pulses after which the part that holds it lets go
levels = {}  # pin: the level that something outside drives it to
_handlers = {}

# Parts answer at once unless a test gives them a clock to time their conversions by.
clock_ms = None


def unplug_all():
    for table in (i2c_parts, wire_parts, voltages, held_low, levels, _handlers):
        table.clear()


def drive(number, level):
    """Set an input from outside, with the interrupt that this raises."""
    pin, handler, trigger = _handlers.get(number, (None, None, 0))
    changed = pin is not None and pin.value() != level
    levels[number] = level
    if changed and trigger & (Pin.IRQ_RISING if level else Pin.IRQ_FALLING):
        handler(pin)


class Pin:
    IN, OUT, OPEN_DRAIN = 1, 3, 7
    PULL_DOWN, PULL_UP = 1, 2
    IRQ_RISING, IRQ_FALLING = 1, 2

    def __init__(self, number, mode=None, pull=None, *, value=None, hold=None):
        self.number = number
        self.pull = pull

    def init(self, mode=None, pull=-1, *, value=None, hold=None):
        if pull != -1:
            self.pull = pull

    def value(self, level=None):
        if level is None:
            if held_low.get(self.number):
                return 0
            return levels.get(self.number, int(self.pull == Pin.PULL_UP))
        if level:
            for sda in held_low:
                held_low[sda] = max(0, held_low[sda] - 1)
        return None

    def irq(self, handler=None, trigger=3):
        _handlers[self.number] = (self, handler, trigger)


class SoftI2C:
    def __init__(self, scl, sda, *, freq=400_000, timeout=50_000):
        self._sda = sda.number

    def scan(self):
        return sorted(address for sda, address in i2c_parts if sda == self._sda)

    def writeto(self, address, data, stop=True):
        """Like the real one, it tells of a refused byte only by the count that it returns."""
        if held_low.get(self._sda):
            return len(data)
        part = self._part(address)
        return len(data) if not data or part.write(bytes(data)) else 0

    def readfrom(self, address, count, stop=True):
        if held_low.get(self._sda):
            return bytes(count)
        data = self._part(address).read(count)
        if data is None:
            raise OSError(errno.ENODEV)
        return data

    def readfrom_mem(self, address, register, count):
        self.writeto(address, bytes([register]))
        return self.readfrom(address, count)

    def _part(self, address):
        part = i2c_parts.get((self._sda, address))
        if part is None or part.is_busy():
            raise OSError(errno.ENODEV)
        return part


class I2C(SoftI2C):
    def __init__(self, bus, *, scl, sda, freq=400_000, timeout=50_000):
        super().__init__(scl, sda)


class ADC:
    ATTN_11DB = 3
    FULL_SCALE_VOLTS = 3.1

    def __init__(self, pin, *, atten=None):
        self._pin = pin.number

    def read_uv(self):
        volts = voltages[self._pin]() if self._pin in voltages else 0
        return round(min(volts, self.FULL_SCALE_VOLTS) * 1000) * 1000

    def read_u16(self):
        return round(self.read_uv() / 1e6 / self.FULL_SCALE_VOLTS * 65535)
