"""Whether this machine's clock can be trusted.

A Pi has no clock battery: it starts at a stale time, and jumps when NTP answers.
"""

import ctypes
import logging
import math
import sys
import time

from motewise_sink.gateway import Gateway

log = logging.getLogger(__name__)

JUMP_S = 5
CHECK_S = 2
WAIT_FOR_NTP_S = 600
TIME_ERROR = 5  # what adjtimex returns while nothing disciplines the clock
TIMEX_BYTES = 512  # more than any platform's struct timex; all zero, it only asks


class SystemClock:
    def now(self) -> float:
        return time.time()

    def steady(self) -> float:
        return time.monotonic()

    def synchronised(self) -> bool | None:
        """The kernel's word on it, or None where it gives none."""
        if sys.platform != "linux":
            return None
        state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(TIMEX_BYTES))
        return None if state < 0 else state != TIME_ERROR


class ClockWatch:
    """Tells a gateway when its clock jumps, and when it can be trusted."""

    def __init__(self, gateway: Gateway, clock: SystemClock) -> None:
        self._gateway = gateway
        self._clock = clock
        self._offset = clock.now() - clock.steady()
        self._check_at = -math.inf
        self._last_stored = gateway.store.last_commit()
        # A machine that has had NTP before will have it again, so it is worth waiting for.
        self._had_ntp = bool(gateway.store.fact("ntp"))
        self._wait_until = clock.steady() + WAIT_FOR_NTP_S * self._had_ntp
        self._trusted = False
        gateway.doubt_clock(False, clock.now())

    def now(self) -> float:
        now, steady = self._clock.now(), self._clock.steady()
        jump_s, self._offset = now - steady - self._offset, now - steady
        if abs(jump_s) > JUMP_S:
            log.warning("the clock jumped by %+.0f s", jump_s)
            self._check(now, steady)
            self._gateway.clock_jumped(now, jump_s)
        elif steady >= self._check_at:
            self._check(now, steady)
        return now

    def _check(self, now: float, steady: float) -> None:
        gateway, ntp = self._gateway, self._clock.synchronised()
        self._check_at = steady + CHECK_S
        if ntp or (gateway.site.trust_clock or ntp is None) and now >= self._last_stored:
            self._trusted = True
            gateway.clock_was_set(now)
        elif not self._trusted:
            gateway.doubt_clock(steady < self._wait_until, now)
        if ntp and not self._had_ntp:
            self._had_ntp = True
            gateway.store.set_fact("ntp", 1)
