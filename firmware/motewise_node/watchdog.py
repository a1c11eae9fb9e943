"""Resets a node that hangs, yet leaves time to upload: once armed it can never be stopped."""

import machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TIMEOUT_MS = 60_000
ARM_AFTER_MS = 5000
REPL_TIMEOUT_MS = 3_600_000


class Watchdog:
    def __init__(self) -> None:
        self._timer: Any = None
        if machine.reset_cause() in (machine.WDT_RESET, machine.DEEPSLEEP_RESET):
            self.feed(ARM_AFTER_MS)  # nobody is at the USB port, and the hang may come early

    def feed(self, up_ms: int) -> None:
        if self._timer:
            self._timer.feed()
        elif up_ms >= ARM_AFTER_MS:
            self._timer = machine.WDT(timeout=TIMEOUT_MS)

    def relax(self) -> None:
        if self._timer:
            machine.WDT(timeout=REPL_TIMEOUT_MS)
