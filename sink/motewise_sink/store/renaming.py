"""The names in the store, and changing them. Where both names have rows, the rows are merged."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from motewise.stream.results import Answer
from motewise_sink.messages import encode
from motewise_sink.store import label_names
from motewise_sink.store.reader import StoreReader
from motewise_sink.store.writer import Store

STEP_ROWS = 5000  # so that the write-ahead log stays small
RECENT_FRAMES = 5000

_STEP = "rowid >= :first AND rowid < :stop"


def labelled_zones(store: StoreReader) -> list[str]:
    with store.passing_over_damage():
        named = store.db.execute("SELECT DISTINCT zone FROM labels WHERE NOT undone").fetchall()
        return [zone for (zone,) in named if store.labelled_classes(zone)]
    return []


def recent_sources(store: StoreReader, zone: str) -> set[str]:
    latest = f"WHERE zone = ? ORDER BY at DESC LIMIT {RECENT_FRAMES}"
    return {row[2] for row in store.rows("frames", latest, zone)}


def rename_in_history(store: Store, column: Literal["zone", "source"], old: str, new: str) -> None:
    for table in ("frames", "imported", *["answers"] * (column == "zone")):
        for step in _steps(store, table):
            with _passing_over_damage(store):
                store.db.execute(
                    f"UPDATE OR REPLACE {table} NOT INDEXED SET {column} = :new"
                    f" WHERE {_STEP} AND {column} = :old",
                    step | {"old": old, "new": new},
                )


def rewrite_answers(store: Store, zone: str, change: Callable[[Answer], Answer]) -> None:
    query = f"SELECT rowid, {store.columns('answers')} NOT INDEXED WHERE {_STEP} AND zone = :zone"
    for step in _steps(store, "answers"):
        with _passing_over_damage(store):
            changed = [
                (encode(new), rowid)
                for rowid, *row in store.db.execute(query, step | {"zone": zone})
                if (sound := store.sound("answers", tuple(row)))
                and (new := change(sound[-1])) != sound[-1]
            ]
            store.db.executemany("UPDATE answers SET payload = ? WHERE rowid = ?", changed)


def rename_zone(store: Store, old: str, new: str, facts: Iterable[str]) -> None:
    """This and the functions below are for a transaction."""
    if not store.labelled_classes(new):
        label_names.note(store, label_names.Renamed(None, old, new))
    store.db.execute(  # a request's id may be in both, and no action may go
        "UPDATE actions SET request = NULL, reply = NULL WHERE zone = ?"
        " AND request IN (SELECT request FROM actions WHERE zone = ?)",
        (old, new),
    )
    _rename(store, "zone", ("labels", "actions", "models", "learning", "pruned"), old, new, facts)


def rename_source(store: Store, old: str, new: str, facts: Iterable[str]) -> None:
    _rename(store, "source", ("receipts", "health"), old, new, facts)


def rename_class(store: Store, zone: str, old: str, new: str) -> None:
    if new not in store.labelled_classes(zone):
        label_names.note(store, label_names.Renamed(zone, old, new))
    store.db.execute("UPDATE labels SET name = ? WHERE zone = ? AND name = ?", (new, zone, old))


def replace_models(store: Store, zone: str, version: int, data: bytes | None) -> None:
    """With None they go."""
    if data:
        store.db.execute("UPDATE models SET data = ? WHERE version = ?", (data, version))
    else:
        store.delete_models(version)
        store.db.execute("DELETE FROM learning WHERE zone = ? AND version = ?", (zone, version))


def _rename(
    store: Store, column: str, tables: Iterable[str], old: str, new: str, facts: Iterable[str]
) -> None:
    for table in tables:
        statement = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?"
        store.db.execute(statement, (new, old))
    names = [(f"{fact} {new}", f"{fact} {old}") for fact in facts]
    store.db.executemany("UPDATE OR REPLACE facts SET name = ? WHERE name = ?", names)


def _steps(store: Store, table: str) -> Iterator[dict[str, int]]:
    first, last = (store.value(f"SELECT {end}(rowid) FROM {table}") or 0 for end in ("min", "max"))
    return ({"first": at, "stop": at + STEP_ROWS} for at in range(first, last + 1, STEP_ROWS))


@contextmanager
def _passing_over_damage(store: Store) -> Iterator[None]:
    """A transaction. A step with a damaged page keeps the old name, and the rest goes on."""
    with store.passing_over_damage(), store.transaction():
        yield
