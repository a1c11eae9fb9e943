"""Keeps the store within its budget, and short of filling the disk."""

import shutil
import sqlite3
from collections.abc import Iterable, Iterator

from motewise.stream.history import lead_in_s
from motewise_sink.adapter import Adapter
from motewise_sink.gateway import Gateway
from motewise_sink.messages import Message
from motewise_sink.store.pruning import prune
from motewise_sink.training import longest_hold_s

CHECK_S = 10
STEP_PAUSE_S = 0.02
GIVE_UP_S = 600
RESERVE_BYTES = 64 << 20  # left on the disk: even deleting needs room, in the write-ahead log
PRUNE_TO = 0.95  # of the budget


class DiskKeeper(Adapter):
    def __init__(self, gateway: Gateway) -> None:
        self.due = gateway.started
        self._gateway = gateway
        self._steps: Iterator[None] | None = None

    def advance(self, now: float) -> Iterable[Message]:
        gateway = self._gateway
        self.due = now + CHECK_S
        budget = self._budget()
        if gateway.store.used_bytes() <= budget * (PRUNE_TO if self._steps else 1):
            self._steps = None
            gateway.alerts.set("disk", None, now)
            return ()
        self._steps = self._steps or prune(gateway.store, self._margins_s(), now)
        try:
            next(self._steps)
            self.due = now + STEP_PAUSE_S
        except (StopIteration, sqlite3.DatabaseError) as end:
            self._steps, self.due = None, now + GIVE_UP_S
            cause = str(end) or "labelled and recent time is never dropped"
            trouble = (
                f"the store cannot be pruned to its {budget / 1e6:,.0f} MB: {cause};"
                " raise store.max_mb or free some disk"
            )
            gateway.alerts.set("disk", trouble, now)
        return ()

    def _budget(self) -> float:
        budget, path = self._gateway.site.store.max_mb * 1e6, self._gateway.store.path
        if path is None:
            return budget
        # A disk that something else has filled stops our growth, but never shrinks our history.
        spare = max(0, shutil.disk_usage(path.parent).free - RESERVE_BYTES)
        return min(budget, path.stat().st_size + spare - (0 if spare else 1))

    def _margins_s(self) -> dict[str, float]:
        return {
            name: lead_in_s(runner.settings)
            + runner.config.tick_s
            + longest_hold_s([state.source for state in runner.sources.values()])
            for name, runner in self._gateway.zones.items()
        }
