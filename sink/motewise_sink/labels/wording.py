"""The words of the replies to label commands."""

from collections.abc import Mapping
from typing import Literal

from motewise_sink.labels.lengths import spoken_length
from motewise_sink.store.actions import LabelRow

OUT_OF_RANGE = "a label must lie between 1970 and a year from now; check its unit and its year"


def by_class(seconds: Mapping[str, float]) -> str:
    return ", ".join(f"{spoken_length(seconds[name])} of {name}" for name in sorted(seconds))


def describe(rows: list[LabelRow], again: Literal["took back", "put back"] | None = None) -> str:
    if named := [(end - start, name) for start, end, _, name in rows if name]:
        names = ", ".join(sorted({name for _, name in named}))
        length = spoken_length(sum(seconds for seconds, _ in named))
        return f"{again or 'labelled'} {length} as {names}"
    if cleared_s := sum(end - start for start, end, *_ in rows):
        return f"{f'{again} the clearing of' if again else 'cleared'} {spoken_length(cleared_s)}"
    return f"{again} the ending of a label" if again else "ended the label"
