"""Reading the store, from any thread or process, while the sink runs or not."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from motewise.stream.labels import Label
from motewise.stream.results import Answer
from motewise.stream.settings import Sample, Source
from motewise_sink.messages import HEALTH, Health, Readings
from motewise_sink.store import schema
from motewise_sink.store.timeline import Timeline


class Body(msgspec.Struct, omit_defaults=True, gc=False):
    """A stored frame's content, under the keys of docs/formats.md."""

    r: Readings
    why: dict[str, str] | None = None
    est: dict[str, tuple[float | None, float | None]] | None = None
    model: int | None = None
    m: dict[str, float] | None = None
    held: Readings | None = None  # of an on-change device: its other channels' standing values


class StoredFrame(NamedTuple):
    at: float
    source: str
    boot: int | None
    seq: int | None
    body: Body


class LabelEntry(NamedTuple):
    """A label as it was given. `undo` takes its `action`."""

    action: int
    start: float
    end: float
    name: str | None
    origin: str
    made: float
    undone: bool


class ModelEntry(msgspec.Struct):
    version: int
    made: float
    note: str
    size: int
    active: bool


class Learning(NamedTuple):
    version: int | None = None  # of the models in use
    trained: float = 0.0  # when the last training began
    action: int = 0  # the last action that it knew of
    note: str = ""


_BODY = msgspec.json.Decoder(Body)
_ANSWER = msgspec.json.Decoder(Answer)
BACKUP_STEP_PAGES = 4096


class StoreReader:
    """One read-only connection, for one thread at a time; opening one takes under a millisecond.

    Ranges include `start` and exclude `end`. Results come in time order unless stated.
    """

    def __init__(self, path: Path) -> None:
        self.db: sqlite3.Connection = schema.connect(path, writable=False)

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def value(self, query: str, *arguments: Any) -> Any:
        """The first column of a query's first row, or None."""
        row = self.db.execute(query, arguments).fetchone()
        return row and row[0]

    def fact(self, name: str) -> Any:
        return self.value("SELECT value FROM facts WHERE name = ?", name)

    def last_commit(self) -> float:
        """By the sink's clock; 0 if no sink has written yet."""
        return self.fact("clock") or 0.0

    def damage(self) -> str | None:
        return _damage(self.db)

    def copy_to(self, path: Path) -> str | None:
        """Copy the store as it is at one moment, and return what is damaged in the copy."""
        with closing(sqlite3.connect(path)) as copy, self.db:
            # Within one transaction, the sink's commits cannot make the copy start again.
            self.db.execute("BEGIN")
            self.fact("id")
            # The steps let Ctrl-C in.
            self.db.backup(copy, pages=BACKUP_STEP_PAGES, progress=lambda *_: None)
            return _damage(copy)

    def size(self) -> int:
        """In bytes, with the pages that pruning has freed."""
        return self.value("PRAGMA page_count") * self.value("PRAGMA page_size")

    def used_bytes(self) -> int:
        return self.size() - self.value("PRAGMA freelist_count") * self.value("PRAGMA page_size")

    def extent(self, zone: str) -> tuple[float, float] | None:
        """The times of the zone's first and last frames. Undated ones count only if alone."""
        oldest = "SELECT min(at) FROM frames WHERE zone = ? AND at >= ?"
        first = self.value(oldest, zone, schema.UNDATED_BEFORE) or self.value(
            oldest, zone, -math.inf
        )
        last = self.value("SELECT max(at) FROM frames WHERE zone = ?", zone)
        return None if first is None else (first, last)

    def time_of_newest(self, zone: str, nth: int, end: float, start: float = -math.inf) -> float:
        """The time of the `nth` newest frame of a range, or `start` if it has fewer."""
        at = self.value(
            "SELECT at FROM frames WHERE zone = ? AND at >= ? AND at < ?"
            " ORDER BY at DESC LIMIT 1 OFFSET ?",
            *(zone, start, end, nth - 1),
        )
        return start if at is None else at

    def frames(
        self, zone: str, start: float = -math.inf, end: float = math.inf
    ) -> Iterator[StoredFrame]:
        for at, source, boot, seq, payload in self.db.execute(
            "SELECT at, source, boot, seq, payload FROM frames"
            " WHERE zone = ? AND at >= ? AND at < ? ORDER BY at",
            (zone, start, end),
        ):
            yield StoredFrame(at, source, boot, seq, _BODY.decode(payload))

    def last_readings(self, device: str, before: float = math.inf) -> tuple[float, Readings] | None:
        """When an outside device last reported, and the readings that stood then."""
        row = self.db.execute(
            "SELECT at, payload FROM frames WHERE source = ? AND boot IS NULL AND at < ?"
            " ORDER BY at DESC, rowid DESC LIMIT 1",
            (device, before),
        ).fetchone()
        if row is None:
            return None
        body = _BODY.decode(row[1])
        return row[0], (body.held or {}) | body.r

    def standing_readings(self, sources: Iterable[Source], at: float) -> list[Sample]:
        """What the devices that report only on change had last said, oldest first."""
        standing = [
            (source.name, *last)
            for source in sources
            if source.on_change and (last := self.last_readings(source.name, at))
        ]
        return sorted(standing, key=lambda sample: sample[1])

    def last_heard(self, source: str) -> float | None:
        if last := self.last_readings(source):
            return last[0]
        return self.value("SELECT max(seen) FROM receipts WHERE source = ?", source)

    def health(self, node: str) -> tuple[float, Health] | None:
        row = self.db.execute("SELECT at, payload FROM health WHERE source = ?", [node]).fetchone()
        return row and (row[0], HEALTH.decode(row[1]))

    def answers(
        self, zone: str, start: float = -math.inf, end: float = math.inf
    ) -> Iterator[Answer]:
        for (payload,) in self.db.execute(
            "SELECT payload FROM answers WHERE zone = ? AND at >= ? AND at < ? ORDER BY at",
            (zone, start, end),
        ):
            yield _ANSWER.decode(payload)

    def last_answer(self, zone: str, before: float = math.inf) -> Answer | None:
        payload = self.value(
            "SELECT payload FROM answers WHERE zone = ? AND at < ? ORDER BY at DESC LIMIT 1",
            zone,
            before,
        )
        return payload and _ANSWER.decode(payload)

    def next_answer_time(self, zone: str, after: float) -> float | None:
        return self.value("SELECT min(at) FROM answers WHERE zone = ? AND at > ?", zone, after)

    def timeline(self, zone: str, start: float = -math.inf, end: float = math.inf) -> Timeline:
        """The labels in force; it is right only from `start` to `end`."""
        timeline = Timeline()
        for first, last, reach, name in self.db.execute(
            "SELECT start, end, reach, name FROM labels INDEXED BY labels_by_time"
            " WHERE zone = ? AND reach > ? AND start <= ? AND NOT undone ORDER BY id",
            (zone, start, end),
        ):
            timeline.paint(first, last, name)
            timeline.paint(last, reach, None)
        return timeline

    def labels(self, zone: str, start: float = -math.inf, end: float = math.inf) -> list[Label]:
        """The labels in force, cut to the range. They do not overlap."""
        return self.timeline(zone, start, end).labels(start, end)

    def label_log(self, zone: str, limit: int = -1) -> list[LabelEntry]:
        """Labels as they were given, newest first, the undone ones included."""
        rows = self.db.execute(
            "SELECT action, start, end, name, origin, made, undone FROM labels NOT INDEXED"
            " WHERE zone = ? ORDER BY id DESC LIMIT ?",
            (zone, limit),
        )
        return [LabelEntry(*row[:-1], undone=bool(row[-1])) for row in rows]  # type: ignore[misc]

    def labelled_classes(self, zone: str) -> list[str]:
        names = [""]
        while name := self.value(
            "SELECT min(name) FROM labels WHERE zone = ? AND name > ? AND NOT undone",
            zone,
            names[-1],
        ):
            names.append(name)
        return names[1:]

    def learning(self, zone: str) -> Learning:
        row = self.db.execute(
            "SELECT version, trained, action, note FROM learning WHERE zone = ?", [zone]
        ).fetchone()
        return Learning(*(row or ()))

    def unlearned_s(self, zone: str, now: float) -> float:
        """How much labelled time is new, or taken back, since the last training."""
        learning = self.learning(zone)
        changed = self.value(
            "SELECT total(min(reach, ?) - start)"
            " FROM actions CROSS JOIN labels ON action = labels_of"
            " WHERE actions.id > ? AND +actions.zone = ? AND start < ?",
            *(now, learning.action, zone, now),
        )
        lived = self.labels(zone, learning.trained, now) if learning.trained < now else []
        return max(changed, sum(label.end - label.start for label in lived))

    def models(self, zone: str) -> list[ModelEntry]:
        """The versions that can be rolled back to, newest first."""
        active = self.learning(zone).version
        rows = self.db.execute(
            "SELECT version, made, note, length(data) FROM models WHERE zone = ?"
            " ORDER BY version DESC",
            [zone],
        )
        return [ModelEntry(v, made, note, size, v == active) for v, made, note, size in rows]

    def model_data(self, version: int | None) -> bytes | None:
        return self.value("SELECT data FROM models WHERE version = ?", version)


def _damage(db: sqlite3.Connection) -> str | None:
    verdict = db.execute("PRAGMA quick_check(1)").fetchone()[0]
    return None if verdict == "ok" else verdict
