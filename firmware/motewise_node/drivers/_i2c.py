"""The base of parts on an I2C bus."""

from machine import Pin, SoftI2C

from motewise_node.drivers import Fault, Sensor, pause


class I2CSensor(Sensor):
    """Software I2C works on any pins and any number of buses; the C3 has one hardware bus."""

    def connect(self, addresses: tuple) -> None:
        """Free the bus and find the part: at the address in the node file, or at any of these."""
        self._sda = Pin(self.spec["sda"], Pin.OPEN_DRAIN, Pin.PULL_UP, value=1)
        scl = Pin(self.spec["scl"], Pin.OPEN_DRAIN, Pin.PULL_UP, value=1)
        # A part that was cut off in mid-byte holds SDA low until it is clocked to the end.
        for _ in range(9):
            if self._sda.value():
                break
            for level in (0, 1):
                scl.value(level)
                pause(1)
        self._check_bus()
        self.bus = SoftI2C(scl=scl, sda=self._sda, freq=100_000)
        for address in [self.spec["address"]] if "address" in self.spec else addresses:
            self.address = address
            try:
                return self.write(b"")
            except OSError as error:
                failure = error
        raise failure

    def write(self, data: bytes) -> None:
        if self.bus.writeto(self.address, data) < len(data):  # this does not raise by itself
            raise Fault("command refused")

    def receive(self, count: int) -> bytes:
        self._check_bus()
        return self.bus.readfrom(self.address, count)

    def registers(self, first: int, count: int) -> bytes:
        self._check_bus()
        return self.bus.readfrom_mem(self.address, first, count)

    def _check_bus(self) -> None:
        # With SDA held low every address seems to answer, with zeros.
        if not self._sda.value():
            raise Fault("bus stuck")
