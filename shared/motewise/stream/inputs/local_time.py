"""The time on the wall of a site."""

import math
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from motewise.stream.settings import ZoneSettings

OFFSET_STEP_S = 900  # clocks are changed on the quarter hour


def times_of(ticks: np.ndarray, settings: ZoneSettings) -> tuple[np.ndarray, np.ndarray]:
    """When the ticks end, and the same as if the site lay in UTC; NaN if it has no clock."""
    times, zone = settings.origin_s + (ticks + 1) * settings.real_tick_s, settings.timezone
    if zone is None:
        return times, np.full(len(times), math.nan)
    return times, times + [_offset_s(at // OFFSET_STEP_S, zone) for at in times.tolist()]


@lru_cache(maxsize=16)
def _offset_s(step: float, timezone: str) -> float:
    offset = datetime.fromtimestamp(step * OFFSET_STEP_S, ZoneInfo(timezone)).utcoffset()
    return offset.total_seconds() if offset else 0.0
