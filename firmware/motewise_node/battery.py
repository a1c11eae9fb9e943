"""Battery mode: wake, sample, perhaps use the radio, and go back to deep sleep."""

import esp32
import machine

from motewise_node.link import Link
from motewise_node.node import Node
from motewise_node.radio import Radio
from motewise_node.sampler import Sampler
from motewise_node.sleep import sleep
from motewise_node.uptime import Uptime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FIRST_WAKE_MS = 30_000  # after power-on it stays awake this long, within reach of USB tools
SILENCE_MS = 25_000  # the radio goes off when the sink has been silent for this long
LONGEST_CALL_MS = 300_000
GOODBYE_MS = 2000


class Battery:
    def __init__(
        self, node: Node, link: Link, sampler: Sampler, batch_ms: int, origin: "dict[str, Any]"
    ) -> None:
        self._node = node
        self._link = link
        self._sampler = sampler
        self._reset = origin["reset"]
        self._radio = Radio(batch_ms, origin.get("radio"))
        self._decided = False
        self._call_ms: int | None = None  # when the radio came on
        self._goodbye_ms: int | None = None
        if "seq" in origin:
            if machine.wake_reason() == machine.TIMER_WAKE:
                sampler.next_ms += node.period_ms  # this is that beat, even if the timer ran fast
            sampler.start()

    def step(self, up_ms: int, sampled: bool) -> bool:
        """Returns whether it is time to sleep."""
        if sampled and not self._decided:
            self._decided = True
            if self._radio.is_due(self._node.mass, up_ms):
                self._call_ms = up_ms
        if self._call_ms is not None:
            self._call(self._call_ms, up_ms)
        busy = self._call_ms is not None or self._sampler.measuring
        return self._decided and not busy and up_ms >= FIRST_WAKE_MS

    def go_to_sleep(self, clock: Uptime) -> None:
        if waker := self._sampler.sensors.wake_pin():
            _wake_on(*waker)
        next_ms = self._sampler.next_ms
        extra = {
            "next": next_ms,
            "network": self._link.network,  # a call is too short to try them all
            "radio": self._radio.state(),
            "reset": self._reset,
        }
        sleep(self._node, clock, extra, next_ms)

    def _call(self, since_ms: int, up_ms: int) -> None:
        node, link = self._node, self._link
        link.step(up_ms, True)
        if self._goodbye_ms is None:
            silent = up_ms - max(since_ms, node.received_ms) > SILENCE_MS
            over = node.is_idle() or silent or up_ms - since_ms > LONGEST_CALL_MS
            if over and up_ms >= FIRST_WAKE_MS:
                if node.answered and not node.outbox.recent:
                    self._radio.succeeded(node.mass, up_ms)
                else:
                    self._radio.failed(up_ms)
                link.leave()
                self._goodbye_ms = up_ms
        elif not link.online or up_ms - self._goodbye_ms > GOODBYE_MS:
            link.switch_off()
            self._call_ms = None


def _wake_on(pin: "Any", level: int) -> None:
    """Not by ext1, which powers the pull resistors down and can leave the pin stuck afterwards."""
    try:
        if hasattr(esp32, "wake_on_ext0"):
            esp32.wake_on_ext0(pin, level)
        else:  # the C3 and the C6
            esp32.wake_on_gpio((pin,), level)
    except (AttributeError, ValueError):
        print("motewise: this chip cannot wake on that pin; it is read at each sample")
