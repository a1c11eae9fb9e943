"""A switch or motion sensor: 1 if it was active at any moment since the last sample, else 0."""

import machine
from machine import Pin

from motewise_node.drivers import Sensor

BUS = "input"
CHANNELS = (("", 0, 1),)
OPTIONS = {"active_low": False, "pull": True, "wake": True}


class Driver(Sensor):
    _pin: Pin = None

    def setup(self) -> None:
        spec = self.spec
        self._active = 0 if spec.get("active_low") else 1
        pull = Pin.PULL_DOWN if self._active else Pin.PULL_UP
        self._pin = Pin(spec["pin"], Pin.IN, pull if spec.get("pull", True) else None)
        # The pulse that woke the node may be over by the time that it has started.
        self._seen = spec.get("wake", True) and _woken_by_pin()
        # An edge either way means that the input was active just before it or just after.
        self._pin.irq(self._on_edge, Pin.IRQ_RISING | Pin.IRQ_FALLING)

    def read(self, up_ms: int) -> tuple:
        if self._seen:
            self._seen = False  # only when set, or an edge arriving just now would be wiped out
            return (1,)
        return (self._pin.value() == self._active,)

    def wake_pin(self) -> "tuple | None":
        if self._pin is None or not self.spec.get("wake", True):
            return None
        return self._pin, 1 - self._pin.value()

    def _on_edge(self, pin: Pin) -> None:
        self._seen = True


def _woken_by_pin() -> bool:
    if machine.reset_cause() != machine.DEEPSLEEP_RESET:
        return False
    return machine.wake_reason() != machine.TIMER_WAKE
