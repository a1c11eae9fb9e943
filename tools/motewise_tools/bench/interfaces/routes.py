"""The page's files and each route, fetched from sinks in this process."""

import json
import time
from collections.abc import Iterator, Sequence
from functools import partial
from urllib.error import URLError
from urllib.parse import urljoin
from urllib.request import ProxyHandler, Request, build_opener

from motewise_sink.messages import millis
from motewise_sink.sink import Sink
from motewise_sink.web.server import STATIC
from motewise_tools.bench.interfaces.costs import Cost, of_calls
from motewise_tools.bench.interfaces.lived_site import CLASSES, DAY_S
from motewise_tools.simulation.building import building
from motewise_tools.simulation.fleet import Fleet
from motewise_tools.simulation.script import Switches

_ZONE = "/api/zones/{zone}"
ROUTES = [
    *("/health", "/metrics", "/api/token", "/api/status", "/api/zones", "/api/switches", _ZONE),
    *(f"{_ZONE}/{view}" for view in ("rules", "timeline", "labels", "suggestions", "models")),
    *(f"{_ZONE}/stretch", f"{_ZONE}/report", f"{_ZONE}/imports", f"{_ZONE}/command"),
]

_opener = build_opener(ProxyHandler({}))


def costs(sinks: Sequence[Sink], zone: str) -> Iterator[tuple[str, list[Cost]]]:
    """Each route's cost at each sink. The client's own work is counted too."""
    webs, now, scenes = [sink.web for sink in sinks], time.time(), building()
    switches = Switches(Fleet(scenes, 1.0, now), scenes)
    for web in webs:
        web.switches = switches
    yield "the page and its files", of_calls(*(partial(_fetch_page, web.url) for web in webs))
    day = f"?start={millis(now - DAY_S)}&end={millis(now)}"
    queries = {f"{_ZONE}/timeline": day, f"{_ZONE}/stretch": day}
    bodies: dict[str, dict] = {
        "/api/token": {},
        "/api/switches": {"name": next(iter(switches.states())), "alive": True},
        f"{_ZONE}/command": {"do": "now", "class": CLASSES[0]},
    }
    for route in ROUTES:
        path, body = route.format(zone=zone) + queries.get(route, ""), bodies.get(route)
        yield route, of_calls(*(partial(_fetch, urljoin(web.url, path), body) for web in webs))


def has_answered(url: str, zone: str) -> bool:
    try:
        return bool(json.loads(_fetch(urljoin(url, _ZONE.format(zone=zone))))["answer"])
    except URLError:
        return False


def _fetch_page(url: str) -> None:
    for file in STATIC.iterdir():
        _fetch(urljoin(url, file.name))


def _fetch(url: str, body: dict | None = None) -> bytes:
    data = json.dumps(body).encode() if body is not None else None
    with _opener.open(Request(url, data, {"Content-Type": "application/json"})) as reply:
        return reply.read()
