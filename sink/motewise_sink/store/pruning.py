"""Freeing room in the store, oldest first and a little at a time. Labelled time stays."""

import math
from collections.abc import Iterator

from motewise_sink.store.schema import UNDATED_BEFORE
from motewise_sink.store.timeline import Timeline
from motewise_sink.store.writer import Store

STEP_ROWS = 1000
KEEP_RECEIPTS_S = 366 * 86400
UNDATED_NEW_S = 30 * 86400


def prune(store: Store, margins_s: dict[str, float], now: float) -> Iterator[None]:
    """Delete a step's rows at each `next`, until only labelled and recent time is left.

    A zone's margin is the time that is kept before each label and before `now`.
    """
    with store.transaction() as db:
        db.execute("DELETE FROM receipts WHERE seen < ?", [now - KEEP_RECEIPTS_S])
    # Undated frames look the oldest of all, so those that came lately go only as a last resort.
    yield from _sweep(store, margins_s, now, now, new_since=now - UNDATED_NEW_S)
    yield from _sweep(store, margins_s, now, UNDATED_BEFORE, new_since=math.inf)


def _sweep(
    store: Store, margins_s: dict[str, float], now: float, until: float, new_since: float
) -> Iterator[None]:
    cursors = dict.fromkeys(_zones(store), -math.inf)
    while cursors:
        zone = min(cursors, key=cursors.__getitem__)
        margin_s = margins_s.get(zone, max(margins_s.values(), default=0))
        limit = min(until, now - margin_s)
        with store.transaction():  # so that no label comes between looking and deleting
            cursors[zone] = _step(store, zone, cursors[zone], margin_s, limit, new_since)
        if cursors[zone] >= limit:
            del cursors[zone]
        yield


def _zones(store: Store) -> set[str]:
    """Every zone that has rows, those no longer in the site included."""
    zones = set()
    for table in ("frames", "answers"):
        zone = ""
        while zone := store.value(f"SELECT min(zone) FROM {table} WHERE zone > ?", zone):
            zones.add(zone)
    return zones


def _step(
    store: Store, zone: str, start: float, margin_s: float, limit: float, new_since: float
) -> float:
    """Prune the next rows from `start`, and return the time reached."""
    end = limit
    for table in ("frames", "answers"):
        at = store.value(
            f"SELECT at FROM {table} WHERE zone = ? AND at > ? ORDER BY at LIMIT 1 OFFSET ?",
            *(zone, start, STEP_ROWS),
        )
        end = end if at is None else min(end, at)
    if end <= start:
        return limit
    kept = Timeline()
    # Hidden labels count too, because an undo brings them back.
    for first, last in store.db.execute(
        "SELECT start, end FROM labels INDEXED BY labels_by_time"
        " WHERE zone = ? AND reach > ? AND start < ? AND name IS NOT NULL AND NOT undone",
        (zone, start - margin_s, end + margin_s),
    ):
        kept.paint(first - margin_s, last + margin_s, "kept")
    for first, last, keep in kept.pieces(start, end):
        if not keep:
            _delete(store, zone, first, last, new_since)
    return end


def _delete(store: Store, zone: str, start: float, end: float, new_since: float) -> None:
    between = "zone = :zone AND at >= :start AND at < :end"
    span = {"zone": zone, "start": start, "end": end, "new_since": new_since}
    # A device's last frame stays: if it reports only on change, that reading still stands.
    store.db.execute(
        f"DELETE FROM frames WHERE {between} AND rowid NOT IN"
        f" (SELECT max(rowid) FROM frames WHERE {between} AND +boot IS NULL GROUP BY source)"
        f" AND (at >= {UNDATED_BEFORE} OR NOT EXISTS (SELECT 1 FROM receipts"
        " WHERE source = frames.source AND boot = frames.boot AND seen >= :new_since))",
        span,
    )
    store.db.execute(f"DELETE FROM answers WHERE {between}", span)
