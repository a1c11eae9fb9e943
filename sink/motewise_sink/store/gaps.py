"""Time for which a zone has no readings: what pruning has taken, and what never had any."""

from collections.abc import Iterable
from itertools import pairwise

from motewise.stream.labels import Label
from motewise.stream.settings import longest_standing_s
from motewise_sink.store import imports
from motewise_sink.store.past import ZonePast
from motewise_sink.store.reader import StoreReader
from motewise_sink.store.schema import DAY_S
from motewise_sink.store.timeline import Timeline
from motewise_sink.store.writer import Store

PROBES = 500
SHORTEST_PART_S = 300


def mark_pruned(store: Store, zone: str, start: float, end: float) -> None:
    touching = "WHERE zone = ? AND end >= ? AND start <= ?", zone, start, end
    for _, first, last in list(store.rows("pruned", *touching)):
        start, end = min(start, first), max(end, last)
    store.db.execute(f"DELETE FROM pruned {touching[0]}", touching[1:])
    store.db.execute("INSERT INTO pruned VALUES (?, ?, ?, NULL)", (zone, start, end))


def unpruned(store: StoreReader, zone: str, labels: Iterable[Label]) -> list[Label]:
    """The labels, less the pruned time, in which a device's last reading would seem to stand."""
    gone = Timeline()
    for _, start, end in store.rows("pruned", "WHERE zone = ?", zone):
        gone.paint(start, end, "pruned")
        traces = "SELECT DISTINCT start, end FROM imported WHERE zone = ? AND start BETWEEN ? AND ?"
        for first, last in imports.pairs(store, float, traces, zone, start - DAY_S, end):
            gone.paint(first, last, None)
    return [
        Label(first, last, name)
        for start, end, name in labels
        for first, last, is_gone in gone.pieces(start, end)
        if not is_gone
    ]


def unread_s(past: ZonePast, labels: list[Label]) -> float:
    """How much of the labels' time is pruned or has no readings.

    Long labels are judged in parts, PROBES in all, and a part with any reading counts as read.
    """
    store, zone, sources = past.history, past.zone, past.config.sources()
    waiting = past.unwritten.frames_of(zone)
    lived_to = max([store.last_commit(), *(at for at, _ in past.unwritten.answers_of(zone))])
    total_s, tick_s = sum(end - start for start, end, _ in labels), past.config.tick_s
    shortest_s = max(SHORTEST_PART_S, tick_s, longest_standing_s(sources, tick_s))
    part_s = max(total_s / PROBES, shortest_s)
    first, _ = store.extent(zone) or (0, 0)

    def parts(start: float, end: float) -> Iterable[tuple[float, float]]:
        count = max(int((end - start) // part_s), 1)
        cuts = {start + (end - start) * i / count for i in range(count)}
        if start + shortest_s < first < end:  # as with a mistyped year
            cuts.add(first)
        return pairwise([*sorted(cuts), end])

    def has_readings(start: float, end: float) -> bool:
        frame = "SELECT 1 FROM frames WHERE zone = ? AND at >= ? AND at < ?"
        if store.value(frame, zone, start, end) or imports.next_time(store, zone, start) < end:
            return True
        standing = store.standing_readings(sources, start, zone) if start < lived_to else []
        stands = any(value is not None for *_, last in standing for value in last.values())
        return stands or any(start <= at < end for at, _ in waiting)

    kept = (part for start, end, _ in unpruned(store, zone, labels) for part in parts(start, end))
    return max(total_s - sum(end - start for start, end in kept if has_readings(start, end)), 0)
