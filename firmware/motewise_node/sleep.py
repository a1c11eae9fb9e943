"""Deep sleep, which resets the whole chip. The node keeps its boot, its count and its time."""

import time

import machine

from motewise.core.frames import identify
from motewise_node import stash
from motewise_node.node import Node
from motewise_node.outbox import Entry
from motewise_node.uptime import Uptime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def sleep(node: Node, clock: Uptime, extra: "dict[str, Any]", until_ms: int) -> None:
    """`extra` is further state, which `wake` gives back."""
    state: dict[str, Any] = {
        "boot": node.boot,
        "seq": node.seq,
        "boot_time": node.boot_time_ms,
        "rtc_at_boot": _rtc_ms() - clock.now(),
        "refused": node.models.refused,
    }
    state.update(extra)
    if not stash.put(state, [entry.frame for entry in node.outbox.recent]):
        node.outbox.spill()
        stash.put(state, [])
    # A time of 0 would mean for ever.
    machine.deepsleep(max(1, until_ms - clock.now()))


def wake(origin: "dict[str, Any]") -> "list[bytes]":
    """After deep sleep, put the state that was kept into `origin`. Returns the frames kept."""
    state, frames = stash.take()
    if state and machine.reset_cause() == machine.DEEPSLEEP_RESET:
        origin.update(state)
        origin["up"] = _rtc_ms() - state["rtc_at_boot"]
    return frames


def resume(node: Node, origin: "dict[str, Any]", frames: "list[bytes]") -> None:
    for frame in frames:
        node.outbox.add(Entry(frame, *identify(frame)))
    if "seq" in origin:
        node.seq, node.boot_time_ms = origin["seq"], origin["boot_time"]
        node.models.refused = origin["refused"]
    else:
        node.outbox.spill()  # the RTC's memory has outlasted one reset; it may not the next
        stash.put(None, [])


def _rtc_ms() -> int:
    """The one clock that runs in deep sleep."""
    return time.time_ns() // 1_000_000
