"""The log of commands, and the labels that each one gave or took back.

A row's undo is never taken back. A redo gives the rows again under their first action's number,
which is their place among the labels. So the rows tell when each label was in force.
"""

from collections.abc import Iterator
from typing import NamedTuple

from motewise_sink.store.database import LAST_ROWID, Row
from motewise_sink.store.reader import StoreReader
from motewise_sink.store.writer import ROLLED_BACK, Store

LAST_GIVING = "WHERE action = ? AND +zone = ? AND undone = ?"  # with its last row's `undone`


class LabelRow(NamedTuple):
    start: float
    end: float
    reach: float  # older labels are hidden up to here
    name: str | None  # None only hides


class Change(NamedTuple):
    """The time that an action relabelled. A rollback has no span."""

    action: int
    zone: str
    span: tuple[float, float] | None


def last_action(store: StoreReader) -> int:
    return store.value("SELECT max(id) FROM actions") or 0


def changes_after(store: StoreReader, action: int) -> list[Change]:
    changes = []
    with store.passing_over_damage():
        for number, zone, *span in store.db.execute(
            "SELECT actions.id, actions.zone, start, reach FROM actions"
            " LEFT JOIN labels ON action = labels_of WHERE actions.id > ? ORDER BY actions.id",
            [action],
        ):
            sound = all(isinstance(at, float) and abs(at) < LAST_ROWID for at in span)
            changes.append(Change(number, zone, tuple(span) if sound else None))
    return changes


def reply_to(store: StoreReader, zone: str, request: str) -> bytes | None:
    row = store.row("actions", "WHERE zone = ? AND request = ?", zone, request)
    return row[-1] if row else None


def add_action(
    store: Store, action: int, zone: str, request: str | None, reply: bytes, labels_of: int | None
) -> None:
    """The reply is kept only for a `request` id, which may come again."""
    store.db.execute(
        "INSERT INTO actions VALUES (?, ?, ?, ?, ?, NULL)",
        (action, zone, request, request and reply, labels_of),
    )


def add_labels(
    store: Store, action: int, zone: str, rows: list[LabelRow], origin: str, now: float
) -> None:
    store.db.executemany(
        "INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0, NULL)",
        [(zone, *row, origin, now, action) for row in rows],
    )


def last_giving(store: StoreReader, zone: str, action: int) -> Row | None:
    """The last row that an action has in a zone."""
    return store.row("labels", "WHERE action = ? AND +zone = ? ORDER BY id DESC", action, zone)


def labels_of(store: StoreReader, zone: str, action: int, undone: int) -> list[LabelRow]:
    rows = store.rows("labels", f"{LAST_GIVING} ORDER BY id", action, zone, undone)
    return [LabelRow(*row[1:5]) for row in rows]


def undo_labels(store: Store, zone: str, action: int, now: float) -> None:
    """Each undo of an action gets a later time, which tells its givings apart."""
    last = store.row("labels", "WHERE action = ? AND undone ORDER BY id DESC", action)
    at = max(int(now), last[-1] + 1 if last else 1)
    store.db.execute(f"UPDATE labels SET undone = ? {LAST_GIVING}", (at, action, zone, 0))


def rollback_holds(store: StoreReader, zone: str) -> bool:
    """Whether nothing has been done since a rollback, but to end a running label."""
    learning = store.learning(zone)
    return learning.note == ROLLED_BACK and not store.value(
        "SELECT 1 FROM actions LEFT JOIN labels ON action = labels_of WHERE actions.id > ?"
        " AND +actions.zone = ? AND (labels_of = actions.id AND start = end) IS NOT 1",
        *(learning.action, zone),
    )


def last_labelling(store: StoreReader, zone: str, but_from: str) -> int | None:
    """The latest action whose labels stand, passing over one origin."""
    which = "NOT INDEXED WHERE zone = ? AND NOT undone AND origin != ? ORDER BY id DESC"
    row = store.row("labels", which, zone, but_from)
    return row[7] if row else None


def undone_actions(store: StoreReader, zone: str) -> Iterator[Row]:
    """The last row of each action that is undone now, the most lately undone first."""
    later = "WHERE +zone = ? AND labels_of < id ORDER BY id DESC"
    for _, _, action, _ in store.rows("actions", later, zone):
        if (last := last_giving(store, zone, action)) and last[-1]:
            yield last


def row_at(store: StoreReader, zone: str, at: float) -> Row | None:
    """The row that is in force at a time."""
    return store.row(
        "labels",
        "INDEXED BY labels_by_time WHERE zone = ?1 AND reach > ?2"
        " AND start <= ?2 AND NOT undone ORDER BY action DESC, id DESC",
        *(zone, at),
    )


def origin_at(store: StoreReader, zone: str, at: float) -> str | None:
    """Where the label that covers a time came from."""
    row = row_at(store, zone, at)
    return row[5] if row else None
