"""A node's sensors as one row of channels. A sensor that fails gives gaps, each with its cause."""

import errno

from motewise_node.drivers import Fault, channel_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_CAUSE_LENGTH = 48  # every frame carries the cause of each gap


class Sensors:
    """Built from the "sensors" list of node.json. Nothing touches a pin before `start`."""

    def __init__(self, specs: "list[dict]") -> None:
        self._slots = [_Slot(spec) for spec in specs]
        self.channels = [name for slot in self._slots for name in slot.channels]
        self.polled = tuple([slot for slot in self._slots if hasattr(slot.sensor, "watch")])

    def start(self, up_ms: int) -> int:
        """Begin a measurement. Returns the wait before `collect`, counted from this return."""
        return max([0] + [slot.start(up_ms) for slot in self._slots])

    def collect(self, up_ms: int) -> "tuple[list[float | None], dict[str, str]]":
        """The reading of each channel, and the cause of each gap."""
        readings: list[float | None] = []
        causes = {}
        for slot in self._slots:
            for channel, value in zip(slot.channels, slot.collect(up_ms)):
                if isinstance(value, str):
                    causes[channel] = value[:MAX_CAUSE_LENGTH]
                    readings.append(None)
                else:
                    readings.append(value)
        return readings, causes

    def named(self) -> "list[tuple[str, str]]":
        """The name and driver of each sensor that is not called after its driver."""
        specs = [slot.spec for slot in self._slots]
        return [(spec["name"], spec["driver"]) for spec in specs if spec.get("name")]

    def wake_pin(self) -> "tuple | None":
        """`(machine.Pin, level)` for the input that should wake the node on reaching that level.

        Ask just before sleeping: the level is the one that the input does not have now.
        """
        for slot in self._slots:
            if pin := slot.sensor.wake_pin():
                return pin
        return None


class _Slot:
    """One sensor, which is set up again after any fault."""

    def __init__(self, spec: dict) -> None:
        module = __import__("motewise_node.drivers." + spec["driver"], None, None, ["Driver"])
        if "_supply" in spec:
            from motewise_node import power

            self.sensor: Any = power.Powered(module.Driver, spec)
        else:
            self.sensor = module.Driver(spec)
        self.spec = spec
        self.channels = [channel_name(spec, channel[0]) for channel in module.CHANNELS]
        self._ranges = module.CHANNELS
        self._ready = False
        self._cause: str | Exception | None = "not started"

    def poll(self, up_ms: int) -> None:
        try:
            if self._ready and not self._cause:
                self.sensor.watch(up_ms)
        except Exception as error:  # it has stopped watching, so its next sample is a gap
            self._cause = error

    def start(self, up_ms: int) -> int:
        if isinstance(self._cause, Exception):
            return 0
        self._cause = None
        try:
            if not self._ready:
                self.sensor.setup()
                self._ready = True
            return int(self.sensor.start(up_ms) or 0)
        except Exception as error:  # a user's driver may raise anything
            self._note_fault(error)
            return 0

    def collect(self, up_ms: int) -> list:
        if isinstance(self._cause, Exception):
            self._note_fault(self._cause)
        elif self._cause is None:
            try:
                values = self.sensor.read(up_ms)
                if not isinstance(values, (tuple, list)) or len(values) != len(self._ranges):
                    raise Fault("read must return a tuple of one value a channel")
                return [self._checked(*pair) for pair in zip(values, self._ranges)]
            except Exception as error:
                self._note_fault(error)
        return [self._cause] * len(self.channels)

    def _checked(self, value: "float | str | None", channel: tuple) -> "float | str":
        if value is None:
            return "no value"
        if isinstance(value, str):
            return value
        if channel[1] <= value <= channel[2]:  # false for NaN too
            return value + 0  # a whole number keeps its digits, and a truth value becomes one
        self._ready = False
        return "out of range"

    def _note_fault(self, error: Exception) -> None:
        self._ready = False
        self._cause = _cause_of(error)


def _cause_of(error: Exception) -> str:
    if isinstance(error, Fault):
        return str(error)
    if isinstance(error, OSError) and error.args:
        if error.args[0] == errno.ENODEV:
            return "no answer"
        if error.args[0] == errno.ETIMEDOUT:
            return "timeout"
    return type(error).__name__ + ": " + str(error)
