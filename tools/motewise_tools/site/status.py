"""A site's state: from the running sink's API or, failing that, from its store."""

import json
import time
import urllib.request
from collections.abc import Iterator
from typing import Any

import msgspec

from motewise.core.errors import InputError
from motewise_sink.config import Site, ZoneConfig
from motewise_sink.labels.current import running_label
from motewise_sink.labels.progress import stored_progress
from motewise_sink.messages import millis
from motewise_sink.store import StoreReader, read_or_empty, updates
from motewise_sink.store.lock import is_running
from motewise_sink.store.requests import catch_up
from motewise_sink.web.address import local_url, site_token
from motewise_tools.site.typed_times import shown, shown_length

TIMEOUT_S = 10

Status = dict[str, Any]  # as /api/status gives it, with `running` and `live`


def read_status(site: Site) -> Status:
    with read_or_empty(site.store.path) as history:
        running = is_running(site.store.path)
        live = _ask_sink(site) if running else None
        if running and not live:
            catch_up(site.store.path)
        return (live or _stored(site, history)) | {"running": running, "live": live is not None}


def troubles(status: Status) -> list[str]:
    alerts = status["alerts"] + [a for zone in status["zones"].values() for a in zone["alerts"]]
    return ["the sink is not running"] * (not status["running"]) + [a["text"] for a in alerts]


def lines(status: Status) -> Iterator[str]:
    def since(ms: int) -> str:
        return shown_length((status["now"] - ms) / 1000)

    def ago(ms: int) -> str:
        return f"{since(ms)} ago"

    if status["live"]:
        state = f"started {ago(status['started'])}"
        state += ", connected" if status["connected"] else ", not connected to its broker"
    elif status["running"]:
        state = "running; its page is off or not answering, so alerts are not shown"
    elif not any(zone["answer"] for zone in status["zones"].values()):
        state = "not running; `motewise sink` starts it"
    else:
        state = "not running; this is what it last stored"
    yield f"sink {status['name']}: {state}; store {status['store_bytes'] / 1e6:,.1f} MB"
    yield from (f"  ALERT {alert['text']}" for alert in status["alerts"])
    for name, zone in status["zones"].items():
        answer = zone["answer"]
        said = " or ".join(answer["set"]) if answer and answer["best"] else "not known"
        yield ""
        yield f"{name}: {said}, {ago(answer['t'])}" if answer else f"{name}: no answer yet"
        yield from [f"  {answer['reason']}"] if answer else []
        yield from _learning_lines(zone)
        width = max((len(source["name"]) for source in zone["sources"]), default=0)
        for source in zone["sources"]:
            heard = f"heard {ago(source['last_seen'])}" if source["last_seen"] else "not heard"
            if source.get("on_change") and source["state"] == "online" and source["last_seen"]:
                heard = f"steady for {since(source['last_seen'])}"
            facts = [source.get("state"), heard, _waiting(source), _update(source.get("update"))]
            facts.append(_readings(source.get("readings", {}), source.get("units", {})))
            yield f"  {source['name']:<{width}}  " + ", ".join(filter(None, facts))
        yield from (f"  ALERT {alert['text']}" for alert in zone["alerts"])


def _learning_lines(zone: Status) -> Iterator[str]:
    note = zone["training_note"] and f"; last training: {zone['training_note']}"
    yield f"  model {zone['model_version']}{note}" if zone["model_version"] else "  no model yet"
    if (learning := zone["learning"])["state"] != "current":
        until = f" It starts at {shown(learning['until'] / 1000)}." if learning["until"] else ""
        yield f"  {learning['text']}{until}"
    for hint in zone["hints"]:
        basis = f"from {hint['stretches']} stretches" if hint["stretches"] else "as stated"
        means = f"{hint['when']} means {' or '.join(hint['means'])}"
        yield f"  hint: {means}; {hint['reliability']:.0%} reliable, {basis}"
    if zone["label"]:
        yield f"  labelled {zone['label']} until {shown(zone['label_until'] / 1000)}"


def _waiting(source: Status) -> str:
    frames = source.get("waiting")
    return f"{frames:,} frame{'s' * (frames > 1)} waiting" if frames else ""


def _update(update: Status | None) -> str:
    if update is None or update["state"] == "done":
        return ""
    share = f" {update['share']:.0%}" if update.get("share") else ""
    cause = f" ({update['cause']})" if update.get("cause") else ""
    return f"update {update['state']}{share}{cause}"


def _readings(readings: dict[str, float | str | None], units: dict[str, str]) -> str:
    return " ".join(f"{name}={_reading(v, units.get(name, ''))}" for name, v in readings.items())


def _reading(value: float | str | None, unit: str) -> str:
    if isinstance(value, str):
        return value if value.isidentifier() and value != "gap" else repr(value)
    return (
        "gap" if value is None else f"{value:{'g' if abs(value) < 1e5 else '.0f'}} {unit}".rstrip()
    )


def _ask_sink(site: Site) -> Status | None:
    web = site.web
    if not web.enabled or not web.port:
        return None
    request = urllib.request.Request(local_url(web.host, web.port) + "api/status")
    if token := site_token(web):
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # keeps the token here
    try:
        with direct.open(request, timeout=TIMEOUT_S) as reply:
            return json.load(reply)
    except (OSError, ValueError):
        return None


def _stored(site: Site, history: StoreReader) -> Status:
    now = time.time()
    zones = {name: _stored_zone(site, history, name, now) for name in site.zones}
    whole = {"name": site.name, "now": millis(now), "store_bytes": history.used_bytes()}
    return {"v": 1} | whole | {"alerts": [], "zones": zones}


def _stored_zone(site: Site, history: StoreReader, name: str, now: float) -> Status:
    config = site.zones[name]
    learning = history.learning(name)
    label = running_label(history, name, now)
    return {
        "name": name,
        "answer": msgspec.to_builtins(history.last_answer(name)),
        "sources": [_stored_source(site, history, name, each.name) for each in config.sources()],
        "alerts": [],
        "label": label.name,
        "label_until": millis(label.changes_at) if label.name else None,
        "model_version": learning.version,
        "training_note": learning.note,
        "learning": msgspec.to_builtins(stored_progress(history, name, config, now)),
        "hints": _stored_hints(history, config, learning.version) if config.hints else [],
    }


def _stored_source(site: Site, history: StoreReader, zone: str, name: str) -> Status:
    at = history.last_heard(name, zone)
    update = updates.read_update(updates.folder_of(site.store.path) / name)
    heard = history.health(name) if update else None
    progress = updates.status_of(update, heard[1] if heard else None)
    return {"name": name, "last_seen": at and millis(at), "update": msgspec.to_builtins(progress)}


def _stored_hints(history: StoreReader, config: ZoneConfig, version: int | None) -> list[Status]:
    from motewise.stream.fusion.hints import statuses, with_worth  # numba is slow to import
    from motewise.stream.fusion.models import ZoneModels

    try:
        learned = ZoneModels.from_bytes(history.model_data(version) or b"").summary.hints
    except InputError:  # there are no models, or none that this version can use
        learned = ()
    return msgspec.to_builtins(statuses(with_worth(config.settings().hints, learned)))
