"""The SQLite store: `StoreReader` reads it, `Store` also writes it. All SQL is here."""

from sqlite3 import DatabaseError as StoreError

from motewise_sink.store.reader import StoreReader
from motewise_sink.store.writer import Store, read_or_empty

__all__ = ["Store", "StoreError", "StoreReader", "read_or_empty"]
