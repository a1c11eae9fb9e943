"""The words of the replies to label commands."""

from collections.abc import Mapping
from typing import Literal

from motewise_sink.labels.lengths import spoken_length
from motewise_sink.store.actions import LabelRow

OUT_OF_RANGE = "a label must lie between 1970 and a year from now; check its unit and its year"


def by_class(seconds: Mapping[str, float]) -> str:
    return ", ".join(f"{spoken_length(seconds[name])} of {name}" for name in sorted(seconds))


def unread(unread_s: float, whole_s: float) -> str:
    """The smaller part is named, as the larger may round to the whole."""
    if (read_s := whole_s - unread_s) < 1:
        return "no readings are stored for that time, so it teaches nothing yet"
    part = f"all but {spoken_length(read_s)}" if read_s < unread_s else spoken_length(unread_s)
    return f"readings are missing for {part} of it"


def describe(rows: list[LabelRow], again: Literal["took back", "put back"] | None = None) -> str:
    if named := [(end - start, name) for start, end, _, name in rows if name]:
        names = ", ".join(sorted({name for _, name in named}))
        length = spoken_length(sum(seconds for seconds, _ in named))
        return f"{again or 'labelled'} {length} as {names}"
    if cleared_s := sum(end - start for start, end, *_ in rows):
        return f"{f'{again} the clearing of' if again else 'cleared'} {spoken_length(cleared_s)}"
    return f"{again} the ending of a label" if again else "ended the label"
