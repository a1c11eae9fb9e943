"""The sink's state as the API shows it."""

from typing import Any

from msgspec.structs import asdict

from motewise.stream.labels import Label
from motewise_sink.config import Site
from motewise_sink.gateway import Gateway
from motewise_sink.gateway.status import SiteStatus, ZoneStatus
from motewise_sink.labels.commands import check_span
from motewise_sink.labels.current import replaced_s
from motewise_sink.labels.suggestions import suggestions
from motewise_sink.messages import millis
from motewise_sink.store import gaps, label_log
from motewise_sink.store.past import ZonePast
from motewise_sink.web.parameters import Stretch

View = dict[str, Any]

LOGGED_LABELS = 20

_TIMES = ("now", "started", "last_seen", "label_until", "made", "start", "end", "stands_until")


def in_millis(fields: View) -> View:
    return fields | {key: millis(fields[key]) for key in _TIMES if fields.get(key) is not None}


def site(status: SiteStatus) -> View:
    return in_millis(asdict(status)) | {"zones": {n: _zone(z) for n, z in status.zones.items()}}


def overview(gateway: Gateway, now: float) -> View:
    """Each zone in brief, which stays quick to gather on a site of thousands of sources."""
    zones = [
        {
            "name": name,
            "classes": runner.learner.classes.names,
            "colours": runner.colours,
            "sources": list(runner.sources),
            "answer": runner.latest,
            "alerts": len(runner.alerts.active),
        }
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


def models(past: ZonePast) -> View:
    return {"models": [in_millis(asdict(entry)) for entry in past.history.models(past.zone)]}


def labels(past: ZonePast) -> View:
    log = label_log.latest(past.history, past.zone, LOGGED_LABELS)
    return {"labels": [_labelled(entry) for entry in log]}


def _labelled(entry: label_log.Labelled) -> View:
    fields = in_millis(entry._asdict())
    lengths = {f"{key}_ms": millis(fields.pop(f"{key}_s")) for key in ("given", "standing")}
    return fields | lengths | {"name": entry.names[0] if len(entry.names) == 1 else None}


def stretch(past: ZonePast, asked: Stretch, now: float) -> View:
    """What a label would replace there, and how much of it would teach nothing."""
    start, end = asked.start / 1000, asked.end / 1000
    check_span(start, end, now)
    labelled = replaced_s(past.history, past.zone, [(start, end, None)])
    return {
        "labelled_ms": {name: millis(seconds) for name, seconds in labelled.items()},
        "unread_ms": millis(gaps.unread_s(past, [Label(start, end, "")])),
    }


def suggested(past: ZonePast) -> View:
    return {"suggestions": [in_millis(stretch._asdict()) for stretch in suggestions(past)]}


def _zone(status: ZoneStatus) -> View:
    return in_millis(asdict(status)) | {"sources": [in_millis(asdict(s)) for s in status.sources]}
