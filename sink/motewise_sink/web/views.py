"""The sink's state as the API shows it."""

from typing import Any

from msgspec.structs import asdict

from motewise.stream.cards import Card
from motewise.stream.labels import Label
from motewise.stream.results import ModelFigures
from motewise_sink.config import Site
from motewise_sink.edits import ledger
from motewise_sink.gateway import Gateway
from motewise_sink.gateway.status import SiteStatus, ZoneStatus
from motewise_sink.gateway.zones import ZoneRunner
from motewise_sink.labels.commands import check_span
from motewise_sink.labels.current import replaced_s, running_label
from motewise_sink.labels.suggestions import suggestions
from motewise_sink.labels.verdict import judged
from motewise_sink.messages import millis
from motewise_sink.store import gaps, import_log, label_log
from motewise_sink.store.past import ZonePast
from motewise_sink.store.reader import ModelEntry
from motewise_sink.web.parameters import Stretch

View = dict[str, Any]

LOGGED_LABELS = 20
LISTED_IMPORTS = 8
TROUBLES_IN_BRIEF, TROUBLES_IN_FULL = 8, 100

_TIMES = (
    "now",
    "started",
    "last_seen",
    "health_at",
    "label_until",
    "made",
    "start",
    "end",
    "stands_until",
    "until",
)


def in_millis(fields: View) -> View:
    return fields | {key: millis(fields[key]) for key in _TIMES if fields.get(key) is not None}


def site(status: SiteStatus) -> View:
    return in_millis(asdict(status)) | {"zones": {n: _zone(z) for n, z in status.zones.items()}}


def overview(gateway: Gateway, now: float) -> View:
    """Each zone in brief, which stays quick to gather on a site of thousands of sources."""
    renamed = ledger.renamed_zones(gateway.store).items()
    return {
        "name": gateway.site.name,
        "now": millis(now),
        "connected": gateway.is_connected,
        "alerts": gateway.alerts.active,
        "zones": [_zone_in_brief(gateway, runner, now) for runner in gateway.zones.values()],
        "renamed": {
            o: new for o, new in renamed if new in gateway.zones and o not in gateway.zones
        },
    }


def _zone_in_brief(gateway: Gateway, runner: ZoneRunner, now: float) -> View:
    troubles = runner.troubles.present(now)
    return {
        "name": runner.name,
        "classes": runner.label_classes,
        "colours": runner.colours,
        "learning": in_millis(asdict(runner.learner.progress(now))),
        "sources": list(runner.sources),
        "answer": runner.latest,
        "alerts": len(runner.alerts.active),
        "troubles": troubles[:TROUBLES_IN_BRIEF],
        "trouble_count": len(troubles),
        "down": sum(trouble.kind == "silent" for trouble in troubles),
        "tick_ms": millis(runner.config.tick_s),
        "label": running_label(gateway.store, runner.name, now).name,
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
    store = past.history
    return {"models": [_model(e, store.model_figures(e.version)) for e in store.models(past.zone)]}


def _model(entry: ModelEntry, figures: ModelFigures | None) -> View:
    known = asdict(figures) if figures else dict.fromkeys(ModelFigures.__struct_fields__)
    labelled_s = known.pop("labelled_s")
    return in_millis(asdict(entry)) | known | {"labelled_ms": labelled_s and millis(labelled_s)}


def report(past: ZonePast, now: float) -> View:
    fields = asdict(judged(past, now))
    return {k: in_millis(asdict(v)) if isinstance(v, Card) else v for k, v in fields.items()}


def imports(past: ZonePast) -> View:
    entries = import_log.entries(past.history, past.zone)[:LISTED_IMPORTS]
    return {"imports": [_import(entry) for entry in entries]}


def _import(entry: import_log.Brought) -> View:
    fields = in_millis(asdict(entry))
    trial = fields.pop("trial")
    return fields | {"hit_rate": trial and trial.scores[0].hit_rate}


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
    return in_millis(asdict(status)) | {
        "learning": in_millis(asdict(status.learning)),
        "sources": [in_millis(asdict(s)) for s in status.sources],
        "troubles": status.troubles[:TROUBLES_IN_FULL],
        "trouble_count": len(status.troubles),
    }
