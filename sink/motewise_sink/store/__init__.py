"""The SQLite store: `History` reads it, `Store` also writes it."""

from motewise_sink.store.reader import History
from motewise_sink.store.writer import Store

__all__ = ["History", "Store"]
