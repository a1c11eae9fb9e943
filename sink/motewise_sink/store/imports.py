"""The log of imports, and the readings that each brought.

They are kept as traces and not as frames, which would take many times the room, and are never
pruned. A channel's traces never overlap. An import's labels are ordinary ones, with `label_origin`
for their origin.
"""

import math
from typing import Literal, NamedTuple

from motewise.stream.settings import Channel
from motewise_sink.store.reader import StoreReader
from motewise_sink.store.schema import DAY_S
from motewise_sink.store.trace import Span, Trace, unpack
from motewise_sink.store.writer import Store

DELETE_ROWS = 500

State = Literal["unfinished", "done", "half undone", "undone"]

_OF_CHANNEL = "WHERE zone = ?1 AND source = ?2 AND channel = ?3"


class Import(NamedTuple):
    number: int
    origin: str
    made: float
    state: State
    readings: int
    labels: int


def label_origin(number: int) -> str:
    return f"import {number}"


def log(store: StoreReader) -> list[Import]:
    return [Import(*row) for row in store.rows("imports", "ORDER BY id")]


def entry(store: StoreReader, number: int) -> Import | None:
    row = store.row("imports", "WHERE id = ?", number)
    return Import(*row) if row else None


def begin(store: Store, origin: str, now: float) -> int:
    """An unfinished import from the same origin goes on, so that one undo takes back both."""
    if row := store.row("imports", "WHERE origin = ? AND state = 'unfinished'", origin):
        return row[0]
    new = "INSERT INTO imports VALUES (NULL, ?, ?, 'unfinished', 0, 0, NULL) RETURNING id"
    return store.db.execute(new, (origin, now)).fetchall()[0][0]


def set_state(store: Store, number: int, state: State) -> None:
    store.db.execute("UPDATE imports SET state = ? WHERE id = ?", (state, number))


def count(store: Store, number: int, readings: int = 0, labels: int = 0) -> None:
    store.db.execute(
        "UPDATE imports SET readings = readings + ?, labels = labels + ? WHERE id = ?",
        (readings, labels, number),
    )


def drop_if_empty(store: Store, number: int) -> None:
    if not zones_of(store, number):
        store.db.execute("DELETE FROM imports WHERE id = ?", [number])


def add_trace(store: Store, number: int, zone: str, channel: Channel, trace: Trace) -> int:
    """Returns the bytes that it takes."""
    has_text = int(str in map(type, trace.values))
    row = number, zone, *channel, has_text, float(trace.start), float(trace.end), trace.pack()
    store.db.execute("INSERT INTO imported VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)", row)
    return len(row[-1])


def size(store: StoreReader) -> int:
    """Of all traces, in bytes."""
    return store.value("SELECT sum(length(data)) FROM imported") or 0


def delete_some(store: Store, number: int) -> int:
    """Returns how many of the import's traces went."""
    some = f"SELECT rowid FROM imported WHERE import_id = ? LIMIT {DELETE_ROWS}"
    return store.db.execute(f"DELETE FROM imported WHERE rowid IN ({some})", [number]).rowcount


def zones_of(store: StoreReader, number: int) -> set[str]:
    """Those that have its readings or its labels."""
    rows = store.db.execute("SELECT DISTINCT zone FROM imported WHERE import_id = ?", [number])
    return {zone for zone, *_ in (*rows, *labellings(store, number))}


def extent(store: StoreReader, number: int, zone: str) -> Span:
    """Of its readings and labels in one of its zones."""
    return store.db.execute(
        "SELECT min(start), max(end) FROM (SELECT start, end FROM imported"
        " WHERE import_id = ?1 AND zone = ?2 UNION ALL SELECT start, end FROM labels"
        " WHERE origin = ?3 AND zone = ?2 AND NOT undone)",
        (number, zone, label_origin(number)),
    ).fetchone()


def labellings(store: StoreReader, number: int) -> list[tuple[str, int]]:
    """The zone and action of each command that gave those of its labels that stand."""
    query = "SELECT DISTINCT zone, action FROM labels WHERE origin = ? AND NOT undone"
    return store.db.execute(query, [label_origin(number)]).fetchall()


def channels(store: StoreReader, zone: str, with_text: bool = True) -> list[Channel]:
    """In the order in which they came."""
    query = (
        "SELECT source, channel FROM imported WHERE zone = ?"
        " GROUP BY 1, 2 HAVING max(has_text) <= ? ORDER BY min(rowid)"
    )
    return pairs(store, str, query, zone, with_text)


def spans(store: StoreReader, zone: str, channel: Channel, start: float, end: float) -> list[Span]:
    """Of the channel's traces that reach into the range."""
    query = (
        f"SELECT start, end FROM imported {_OF_CHANNEL}"
        f" AND start > ?4 - {DAY_S} AND start < ?5 AND end > ?4 ORDER BY start"
    )
    return pairs(store, float, query, zone, *channel, start, end)


def trace_of(store: StoreReader, zone: str, channel: Channel, span: Span) -> Trace | None:
    """None if it is damaged."""
    row = store.row("imported", f"{_OF_CHANNEL} AND start = ?4", zone, *channel, span[0])
    return unpack(*row[-3:]) if row else None


def next_time(store: StoreReader, zone: str, at: float) -> float:
    """The first time from `at` on that a trace covers; inf if there is none."""
    start = store.time(
        "SELECT start FROM imported"
        f" WHERE zone = ?1 AND start > ?2 - {DAY_S} AND end > ?2 ORDER BY start LIMIT 1",
        *(zone, at),
    )
    return math.inf if start is None else max(start, at)


def pairs(store: StoreReader, kind: type, query: str, *arguments: object) -> list:
    """From an index, which has no checksums."""
    with store.passing_over_damage():
        rows = store.db.execute(query, arguments).fetchall()
        return [row for row in rows if isinstance(row[0], kind) and isinstance(row[1], kind)]
    return []
