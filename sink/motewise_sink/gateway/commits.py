"""When the store is written, and when the nodes are told so.

A frame is confirmed to its node only after the commit that holds it. Commits are as rare as the
nodes can bear, because each one wears an SD card.
"""

import math
from collections.abc import Callable

from motewise_sink.gateway.alerts import Alerts
from motewise_sink.store import Store, StoreError, requests
from motewise_sink.store.damage import explained
from motewise_sink.store.writer import SOON_S

WRITE_BYTES = 1 << 20  # a larger batch would hold answers up
BACKLOG_COMMIT_S = 0.2
COMMIT_RETRY_S = 5


class Committer:
    """`confirm` is called when all that has come so far is in the store."""

    def __init__(
        self,
        store: Store,
        alerts: Alerts,
        count: Callable[[str], None],
        confirm: Callable[[float], None],
    ) -> None:
        self._store, self._alerts, self._count, self._confirm = store, alerts, count, confirm
        self.commit_s = math.inf  # the longest wait that the site allows
        self.backlog_waits = False  # a node is catching up, and sends more only once confirmed
        self.retry_at = -math.inf  # after a write has failed
        self._confirmed = -math.inf
        self._unconfirmed = False  # frames are written whose nodes have not been told

    @property
    def due(self) -> float:
        if not self._store.waiting_bytes and not self._unconfirmed:
            return math.inf
        wait_s = min(self.commit_s, self._store.patience_s)
        if self._unconfirmed:
            wait_s = min(wait_s, SOON_S)
        if self.backlog_waits:
            wait_s = min(wait_s, BACKLOG_COMMIT_S)
        return max(self._confirmed + wait_s, self.retry_at)

    def advance(self, now: float) -> None:
        if now >= self.due:
            self.commit(now)
        elif self._store.waiting_bytes >= WRITE_BYTES and now >= self.retry_at:
            self._write(now)

    def commit(self, now: float) -> bool:
        """Write what waits, then confirm it. Returns whether the store took it."""
        if not self._write(now):
            return False
        self._confirmed, self._unconfirmed, self.backlog_waits = now, False, False
        self._confirm(now)
        return True

    def flush(self, now: float) -> bool:
        """Commit if anything waits. Returns whether the store now holds it all."""
        return not self._store.waiting_bytes or self.commit(now)

    def flush_if_asked(self, now: float) -> None:
        """Another process may want to read the newest frames."""
        if (path := self._store.path) and requests.is_asked(path):
            self.flush(now)
            requests.answer(path)

    def clock_jumped(self) -> None:
        self._confirmed = self.retry_at = -math.inf

    def _write(self, now: float) -> bool:
        path = self._store.path
        try:
            self._store.commit(now)
        except StoreError as error:
            self.retry_at = now + COMMIT_RETRY_S
            trouble = f"cannot write the store {path}: {explained(error, path)}"
            self._alerts.set("store", f"{trouble}. Nodes keep their frames", now)
            return False
        self._alerts.set("store", None, now)
        self._count("commits")
        self._unconfirmed = True
        return True
