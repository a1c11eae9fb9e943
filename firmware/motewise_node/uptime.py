"""Milliseconds since boot. The board's own ticks wrap after 12 days; these do not."""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_time: "Any" = time  # MicroPython's has more than CPython's
sleep_ms = _time.sleep_ms


class Uptime:
    def __init__(self, start_ms: int = 0) -> None:
        self._ms = start_ms
        self._ticks = _time.ticks_ms()

    def now(self) -> int:
        ticks = _time.ticks_ms()
        self._ms += _time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return self._ms
