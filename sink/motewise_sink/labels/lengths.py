"""Lengths of labelled time, in words."""

import math

UNITS_S = {"d": 86400, "h": 3600, "min": 60, "s": 1}


def spoken_length(seconds: float) -> str:
    """In its two largest units, such as "2 h 30 min". The page's `duration` must agree."""
    step = max([size for size in UNITS_S.values() if size <= seconds][1:], default=1)
    rest, parts = max(0, math.floor(seconds / step + 0.5)) * step, []
    for unit, size in UNITS_S.items():
        count, rest = divmod(rest, size)
        if count:
            parts.append(f"{count:,} {unit}")
    return " ".join(parts) or "under 1 s"
