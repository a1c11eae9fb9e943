"""Writing the store. Frames and answers gather in memory, and `commit` writes them at once."""

import math
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from motewise.stream.results import ModelFigures, Outcome, Replace, Withdraw
from motewise_sink.store import receipts, schema
from motewise_sink.store.database import Database, Row
from motewise_sink.store.reader import Learning, StoreReader
from motewise_sink.store.rows import checksum
from motewise_sink.store.unwritten import AnswerRow, FrameRow, Unwritten

MAX_WAITING_BYTES = 32 << 20  # what gathers while commits fail
ROW_BYTES = 200  # a waiting row's cost in memory, beside its payload
KEPT_MODELS = 10
ROLLED_BACK = "chosen by a rollback, which holds until the labels change"  # a zone's note
SOON_S = 2  # between commits, while someone waits for them
SOLE_COPY_S = 60  # between commits of what nobody would send again after a crash


class Store(StoreReader):
    """A connection that writes. `path` None is a temporary store."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        Database.__init__(self, schema.connect(path, writable=True))
        self.shift_s = 0.0  # from a doubted clock's time to where its rows wait
        self.waiting_bytes = 0
        self.on_labels: Callable[[int, int], None] = lambda first, last: None
        self._changed_labels: list[int] = []
        self.patience_s = math.inf  # how long after the last commit the next is wanted
        self._frames: list[FrameRow] = []
        self._answers: list[AnswerRow] = []
        self._writes: list[tuple[str, tuple[Any, ...]]] = []
        self._receipts: dict[tuple[str, int], list[int]] = {}  # touched since the last commit
        self._committed_receipts: dict[tuple[str, int], list[int]] = {}  # saves reading them back

    @property
    def has_room(self) -> bool:
        return self.waiting_bytes < MAX_WAITING_BYTES

    def hurry(self, patience_s: float = SOON_S) -> None:
        self.patience_s = min(self.patience_s, patience_s)

    def unwritten(self) -> Unwritten:
        """This alone is for any thread."""
        return Unwritten(self._frames.copy(), self._answers.copy())

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield self.db
        if changed := self._changed_labels.copy():
            self._changed_labels.clear()
            self.on_labels(min(changed), max(changed))

    def watch_labels(self, on_labels: Callable[[int, int], None]) -> None:
        """After each transaction, it is told the first and last id of the labels that changed."""
        self.on_labels = on_labels
        self.db.create_function("note_label", 1, self._changed_labels.append)
        # Each row that is added or changed is given its checksum last of all.
        self.db.execute(
            "CREATE TEMP TRIGGER label_noted AFTER UPDATE OF checksum ON labels"
            " BEGIN SELECT note_label(new.id); END"
        )

    def add_frame(
        self, zone: str, at: float, source: str, boot: int, seq: int, payload: bytes
    ) -> bool:
        """Queue a node's frame, unless it is stored already. Returns whether it was new."""
        edges = self._receipts.get((source, boot))
        if edges is None:
            edges = self._receipts[source, boot] = self._read_receipts(source, boot)
        self.waiting_bytes += len(payload) + ROW_BYTES
        if not receipts.include(edges, seq):
            return False
        self._frames.append((zone, float(at), source, boot, seq, payload))
        return True

    def add_copy(
        self, zone: str, at: float, source: str, boot: int, seq: int, payload: bytes
    ) -> None:
        """Queue for another zone a frame that `add_frame` has just found new."""
        self.waiting_bytes += len(payload) + ROW_BYTES
        self._frames.append((zone, float(at), source, boot, seq, payload))

    def add_device_frame(self, zone: str, at: float, source: str, payload: bytes) -> None:
        if self.has_room:
            self.waiting_bytes += len(payload) + ROW_BYTES
            self._frames.append((zone, float(at), source, None, None, payload))
            self.hurry(SOLE_COPY_S)

    def add_answer(self, zone: str, at: float, payload: bytes) -> None:
        if self.has_room:
            self.waiting_bytes += len(payload) + ROW_BYTES
            self._answers.append((zone, float(at), payload))

    def add_health(self, node: str, at: float, payload: bytes) -> None:
        self.queue("INSERT OR REPLACE INTO health VALUES (?, ?, ?, NULL)", node, at, payload)

    def set_fact(self, name: str, value: Any, patience_s: float = SOLE_COPY_S) -> None:
        self.queue("INSERT OR REPLACE INTO facts VALUES (?, ?, NULL)", name, value)
        self.hurry(patience_s)

    def write_facts(self, facts: Mapping[str, Any]) -> None:
        """At once, within a transaction."""
        self.db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?, NULL)", facts.items())

    def queue(self, statement: str, *arguments: Any) -> None:
        """Run a statement with the next commit. A payload must be its last argument."""
        if self.has_room:
            last = arguments[-1]
            self.waiting_bytes += ROW_BYTES + (len(last) if isinstance(last, bytes) else 0)
            self._writes.append((statement, arguments))

    def commit(self, now: float) -> None:
        """Write all that waits. On sqlite3.Error nothing is written, and it all still waits."""
        with self.transaction() as db:
            db.executemany(
                "INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?)", _checked(self._frames)
            )
            # The first answer stands: a report card must not see one made with hindsight.
            db.executemany(
                "INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?)", _checked(self._answers)
            )
            seen = float(now)
            rows = [(*key, seen, msgspec.json.encode(each)) for key, each in self._receipts.items()]
            db.executemany("INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?, ?)", _checked(rows))
            self.write_facts({} if self.in_doubt else {"clock": now})
            for statement, arguments in self._writes:
                db.execute(statement, arguments)
        self._committed_receipts = self._receipts
        self._frames, self._answers, self._writes, self._receipts = [], [], [], {}
        self.waiting_bytes, self.patience_s = 0, math.inf

    def checkpoint(self) -> None:
        """Move what the write-ahead log holds into the store's own file."""
        self.db.execute("PRAGMA wal_checkpoint(RESTART)")

    def repage(self, page_bytes: int) -> None:
        """Rewrite the store in pages of another size. No other connection may be open."""
        self.db.executescript(
            f"PRAGMA journal_mode = DELETE; PRAGMA page_size = {page_bytes}; VACUUM;"
            " PRAGMA journal_mode = WAL"
        )
        schema.size_log(self.db)

    def record_training(self, zone: str, began: Learning, outcome: Outcome) -> bool:
        """Commit a training's outcome, if it still counts. `began` is how things stood then."""
        with self.transaction() as db:
            version, _, action, note = self.learning(zone)
            if version != began.version or note == ROLLED_BACK and action > began.action:
                return False  # someone who rolled back meanwhile has the last word
            if isinstance(outcome, Withdraw):
                version = None
            elif isinstance(outcome, Replace):
                version = self._add_models(zone, began.trained, outcome)
            db.execute(
                "INSERT OR REPLACE INTO learning VALUES (?, ?, ?, ?, ?, NULL)",
                (zone, *began._replace(version=version, note=outcome.note)),
            )
        return True

    def roll_back(self, zone: str, version: int, action: int) -> None:
        self.db.execute(
            "UPDATE learning SET version = ?, action = ?, note = ? WHERE zone = ?",
            (version, action, ROLLED_BACK, zone),
        )

    def write_figures(self, version: int, figures: ModelFigures | None) -> None:
        """They lie apart from the models, so that listing them reads no model."""
        self.write_facts({f"model {version}": figures and msgspec.json.encode(figures)})

    def delete_models(self, version: int) -> None:
        self.db.execute("DELETE FROM models WHERE version = ?", [version])
        self.db.execute("DELETE FROM facts WHERE name = ?", [f"model {version}"])

    def _add_models(self, zone: str, made: float, new: Replace) -> int:
        version = self.db.execute(
            "INSERT INTO models VALUES (NULL, ?, ?, ?, ?)", (zone, made, new.note, new.models)
        ).lastrowid
        assert version
        self.write_figures(version, new.figures)
        for entry in self.models(zone)[KEPT_MODELS:]:
            if not entry.active:
                self.delete_models(entry.version)
        return version

    def _read_receipts(self, source: str, boot: int) -> list[int]:
        if edges := self._committed_receipts.get((source, boot)):
            return edges
        # If they are damaged, a frame that comes again is stored twice, and none is lost.
        row = self.row("receipts", "WHERE source = ? AND boot = ?", source, boot)
        return row[-1] if row else []


def _checked(rows: Iterable[Row]) -> list[Row]:
    """With their checksums. A trigger would add them too, but it writes each row twice."""
    return [(*row, checksum(*row)) for row in rows]


def read_or_empty(path: Path) -> StoreReader:
    """Empty for a site whose sink has not run yet; looking makes no store."""
    return StoreReader(path) if path.exists() else Store()
