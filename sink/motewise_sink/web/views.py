"""The sink's state as the API shows it."""

from typing import Any

from msgspec.structs import asdict

from motewise_sink.config import Site
from motewise_sink.gateway import Gateway
from motewise_sink.messages import millis
from motewise_sink.status import SiteStatus, ZoneStatus
from motewise_sink.store import History

View = dict[str, Any]

_TIMES = ("now", "started", "last_seen", "label_until", "made", "start", "end")


def in_millis(fields: View) -> View:
    return fields | {key: millis(fields[key]) for key in _TIMES if fields.get(key) is not None}


def site(status: SiteStatus) -> View:
    return in_millis(asdict(status)) | {"zones": {n: _zone(z) for n, z in status.zones.items()}}


def overview(gateway: Gateway, now: float) -> View:
    """Each zone's answer alone, which stays quick to gather on a site of thousands of sources."""
    zones = [
        {"name": name, "answer": runner.answer, "alerts": len(runner.alerts.active)}
        for name, runner in gateway.zones.items()
    ]
    return {
        "name": gateway.site.name,
        "now": millis(now),
        "connected": gateway.is_connected,
        "alerts": gateway.alerts.active,
        "zones": zones,
    }


def zone_in_full(status: SiteStatus, config: Site, name: str) -> View:
    zone = config.zones[name]
    return _zone(status.zones[name]) | {
        "now": millis(status.now),
        "tick_ms": millis(zone.tick_s),
        "label_ms": millis(zone.label_s),
        "takes_new_classes": not zone.classes,
    }


def models(history: History, zone: str) -> list[View]:
    return [in_millis(asdict(entry)) for entry in history.models(zone)]


def _zone(status: ZoneStatus) -> View:
    return in_millis(asdict(status)) | {"sources": [in_millis(asdict(s)) for s in status.sources]}
