"""How a zone's labels stand now."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from motewise.stream.labels import Label
from motewise_sink.config import Site
from motewise_sink.labels.classes import ZoneClasses
from motewise_sink.store import StoreReader
from motewise_sink.store.actions import row_at
from motewise_sink.store.timeline import Timeline

ROUNDING_S = 0.0006
FOLLOWED_ROWS = 1000  # a topic renews its label with a new row every minute or so


class RunningLabel(NamedTuple):
    name: str | None  # None while no label runs
    changes_at: float


def running_label(store: StoreReader, zone: str, now: float) -> RunningLabel:
    if store.in_doubt:
        return RunningLabel(None, math.inf)
    _, until, name = next(store.timeline(zone, now).pieces(now, math.inf))
    return RunningLabel(name, until)


def zone_classes(store: StoreReader, site: Site, zone: str) -> list[str]:
    """Those that the site lists or, if it lists none, those that have labels in force."""
    return ZoneClasses(store, zone, site.zones[zone].classes).names


def replaced_s(
    store: StoreReader, zone: str, spans: Sequence[tuple[float, float, str | None]]
) -> dict[str, float]:
    """By class, the labelled time that new labels would replace with another class or with none."""
    new = Timeline()
    for start, end, name in spans:
        new.paint(start, end, name or "")
    starts, ends, _ = zip(*spans, strict=True)
    seconds: dict[str, float] = defaultdict(float)
    for start, end, old in store.labels(zone, min(starts), max(ends)):
        for first, last, name in new.pieces(start, end):
            if name not in (None, old):
                seconds[old] += last - first
    return {name: total for name, total in seconds.items() if total > ROUNDING_S}


def standing_s(store: StoreReader, zone: str, action: int, start: float, end: float) -> float:
    """How much of a range no later action covers."""
    left = Timeline()
    left.paint(start, end, "standing")
    for _, first, _, reach, *_, undone in store.label_rows(zone, start, end, action + 1):
        if not undone:
            left.paint(first, reach, None)
    return sum(last - first for first, last, _ in left.labels(start, end))


def without_slivers(store: StoreReader, zone: str, start: float, end: float) -> tuple[float, float]:
    """Widened to the labels' edges that it just misses: clients get whole milliseconds."""
    before, after = (start - ROUNDING_S, start), (end, end + ROUNDING_S)
    (_, start, _), *_ = store.timeline(zone, *before).pieces(*before)
    *_, (end, _, _) = store.timeline(zone, *after).pieces(*after)
    return start, end


def whole_labels(store: StoreReader, zone: str, start: float, end: float) -> list[Label]:
    """The labels in force that reach into a range, each with its own start and end."""
    if labels := store.labels(zone, start, end):
        if labels[0].start == start:
            labels[0] = labels[0]._replace(start=_followed(store, zone, labels[0], back=True))
        if labels[-1].end == end:
            labels[-1] = labels[-1]._replace(end=_followed(store, zone, labels[-1], back=False))
    return labels


def _followed(store: StoreReader, zone: str, label: Label, back: bool) -> float:
    """Its start or its end, sought over FOLLOWED_ROWS rows and then along the row in force."""
    beyond = "< ? ORDER BY reach DESC" if back else "> ? ORDER BY reach"
    edge = label.start if back else label.end
    query = f"SELECT reach FROM labels WHERE zone = ? AND reach {beyond} LIMIT 1 OFFSET ?"
    bound = store.time(query, zone, edge, FOLLOWED_ROWS) or (-math.inf if back else math.inf)

    def run_end(near: float, far: float, from_action: int = 0) -> float:
        if (far >= near) if back else (far <= near):
            return near
        span = min(near, far), max(near, far)
        pieces = list(store.timeline(zone, *span, from_action).pieces(*span))
        first, last, name = pieces[-1 if back else 0]
        return near if name != label.name else first if back else last

    if (edge := run_end(edge, bound)) == bound and (row := row_at(store, zone, bound)):
        return run_end(bound, row[1] if back else row[2], row[7])
    return edge
