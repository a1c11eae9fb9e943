"""Reading the store, from any thread or process, while the sink runs or not."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from motewise.core.protocol import MAX_CHANNELS
from motewise.stream.labels import Label
from motewise.stream.results import Answer, ModelFigures
from motewise.stream.settings import Sample, Source
from motewise_sink.messages import Health, Readings
from motewise_sink.store import schema
from motewise_sink.store.database import Database, Row
from motewise_sink.store.rows import Body
from motewise_sink.store.timeline import Timeline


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


BACKUP_STEP_PAGES = 4096
UNCOMMITTED_S = 330  # how far before its commit a node's last frame is looked for


class StoreReader(Database):
    """One read-only connection, for one thread at a time; opening one takes under a millisecond.

    Ranges include `start` and exclude `end`. Results come in time order unless stated.
    Damaged rows and pages are passed over, and counted in `damage`.
    """

    in_doubt = False  # the sink's clock is, so that "now" has no place among the stored times

    def __init__(self, path: Path) -> None:
        super().__init__(schema.connect(path, writable=False))

    def fact(self, name: str) -> Any:
        row = self.row("facts", "WHERE name = ?", name)
        return row and row[1]

    def last_commit(self) -> float:
        """By the sink's clock; 0 if no sink has written yet."""
        clock = self.fact("clock")
        return clock if isinstance(clock, int | float) else 0.0

    def rows_made(self) -> dict[str, int]:
        """By table, those since pruned included."""
        tables = ("labels", "frames", "imports")
        return {table: self.value(f"SELECT max(rowid) FROM {table}") or 0 for table in tables}

    def latest(self, now: float) -> float:
        """`now`, or the last time that is certain."""
        return self.last_commit() if self.in_doubt else now

    def copy_to(self, path: Path) -> None:
        """Copy the store as it is at one moment, with any damage that it has."""
        with closing(sqlite3.connect(path)) as copy, self.db:
            # Within one transaction, the sink's commits cannot make the copy start again.
            self.db.execute("BEGIN")
            self.fact("id")
            # The steps let Ctrl-C in.
            self.db.backup(copy, pages=BACKUP_STEP_PAGES, progress=lambda *_: None)

    def extent(self, zone: str) -> tuple[float, float] | None:
        """Of the zone's frames and imported readings. Undated frames count only if alone."""
        oldest = "SELECT min(at) FROM frames WHERE zone = ? AND at >= ?"
        imported = "FROM imported WHERE zone = ?1"
        firsts = (
            self.time(oldest, zone, schema.UNDATED_BEFORE),
            self.time(f"SELECT min(start) {imported}", zone),
        )
        last_day = f"start > (SELECT max(start) {imported}) - {schema.DAY_S}"
        lasts = (
            self.time("SELECT max(at) FROM frames WHERE zone = ?", zone),
            self.time(f"SELECT max(end) {imported} AND {last_day}", zone),
        )
        first = min(filter(None, firsts), default=None) or self.time(oldest, zone, -math.inf)
        return None if first is None else (first, max([first, *filter(None, lasts)]))

    def time_of_newest(self, zone: str, nth: int, end: float, start: float = -math.inf) -> float:
        """The time of the `nth` newest frame of a range, or `start` if it has fewer."""
        at = self.time(
            "SELECT at FROM frames WHERE zone = ? AND at >= ? AND at < ?"
            " ORDER BY at DESC LIMIT 1 OFFSET ?",
            *(zone, start, end, nth - 1),
        )
        return at if at is not None and start <= at < end else start

    def frames(
        self, zone: str, start: float = -math.inf, end: float = math.inf
    ) -> Iterator[StoredFrame]:
        for row in self._in_time("frames", zone, start, end):
            yield StoredFrame(*row[1:])

    def last_readings(
        self, device: str, before: float = math.inf, zone: str | None = None
    ) -> tuple[float, Readings] | None:
        """When an outside device last reported, to any zone or one, and what stood then."""
        if (frame := self._last_frame(device, before, zone)) is None:
            return None  # if it is damaged, what the device said before stands no longer
        at, body = frame
        return at, (body.held or {}) | body.r

    def _last_frame(
        self, device: str, before: float, zone: str | None = None
    ) -> tuple[float, Body] | None:
        newest = (
            "INDEXED BY device_frames WHERE source = ? AND boot IS NULL AND at < ?"
            " AND zone = coalesce(?, zone) ORDER BY at DESC, rowid DESC LIMIT 1"
        )
        row = self.row("frames", newest, device, before, zone)
        return (row[1], row[-1]) if row else None

    def standing_readings(
        self, sources: Iterable[Source], at: float, zone: str | None = None
    ) -> list[Sample]:
        """What the devices that report only on change had last said, oldest first."""
        standing = [
            (source.name, *last)
            for source in sources
            if source.on_change and (last := self.last_readings(source.name, at, zone))
        ]
        return sorted(standing, key=lambda sample: sample[1])

    def last_heard(self, source: str, zone: str | None = None) -> float | None:
        at = math.inf
        for _ in range(MAX_CHANNELS + 1):  # the sink itself writes a gap as each reading expires
            if not (frame := self._last_frame(source, at)):
                break
            at, body = frame
            if any(value is not None for value in body.r.values()):
                break
        if at < math.inf:
            return at
        committed = self.time("SELECT max(seen) FROM receipts WHERE source = ?", source)
        if committed is None:
            return None
        sampled = self.time(
            "SELECT at FROM frames INDEXED BY frames_by_time WHERE zone = ? AND source = ?"
            " AND at BETWEEN ? AND ? ORDER BY at DESC LIMIT 1",
            *(zone, source, committed - UNCOMMITTED_S, committed),
        )
        return sampled or committed

    def health(self, node: str) -> tuple[float, Health] | None:
        row = self.row("health", "WHERE source = ?", node)
        return (row[1], row[2]) if row else None

    def answers(
        self, zone: str, start: float = -math.inf, end: float = math.inf
    ) -> Iterator[Answer]:
        return (row[-1] for row in self._in_time("answers", zone, start, end))

    def last_answer(self, zone: str, before: float = math.inf) -> Answer | None:
        row = self.row("answers", "WHERE zone = ? AND at < ? ORDER BY at DESC", zone, before)
        return row[-1] if row else None

    def next_answer_time(self, zone: str, after: float) -> float | None:
        at = self.time("SELECT min(at) FROM answers WHERE zone = ? AND at > ?", zone, after)
        return at if at is not None and at > after else None

    def label_rows(
        self, zone: str, start: float = -math.inf, end: float = math.inf, from_action: int = 0
    ) -> list[Row]:
        """The rows that reach into a range, the undone ones too. A later one covers an earlier."""
        which, pages = (
            "WHERE zone = ? AND reach > ? AND start <= ? AND +action >= ?",
            self.damage.pages,
        )
        given = zone, start, end, from_action
        rows = list(self.rows("labels", f"INDEXED BY labels_by_time {which} ORDER BY id", *given))
        if self.damage.pages != pages:
            found = self.scan("id", f"{self.columns('labels')} NOT INDEXED {which}", *given)
            rows = [sound for row in found if (sound := self.sound("labels", row[1:]))]
        return sorted(rows, key=itemgetter(7))  # a redone label has its first action's place

    def timeline(
        self, zone: str, start: float = -math.inf, end: float = math.inf, from_action: int = 0
    ) -> Timeline:
        """The labels in force; it is right only from `start` to `end`."""
        timeline = Timeline()
        for _, first, last, reach, name, *_, undone in self.label_rows(
            zone, start, end, from_action
        ):
            if not undone:
                timeline.paint(first, last, name)
                timeline.paint(last, reach, None)
        return timeline

    def labels(self, zone: str, start: float = -math.inf, end: float = math.inf) -> list[Label]:
        """The labels in force, cut to the range. They do not overlap."""
        return self.timeline(zone, start, end).labels(start, end)

    def label_log(self, zone: str, limit: int = -1) -> list[LabelEntry]:
        """Labels as they were given, newest first, the undone ones included."""
        rows = self.rows("labels", "NOT INDEXED WHERE zone = ? ORDER BY id DESC", zone)
        entries = (
            LabelEntry(action, start, end, name, origin, made, bool(undone))
            for _, start, end, _, name, origin, made, action, undone in rows
        )
        return list(islice(entries, None if limit < 0 else limit))

    def labelled_classes(self, zone: str) -> list[str]:
        """Those of covered labels too, which an undo can bring back."""
        return list(self._first_ids(zone, "NOT undone"))

    def _first_ids(self, zone: str, state: str) -> dict[str, int]:
        """By class, in alphabetical order. Each takes one look into an index."""
        ids, name, which = {}, "", f"WHERE zone = ? AND {state} AND name"
        while later := self.row("labels", f"{which} > ? ORDER BY name", zone, name):
            if later[4] is None or later[4] <= name:  # only a damaged index gives these
                break
            name = later[4]
            ids[name] = self.value(f"SELECT min(id) FROM labels {which} = ?", zone, name) or 0
        return ids

    def stands(self, zone: str, name: str) -> bool:
        """Whether a class has a label in force. If its newest is covered, ever more are read."""
        which = "INDEXED BY labels_by_name WHERE zone = ? AND NOT undone AND name = ?"
        rows, count = self.rows("labels", f"{which} ORDER BY id DESC", zone, name), 1
        while some := list(islice(rows, count)):
            _, starts, ends, *_, actions, _ = zip(*some, strict=True)
            span = min(starts), max(ends)
            if any(
                one.name == name for one in self.timeline(zone, *span, min(actions)).labels(*span)
            ):
                return True
            count *= 16
        return False

    def classes_by_first_use(self, zone: str) -> list[str]:
        """All that labels have named, the undone ones too."""
        firsts = [
            *self._first_ids(zone, "NOT undone").items(),
            *self._first_ids(zone, "undone").items(),
        ]
        return list(dict.fromkeys(name for name, _ in sorted(firsts, key=itemgetter(1))))

    def learning(self, zone: str) -> Learning:
        row = self.row("learning", "WHERE zone = ?", zone)
        return Learning(*row[1:]) if row else Learning()

    def unlearned_s(self, zone: str, now: float) -> float:
        """How much labelled time is new, or taken back, since the last training."""
        learning = self.learning(zone)
        rows = self.rows(
            "labels",
            "INDEXED BY labels_by_action WHERE start < ? AND action IN"
            " (SELECT labels_of FROM actions WHERE id > ? AND +zone = ?)",
            *(now, learning.action, zone),
        )
        changed = sum(min(reach, now) - start for _, start, _, reach, *_ in rows)
        lived = self.labels(zone, learning.trained, now) if learning.trained < now else []
        return max(changed, sum(label.end - label.start for label in lived))

    def models(self, zone: str) -> list[ModelEntry]:
        """The versions that can be rolled back to, newest first."""
        active = self.learning(zone).version
        rows = self.scan("version", "made, note, length(data) FROM models WHERE zone = ?", zone)
        return [
            ModelEntry(version, made, note, size, version == active)
            for version, made, note, size in reversed(list(rows))
            if all(map(isinstance, (made, note, size), (float, str, int)))
        ]

    def model_figures(self, version: int) -> ModelFigures | None:
        """None for the models of 0.1.0."""
        stored = self.fact(f"model {version}")
        return msgspec.json.decode(stored, type=ModelFigures) if stored else None

    def model_data(self, version: int | None) -> bytes | None:
        row = self.row("models", "WHERE version = ?", version)
        return row[-1] if row else None

    def _in_time(self, table: str, zone: str, start: float, end: float) -> Iterator[Row]:
        which = f"{self.columns(table)} WHERE zone = ?"
        for row in self.scan("at", which, zone, start=start, end=end):
            if (sound := self.sound(table, row[1:])) and start <= sound[1] < end:
                yield sound
