"""A limit on how often one sender is heard."""

import math

from motewise_sink.messages import Refused

BURST_S = 10
COMMANDS_PER_S = 20  # for each zone; every command is a write to disk


class RateLimit:
    """Lets through `per_s` messages a second on average, and BURST_S seconds' worth at once."""

    def __init__(self, per_s: float) -> None:
        self._per_s = per_s
        self._left = 0.0
        self._filled = -math.inf

    def spend(self, now: float) -> None:
        if self._left < 1:
            self._left += self._per_s * min(abs(now - self._filled), BURST_S)
            self._filled = now
            if self._left < 1:
                raise Refused("over_rate", f"more than {self._per_s:g} messages a second")
        self._left -= 1
