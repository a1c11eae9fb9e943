"""Numbers as people write them: decimal commas, grouped thousands, odd minus signs, units."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from motewise_tools.tables.spelling import fold


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|\d+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?")


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-|–(.+)")
_WITH_UNIT = re.compile(r"(.*\d)(?: ?([%°]\D{0,3})| ([^\d\s]\S{0,7}))")


def plain(text: str) -> str:
    text = fold(text)
    negative = _NEGATIVE.fullmatch(text)
    return "-" + "".join(negative.groups("")) if negative else text


def to_number(text: str, decimal: str) -> float:
    """NaN unless the `plain` text is a number with this decimal mark."""
    return (
        float(text.translate(_TO_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(text) else math.nan
    )


def to_any_number(text: str, decimal: str | None = None) -> float:
    """As `to_number`, but text that can only have the other mark is read with that."""
    number = to_number(text, decimal or ".")
    return to_number(text, "." if decimal == "," else ",") if math.isnan(number) else number


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells call for. 1,5 and 1.234,5 do; 1,234 could be either."""
    votes: Counter[str] = Counter()
    for text in map(plain, set(cells)):
        possible = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
        if len(possible) == 1:
            votes[possible[0]] += 1
    return max(sorted(votes), key=lambda mark: votes[mark], default=None)


def without_unit(texts: list[str]) -> list[str]:
    """Strip the unit from cells such as `21.5 °C`, if all that have a unit have the same one."""
    found = [_WITH_UNIT.fullmatch(text) for text in texts]
    if len({match[2] or match[3] for match in found if match}) != 1:
        return texts
    return [match[1] if match else text for text, match in zip(texts, found, strict=True)]
