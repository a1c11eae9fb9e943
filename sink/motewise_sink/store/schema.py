"""The tables, and opening a database. Times are Unix seconds."""

import re
import secrets
import sqlite3
import time
from functools import partial
from pathlib import Path

from motewise.core.errors import InputError
from motewise_sink.store.damage import MEND_DAMAGE, MEND_LOSS, explained
from motewise_sink.store.room import is_full
from motewise_sink.store.rows import LAYOUTS, checksum, keep_checksums

VERSION = 2
APPLICATION_ID = 0x4D6F7465  # "Mote"
BUSY_TIMEOUT_S = 10
MAKING_S = 1  # the wait for another process, which may be just making the store
PAGE_BYTES = 1024  # a commit rewrites the last page of each table and index, however little it adds
LOG_BYTES = 4 << 20
DAY_S = 86400
WAITING_FROM = 157_766_400  # 1975: from here to 1980 lie the rows that a doubted clock has timed
UNDATED_BEFORE = 315_532_800  # 1980: a frame that nothing dates has its bare uptime for a time

# Format 1, as released. Every store begins so, and is then upgraded.
# Frames have no index by node, boot and seq, which would dirty a page for every node at every
# commit. `receipts` holds the same knowledge as ranges, and changes in the same transaction.
TABLES = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE frames (
    zone TEXT NOT NULL, at REAL NOT NULL, source TEXT NOT NULL,
    boot INTEGER, seq INTEGER,  -- NULL for an outside device
    payload BLOB NOT NULL);
CREATE INDEX frames_by_time ON frames (zone, at);
CREATE INDEX device_frames ON frames (source, at) WHERE boot IS NULL;
CREATE TABLE receipts (
    source TEXT, boot INTEGER, seen REAL NOT NULL, edges BLOB NOT NULL,
    PRIMARY KEY (source, boot)) WITHOUT ROWID;
CREATE TABLE health (source TEXT PRIMARY KEY, at REAL NOT NULL, payload BLOB NOT NULL);
CREATE TABLE answers (zone TEXT NOT NULL, at REAL NOT NULL, payload BLOB NOT NULL);
CREATE UNIQUE INDEX answers_by_time ON answers (zone, at);
CREATE TABLE labels (
    id INTEGER PRIMARY KEY, zone TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
    reach REAL NOT NULL,  -- older labels are hidden up to here; never before `end`
    name TEXT,  -- NULL only hides
    origin TEXT NOT NULL, made REAL NOT NULL,
    action INTEGER NOT NULL,  -- the command that made it; an import makes many labels
    undone INTEGER NOT NULL DEFAULT 0);
CREATE INDEX labels_by_time ON labels (zone, reach);
CREATE INDEX labels_by_action ON labels (action);
CREATE INDEX labels_by_name ON labels (zone, name) WHERE NOT undone;
CREATE TABLE actions (
    id INTEGER PRIMARY KEY, zone TEXT NOT NULL, request TEXT, reply BLOB,
    labels_of INTEGER  -- the action whose labels came or went; NULL for a rollback
    );
CREATE UNIQUE INDEX actions_by_request ON actions (zone, request) WHERE request IS NOT NULL;
CREATE TABLE models (
    version INTEGER PRIMARY KEY AUTOINCREMENT, zone TEXT NOT NULL, made REAL NOT NULL,
    note TEXT NOT NULL, data BLOB NOT NULL);
CREATE INDEX models_by_zone ON models (zone);
CREATE TABLE learning (
    zone TEXT PRIMARY KEY,
    version INTEGER,  -- the models in use
    trained REAL NOT NULL, action INTEGER NOT NULL,  -- what the last training had seen
    note TEXT NOT NULL);
CREATE TABLE outbox (
    source TEXT NOT NULL, at REAL NOT NULL, boot INTEGER NOT NULL, seq INTEGER NOT NULL,
    payload BLOB NOT NULL);
CREATE UNIQUE INDEX outbox_by_frame ON outbox (source, boot, seq);
CREATE INDEX outbox_by_time ON outbox (source, at)
"""

# From format 1 to 2, in which `labels.undone` holds the time of the undo, and not just 1.
# No statement may visit the frames or answers, which can be gigabytes.
# A reader of format 1 sees each new table as empty; it selects NULL for a checksum.
UPGRADE = """
ALTER TABLE facts ADD COLUMN checksum INTEGER;
ALTER TABLE frames ADD COLUMN checksum INTEGER;
ALTER TABLE receipts ADD COLUMN checksum INTEGER;
ALTER TABLE health ADD COLUMN checksum INTEGER;
ALTER TABLE answers ADD COLUMN checksum INTEGER;
ALTER TABLE labels ADD COLUMN checksum INTEGER;
ALTER TABLE actions ADD COLUMN checksum INTEGER;
ALTER TABLE learning ADD COLUMN checksum INTEGER;
ALTER TABLE outbox ADD COLUMN checksum INTEGER;
CREATE INDEX undone_by_name ON labels (zone, name) WHERE undone;
CREATE TABLE pruned (  -- time whose readings are gone
    zone TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL, checksum INTEGER);
CREATE INDEX pruned_by_time ON pruned (zone, end);
CREATE TABLE imports (
    id INTEGER PRIMARY KEY AUTOINCREMENT, origin TEXT NOT NULL, made REAL NOT NULL,
    state TEXT NOT NULL, readings INTEGER NOT NULL, labels INTEGER NOT NULL, checksum INTEGER);
CREATE TABLE imported (  -- a channel's readings, of a day at most
    import_id INTEGER NOT NULL, zone TEXT NOT NULL, source TEXT NOT NULL, channel TEXT NOT NULL,
    has_text INTEGER NOT NULL, start REAL NOT NULL, end REAL NOT NULL, data BLOB NOT NULL,
    checksum INTEGER);
CREATE INDEX imported_by_channel ON imported (zone, source, channel, start, end, has_text);
CREATE INDEX imported_by_time ON imported (zone, start, end);
CREATE INDEX imported_by_import ON imported (import_id, zone)
"""


def connect(path: Path | None, writable: bool) -> sqlite3.Connection:
    """Open a store, a temporary one if `path` is None. A writer creates or upgrades it."""
    is_new = path is None or writable and _make_file(path)
    if path and not is_new:
        check_file(path)
    try:
        db = _open(path, writable)
        if is_new:
            create(db)
        version = _checked_version(db, path)
        db.execute("PRAGMA synchronous = FULL")  # in WAL mode, NORMAL can lose a commit
        size_log(db)
        if version < VERSION:
            (_upgrade if writable else _stand_in_for_upgrade)(db)
        if not has_tables(db):
            raise InputError(f"the store {path} has a damaged list of tables; {MEND_DAMAGE}")
        if writable:
            keep_checksums(db)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if path and is_new:
            path.unlink()
        raise InputError(f"cannot open the store {path}: {explained(error, path)}") from None
    return db


def connect_damaged(path: Path) -> sqlite3.Connection | None:
    """To read whatever is left. None if not even its tables are known."""
    db = _open(path, writable=False)
    try:
        db.execute("PRAGMA writable_schema = ON")  # it then bears a file that is cut short
        if _is_ours(db) and _version(db) and _checked_version(db, path) < VERSION:
            _stand_in_for_upgrade(db)
        if has_tables(db):
            return db
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if is_full(path):
            raise InputError(f"cannot open the store {path}: {explained(error, path)}") from None
    db.close()
    return None


def create(db: sqlite3.Connection, page_bytes: int = PAGE_BYTES) -> None:
    db.execute(f"PRAGMA page_size = {page_bytes}")
    with db:
        db.execute("BEGIN IMMEDIATE")
        for statement in _statements(TABLES) + _statements(UPGRADE):
            db.execute(statement)
        identity = "id", secrets.token_hex(7)
        db.execute("INSERT INTO facts VALUES (?, ?, ?)", (*identity, checksum(*identity)))
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {VERSION}")
    db.execute("PRAGMA journal_mode = WAL")


def size_log(db: sqlite3.Connection) -> None:
    """Each checkpoint rewrites the pages that keep changing, so small pages need a longer log."""
    page_bytes = db.execute("PRAGMA page_size").fetchone()[0]
    db.execute(f"PRAGMA wal_autocheckpoint = {LOG_BYTES // page_bytes}")
    db.execute(f"PRAGMA journal_size_limit = {4 * LOG_BYTES}")


def is_store(head: bytes) -> bool:
    """By a file's first bytes."""
    return head.startswith(b"SQLite format 3") and head[68:72] == APPLICATION_ID.to_bytes(4)


def has_tables(db: sqlite3.Connection) -> bool:
    for table, layout in LAYOUTS.items():
        found = {row[1] for row in db.execute(f"PRAGMA table_info({table})")}
        if not found >= {*layout.columns, *["checksum"] * (layout.checked and _version(db) > 1)}:
            return False
    return True


def _open(path: Path | None, writable: bool) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={'rw' if writable else 'ro'}" if path else ""
    db = sqlite3.connect(
        uri, uri=True, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
    )
    db.text_factory = partial(str, encoding="utf-8", errors="replace")  # damage is met later
    return db


def _make_file(path: Path) -> bool:
    """Returns False if there is one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.resolve().touch(0o600, exist_ok=False)  # it tells when a building is empty
    except FileExistsError:
        return False
    return True


def check_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"there is no store at {path} yet; `motewise sink` makes it")
    if path.stat().st_size < PAGE_BYTES:
        time.sleep(MAKING_S)
    if not path.stat().st_size:  # SQLite would take it for a new one, and drop its log
        raise InputError(f"the store {path} has been cut to 0 bytes; {MEND_LOSS}")


def _is_ours(db: sqlite3.Connection) -> bool:
    return db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID


def _upgrade(db: sqlite3.Connection) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        if _version(db) < VERSION:  # another process may have been quicker
            for statement in _statements(UPGRADE):
                db.execute(statement)
            db.execute(f"PRAGMA user_version = {VERSION}")


def _stand_in_for_upgrade(db: sqlite3.Connection) -> None:
    """Give this connection the new tables, and leave the file as it is."""
    db.execute("PRAGMA temp_store = MEMORY")
    for statement in _statements(UPGRADE):
        if new_table := re.search(r"^CREATE (TABLE .*)", statement, re.MULTILINE | re.DOTALL):
            db.execute(f"CREATE TEMP {new_table[1]}")


def _statements(script: str) -> list[str]:
    return script.split(";\n")


def _version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _checked_version(db: sqlite3.Connection, path: Path | None) -> int:
    if not _is_ours(db):
        raise InputError(
            f"{path} is not a Motewise store; give store.path another file, or if it was one,"
            " run `motewise salvage`"
        )
    version = _version(db)
    if not 1 <= version <= VERSION:
        raise InputError(
            f"{path} has format {version}, but this Motewise reads {VERSION}; upgrade Motewise"
        )
    return version
