"""The log of commands, and the labels that each one gave or took back."""

from typing import NamedTuple

from motewise_sink.store.reader import StoreReader
from motewise_sink.store.writer import Store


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
    rows = store.db.execute(
        "SELECT actions.id, actions.zone, start, reach FROM actions"
        " LEFT JOIN labels ON action = labels_of WHERE actions.id > ? ORDER BY actions.id",
        [action],
    )
    return [Change(n, zone, None if start is None else (start, to)) for n, zone, start, to in rows]


def reply_to(store: StoreReader, zone: str, request: str) -> bytes | None:
    return store.value("SELECT reply FROM actions WHERE zone = ? AND request = ?", zone, request)


def add_action(
    store: Store, action: int, zone: str, request: str | None, reply: bytes, labels_of: int | None
) -> None:
    """The reply is kept only for a `request` id, which may come again."""
    store.db.execute(
        "INSERT INTO actions VALUES (?, ?, ?, ?, ?)",
        (action, zone, request, request and reply, labels_of),
    )


def add_labels(
    store: Store, action: int, zone: str, rows: list[LabelRow], origin: str, now: float
) -> None:
    store.db.executemany(
        "INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
        [(zone, *row, origin, now, action) for row in rows],
    )


def undo_labels(store: Store, zone: str, action: int) -> list[LabelRow]:
    """Returns those that were taken back."""
    which = "WHERE action = ? AND +zone = ? AND NOT undone"
    rows = store.db.execute(f"SELECT start, end, reach, name FROM labels {which}", (action, zone))
    found = [LabelRow(*row) for row in rows]
    store.db.execute(f"UPDATE labels SET undone = 1 {which}", (action, zone))
    return found


def last_labelling(store: StoreReader, zone: str, but_from: str) -> int | None:
    """The latest action whose labels stand, passing over one origin."""
    return store.value(
        "SELECT action FROM labels NOT INDEXED WHERE zone = ? AND NOT undone AND origin != ?"
        " ORDER BY id DESC LIMIT 1",
        *(zone, but_from),
    )


def origin_at(store: StoreReader, zone: str, at: float) -> str | None:
    """Where the label that covers a time came from."""
    return store.value(
        "SELECT origin FROM labels INDEXED BY labels_by_time WHERE zone = ?1 AND reach > ?2"
        " AND start <= ?2 AND NOT undone ORDER BY id DESC LIMIT 1",
        *(zone, at),
    )
