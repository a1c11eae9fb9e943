"""What is wrong in a zone: at this moment, and for long enough to be an alert.

The alerts, and which sources are down, are stored, so that a restart changes neither.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Self

import msgspec
from msgspec import Struct

from motewise_sink.gateway.alerts import Alert, Alerts, Key
from motewise_sink.gateway.presence import Outage
from motewise_sink.gateway.sources import Fault, SourceRunner
from motewise_sink.gateway.status import Trouble
from motewise_sink.messages import encode, millis
from motewise_sink.store import Store
from motewise_sink.store.writer import SOON_S

INSPECTIONS_PER_ALERT = 10
WORST_FIRST = (
    *("silent", "lying", "scale", "gap", "noisy"),
    *("memory", "update", "model", "training", "hint"),
)

ZoneFaults = Callable[[], Iterable[tuple[str | None, Fault]]]  # each with its source


class _Stored(Struct):
    alerts: list[Alert] = []
    outages: dict[str, Outage] = {}


class Troubles:
    def __init__(
        self,
        store: Store,
        zone: str,
        alerts: Alerts,
        alert_after_s: float,
        sources: Mapping[str, SourceRunner],
        zone_faults: ZoneFaults,
        now: float,
    ) -> None:
        self.alerts = alerts
        self.due = -math.inf  # when to `inspect`
        self._store, self._fact = store, f"troubles {zone}"
        self._after_s, self._sources, self._zone_faults = alert_after_s, sources, zone_faults
        self._found_at: dict[Key, float] = {}
        self._stored = _Stored()
        with suppress(msgspec.DecodeError):
            self._stored = msgspec.json.decode(store.fact(self._fact) or b"{}", type=_Stored)
        alerts.resume(self._stored.alerts)
        for name, source in sources.items():
            source.resume(self._stored.outages.get(name), now)

    def take_over(self, previous: Self) -> None:
        self.alerts, self._found_at = previous.alerts, previous._found_at

    def clock_jumped(self, jump_s: float) -> None:
        self._found_at = {key: at + jump_s for key, at in self._found_at.items()}
        self.due = -math.inf

    def inspect(self, now: float) -> None:
        """Raise an alert for each fault that every inspection has found for `alert_after_s`."""
        self.due = now + self._after_s / INSPECTIONS_PER_ALERT
        found = dict(self._find(now))
        self._found_at = {key: self._found_at[key] for key in found}
        self.alerts.replace({k: a for k, a in found.items() if self._is_alert(a, now)})
        self.save(now)

    def present(self, now: float) -> list[Trouble]:
        """All that is an alert or would become one, the worst first."""
        troubles = []
        for key, found in self._find(now):
            raised = self.alerts.get(key)
            source = self._sources.get(found.source or "")
            if raised or not (source and source.may_pass(found.kind, found.channel, now)):
                since = (raised or found).since
                troubles.append(Trouble(found.source, found.kind, found.text, since, bool(raised)))
        return sorted(troubles, key=lambda each: (WORST_FIRST.index(each.kind), each.since))

    def save(self, now: float) -> None:
        outages = {name: o for name, each in self._sources.items() if (o := each.outage(now))}
        state = _Stored(self.alerts.active, outages)
        if state != self._stored and self._store.has_room:
            patience_s = math.inf if state.alerts == self._stored.alerts else SOON_S
            self._store.set_fact(self._fact, encode(state), patience_s)
            self._stored = state

    def _find(self, now: float) -> Iterator[tuple[Key, Alert]]:
        for alert in self.alerts.active:
            source = self._sources.get(alert.source or "")
            if source and source.cannot_judge(alert.kind, now):
                self._found_at.setdefault(alert.key, now)
                yield alert.key, alert
        own = ((name, f) for name, source in self._sources.items() for f in source.faults(now))
        for name, (kind, channel, text) in (*own, *self._zone_faults()):
            source = self._sources.get(name or "")
            if not (source and source.cannot_judge(kind, now)):
                key = kind, name, channel
                since = self._found_at.setdefault(key, now)
                since = source and source.began(kind, channel, now) or since
                yield key, Alert(kind, text, millis(since), name, channel)

    def _is_alert(self, found: Alert, now: float) -> bool:
        if self.alerts.get(found.key):
            return True
        source = self._sources.get(found.source or "")
        if source and source.is_excused(now):
            return False
        return now - self._found_at[found.key] >= self._after_s
