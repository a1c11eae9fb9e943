"""Keeps the store within its budget, and short of filling the disk."""

import math
import shutil
from collections.abc import Iterable, Iterator

from motewise_sink.gateway.adapter import Adapter, Host
from motewise_sink.messages import Message
from motewise_sink.store import StoreError
from motewise_sink.store.pruning import prune

CHECK_S = 10
STEP_PAUSE_S = 0.02
GIVE_UP_S = 600
RESERVE_BYTES = 64 << 20  # left on the disk: even deleting needs room, in the write-ahead log
PRUNE_TO = 0.95  # of the budget


class DiskKeeper(Adapter):
    def __init__(self, gateway: Host) -> None:
        self.due = gateway.started
        self._gateway = gateway
        self._steps: Iterator[None] | None = None

    def advance(self, now: float) -> Iterable[Message]:
        store = self._gateway.store
        self.due = now + CHECK_S
        spare = (
            shutil.disk_usage(store.path.parent).free - RESERVE_BYTES if store.path else math.inf
        )
        # On a disk that something else has filled, the store keeps its size and reuses pages.
        budget = min(self._gateway.site.store.max_mb * 1e6, PRUNE_TO * store.size() + max(0, spare))
        trouble = None if spare > 0 else f"the disk of {store.path} is nearly full; free some room"
        if store.used_bytes() <= budget * (PRUNE_TO if self._steps else 1):
            self._steps = None
        else:
            trouble = self._prune(budget, now) or trouble
        self._gateway.alerts.set("disk", trouble, now)
        return ()

    def _prune(self, budget: float, now: float) -> str | None:
        """Take one step, or say why none can be taken."""
        if self._steps is None:
            margins_s = {name: zone.lookback_s for name, zone in self._gateway.zones.items()}
            self._steps = prune(self._gateway.store, margins_s, now)
        try:
            next(self._steps)
        except (StopIteration, StoreError) as end:
            self._steps, self.due = None, now + GIVE_UP_S
            cause = str(end) or "labelled and recent time is never dropped"
            return (
                f"the store cannot be pruned to its {budget / 1e6:,.0f} MB: {cause};"
                " raise store.max_mb or free some disk"
            )
        self.due = now + STEP_PAUSE_S
        return None
