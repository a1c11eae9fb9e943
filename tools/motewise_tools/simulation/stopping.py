"""Ends a run between two of its steps, so that Ctrl-C leaves everything whole."""

import math
import signal
import time


class Stop:
    """True after Ctrl-C, SIGTERM, a closed terminal, or `seconds`."""

    def __init__(self, seconds: float | None) -> None:
        self.signalled = False
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), self._note)

    def __bool__(self) -> bool:
        return self.signalled or time.monotonic() >= self._end

    def _note(self, *_: object) -> None:
        self.signalled = True
