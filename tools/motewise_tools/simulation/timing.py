"""Gives each row of a table a tick of its own, as near as can be to the row's time."""

import math
from typing import NamedTuple

import numpy as np

from motewise.stream.inputs.kinds import DAY_S, half_lives_s
from motewise.stream.inputs.past import LONG_AGO

WEEK_S = 7 * DAY_S
FIRST_DATE_S = 365 * DAY_S  # smaller times count from the start of a recording
UNTIMED_TICK_S = 1.0
DISORDER_TICKS = 256  # a longer step back in time starts a new recording
SHORT_STEPS = 0.1  # the share of the steps between rows that may be shorter than a tick


class Timing(NamedTuple):
    ticks: np.ndarray  # rising from 0
    tick_s: float
    start_s: float
    timezone: str | None  # None if the table has no dates


def timing_of(
    times: np.ndarray | None, groups: np.ndarray | None, count: int, timezone: str
) -> Timing:
    times = np.arange(count) * UNTIMED_TICK_S if times is None else times
    steps = np.nan_to_num(np.diff(times))
    forward = steps[steps > 0] if (steps > 0).any() else np.array([UNTIMED_TICK_S])
    tick_s = float(max(np.quantile(forward, SHORT_STEPS, method="lower"), np.median(forward) / 2))
    # A pause long enough to be forgotten is cut by whole weeks, which keeps the clock right.
    forgotten_s = WEEK_S * math.ceil(LONG_AGO * half_lives_s(tick_s)[-1] / WEEK_S)
    afresh = (steps < -DISORDER_TICKS * tick_s) | (steps > forgotten_s)
    if groups is not None:
        afresh |= groups[1:] != groups[:-1]
    steps = np.where(afresh, forgotten_s + steps % WEEK_S, steps)
    own = np.rint(np.r_[0, steps.cumsum()] / tick_s).astype(np.int64)
    rows = np.arange(count)
    ticks = np.maximum.accumulate(own - rows) + rows  # rows that crowd one tick take the next
    start_s = float(np.nan_to_num(times[0]))
    return Timing(ticks, tick_s, start_s, timezone if start_s >= FIRST_DATE_S else None)
