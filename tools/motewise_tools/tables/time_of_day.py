"""A time of day, as tables hold it and as people type it: 9:30, 9.30.15, 9h30 or 10 p.m."""

import re
from typing import NamedTuple

PATTERN = (
    r"(\d\d?)(?=[:.h]\d\d| ?[ap]\.?m)(?:[:.h](\d\d))?(?:[:.](\d\d(?:[.,]\d+)?))?"
    r" ?(?:([ap])\.?m\.?)?"
)
TIME_OF_DAY = re.compile(PATTERN, re.IGNORECASE)


class TimeOfDay(NamedTuple):
    seconds: float  # since midnight
    on_the_clock: bool  # a stopwatch's 30:15 is not


def time_of_day(found: re.Match[str]) -> TimeOfDay:
    """Of a match whose only groups are PATTERN's."""
    hour, minute, second = (float((part or "0").replace(",", ".")) for part in found.group(1, 2, 3))
    latest = (12, 60) if found[4] else (24, 0, 0)
    on_the_clock = max(minute, second) < 60 and (hour, minute, second) <= latest
    if found[4]:
        hour = hour % 12 + 12 * (found[4] in "pP")
    return TimeOfDay(hour * 3600 + minute * 60 + second, on_the_clock)
