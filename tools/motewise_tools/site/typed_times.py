"""Times and lengths as people type them, and as they are shown back. Both are in local time."""

import math
import re
from datetime import date, datetime, time, timedelta

from motewise.core.errors import InputError
from motewise_tools.tables.time_of_day import PATTERN, time_of_day

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1}
UNITS_S = {
    name: seconds
    for seconds, names in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        7 * 86400: "w week weeks",
    }.items()
    for name in names.split()
}

_PART = re.compile(r"(\d{1,6}(?:[.,]\d+)?) ?([a-z]+) ?")
_CLOCK = re.compile(rf"(?:^|,? )(?:at )?(?!\d\d?\.\d\d\.){PATTERN}$")  # 01.02.24 is a date


def length_s(text: str) -> float:
    """20min, 1.5 h, 1h30m or 1h30."""
    words = re.sub(r"(?<=\dh)\d\d$", r"\g<0>m", _plain(text))
    parts = _PART.findall(words)
    if not parts or _PART.sub("", words) or any(unit not in UNITS_S for _, unit in parts):
        raise InputError(f"{text!r} is not a length of time; type it like 20min, 2h or 1h30m")
    return sum(float(number.replace(",", ".")) * UNITS_S[unit] for number, unit in parts)


def span(start: str | None, end: str | None, length: str | None, now: float) -> tuple[float, float]:
    """A stretch from two of its start, end and length. The end is `now` unless given."""
    if start is None and length is None:
        raise InputError("say when with --from, such as --from 9:30, or with --for")
    if None not in (start, end, length):
        raise InputError("give two of --from, --to and --for, not all three")
    first = None if start is None else moment(start, now)
    last = now if end is None else moment(end, now, after=first, is_end=True)
    if first is None:
        first = last - length_s(length or "")
    elif length is not None:
        last = first + length_s(length)
    if last <= first:
        raise InputError(f"{shown(last)} does not come after {shown(first)}")
    return first, last


def open_span(start: str | None, end: str | None, now: float) -> tuple[float, float]:
    """A stretch that has no bound where none is given."""
    if start is not None and end is not None:
        return span(start, end, None, now)
    first = 0.0 if start is None else moment(start, now)
    return first, math.inf if end is None else moment(end, now, is_end=True)


def moment(text: str, now: float, after: float | None = None, is_end: bool = False) -> float:
    """A bare time of day or weekday is the latest one past, or else the first one `after`.

    A day with no time of day means its start or, if `is_end`, its end.
    """
    try:
        at = _moment(text, now, after, is_end)
        shown(at)
    except InputError:
        raise
    except (OverflowError, ValueError):  # beyond the calendar
        raise InputError(f"the time {text!r} is too far from now; check its year") from None
    return at


def _moment(text: str, now: float, after: float | None, is_end: bool) -> float:
    words = _plain(text)
    if words == "now":
        return now
    if words.endswith(" ago"):
        return now - length_s(words.removesuffix(" ago"))
    day, clock = _split(words)
    if clock is None and not day:
        raise _unreadable(text)
    weekday = next((i for i, n in enumerate(WEEKDAYS) if day[2:] and n.startswith(day)), None)
    if day in DAYS_AHEAD:
        days = [date.fromtimestamp(now) + timedelta(DAYS_AHEAD[day])]
    elif not day or weekday is not None:
        near = date.fromtimestamp(now if after is None else after)
        days = [near + timedelta(n if after is not None else -n) for n in range(8)]
        days = [one for one in days if weekday in (None, one.weekday())]
    else:
        return _dated(text, day, clock, is_end)
    times = [_at(one, clock, is_end) for one in days]
    begun = [at for at, one in zip(times, days, strict=True) if _at(one, clock, False) <= now]
    return next(iter(begun if after is None else [at for at in times if at > after]), times[0])


def shown(at: float) -> str:
    return f"{datetime.fromtimestamp(round(at)):%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def shown_length(seconds: float) -> str:
    unit = next((u for u in ("d", "h", "min") if seconds >= 2 * UNITS_S[u]), "s")
    return f"{max(0, round(seconds / UNITS_S[unit]))} {unit}"


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _split(words: str) -> tuple[str, timedelta | None]:
    """The words for the day, and the time of day."""
    words = words.replace("noon", "12:00").replace("midnight", "0:00")
    found = _CLOCK.search(words)
    if found is None:
        return words, None
    clock = time_of_day(found)
    if not clock.on_the_clock:
        raise _unreadable(words)
    return words[: found.start()], timedelta(seconds=clock.seconds)


def _at(day: date, clock: timedelta | None, is_end: bool) -> float:
    since_midnight = timedelta(days=is_end) if clock is None else clock
    return (datetime.combine(day, time()) + since_midnight).timestamp()


def _dated(text: str, day: str, clock: timedelta | None, is_end: bool) -> float:
    if re.match(r"\d{4}-\d\d-\d\d[t ]\d", day):  # ISO 8601, with an offset perhaps
        try:
            return datetime.fromisoformat(text.strip().upper()).timestamp()
        except ValueError:
            raise _unreadable(text) from None
    return _at(_calendar_day(text, day), clock, is_end)


def _calendar_day(text: str, day: str) -> date:
    import pandas as pd  # slow to import, and most typed times have no date

    from motewise_tools.tables.dates import date_seconds
    from motewise_tools.tables.options import TableOptions
    from motewise_tools.tables.spelling import DATE

    if not DATE.fullmatch(day) or ":" in day:
        raise _unreadable(text)
    # Whoever types dots puts the day first, and the command says the date back.
    options = TableOptions(date_order="dmy" if "." in day else None)
    try:
        seconds = date_seconds(pd.Series([day]), options, [], exact=True)[0]
    except InputError as error:
        if "either order" in str(error):
            raise InputError(f"{text!r} could be in either order; type it as 2027-01-31") from None
        raise _unreadable(text) from None
    return pd.Timestamp(seconds, unit="s").date()


def _unreadable(text: str) -> InputError:
    return InputError(
        f"cannot read the time {text!r}; type it like 9:30, 'yesterday 10pm', 'monday 8:00',"
        " '2h ago' or '2027-01-31 14:00'"
    )
