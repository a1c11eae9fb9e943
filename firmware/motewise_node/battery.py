"""Battery mode: wake, sample, perhaps use the radio, and go back to deep sleep."""

import time

import esp32
import machine

from motewise.core.frames import identify
from motewise_node import stash
from motewise_node.link import Link
from motewise_node.node import Node
from motewise_node.outbox import Entry
from motewise_node.radio import Radio
from motewise_node.sampler import Sampler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FIRST_WAKE_MS = 30_000  # after power-on it stays awake this long, within reach of USB tools
SILENCE_MS = 25_000  # the radio goes off when the sink has been silent for this long
LONGEST_CALL_MS = 300_000
GOODBYE_MS = 2000


def wake(origin: "dict[str, Any]") -> "list[bytes]":
    """After deep sleep, put the state that was kept into `origin`. Returns the frames kept."""
    state, frames = stash.take()
    if state and machine.reset_cause() == machine.DEEPSLEEP_RESET:
        origin.update(state)
        origin["up"] = _rtc_ms() - state["rtc_at_boot"]
    return frames


class Battery:
    def __init__(
        self, node: Node, link: Link, sampler: Sampler, batch_ms: int, origin: "dict[str, Any]"
    ) -> None:
        self._node = node
        self._link = link
        self._sampler = sampler
        self._origin = origin
        self._radio = Radio(batch_ms, origin.get("radio"))
        self._decided = False
        self._call_ms: int | None = None  # when the radio came on
        self._goodbye_ms: int | None = None

    def resume(self, frames: "list[bytes]") -> None:
        node, sampler, state = self._node, self._sampler, self._origin
        for frame in frames:
            node.outbox.add(Entry(frame, *identify(frame)))
        if "seq" not in state:
            node.outbox.spill()  # the RTC's memory has outlasted one reset; it may not the next
            stash.put(None, [])
            return
        node.seq, node.boot_time_ms = state["seq"], state["boot_time"]
        node.models.refused = state["refused"]
        sampler.next_ms = state["next"]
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

    def sleep(self, up_ms: int) -> None:
        node = self._node
        rtc_at_boot_ms = _rtc_ms() - up_ms
        state = {
            "boot": node.boot,
            "seq": node.seq,
            "boot_time": node.boot_time_ms,
            "rtc_at_boot": rtc_at_boot_ms,
            "next": self._sampler.next_ms,
            "radio": self._radio.state(),
            "refused": node.models.refused,
            "reset": self._origin["reset"],
        }
        if not stash.put(state, [entry.frame for entry in node.outbox.recent]):
            node.outbox.spill()
            stash.put(state, [])
        if waker := self._sampler.sensors.wake_pin():
            _wake_on(*waker)
        # A time of 0 would mean for ever.
        machine.deepsleep(max(1, self._sampler.next_ms - (_rtc_ms() - rtc_at_boot_ms)))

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


def _rtc_ms() -> int:
    """The one clock that runs in deep sleep."""
    return time.time_ns() // 1_000_000


def _wake_on(pin: "Any", level: int) -> None:
    """Not by ext1, which powers the pull resistors down and can leave the pin stuck afterwards."""
    try:
        esp32.wake_on_ext0(pin, level)
    except (AttributeError, ValueError):
        print("motewise: this chip cannot wake on that pin; it is read at each sample")
