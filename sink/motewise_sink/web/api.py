"""The endpoints. Times are whole Unix milliseconds, as in every other message."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from motewise.core import protocol
from motewise.core.errors import InputError
from motewise_sink import messages
from motewise_sink.labels import requests
from motewise_sink.runtime.loop import GatewayLoop
from motewise_sink.store import StoreError
from motewise_sink.store.past import ZonePast
from motewise_sink.web import metrics, parameters, views
from motewise_sink.web.guard import refusal
from motewise_sink.web.parameters import Stretch, Window, query
from motewise_sink.web.timeline import timeline

READERS = 2  # of the store at once, so that many open pages cannot crowd the gateway out


class Switches(Protocol):
    """Sensors that the page may kill and revive. It calls these from any thread."""

    def states(self) -> dict[str, bool]:
        """Whether each is alive."""

    def set(self, name: str, alive: bool) -> None: ...


def _json(fields: dict[str, Any], status: int = 200) -> Response:
    body = messages.encode({"v": protocol.VERSION} | fields)
    return Response(body, status, media_type="application/json")


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, InputError):
        return refusal(400, str(error))
    return refusal(503, str(error) or "the sink is not answering")


ERROR_HANDLERS: dict[Any, Any] = dict.fromkeys(
    (HTTPException, InputError, OSError, StoreError), _refuse
)


_PastView = Callable[[ZonePast, Request, float], views.View]
_PAST: dict[str, _PastView] = {
    "stretch": lambda past, request, now: views.stretch(past, query(request, Stretch), now),
    "labels": lambda past, request, now: views.labels(past),
    "suggestions": lambda past, request, now: views.suggested(past),
    "models": lambda past, request, now: views.models(past),
    "report": lambda past, request, now: views.report(past, now),
    "imports": lambda past, request, now: views.imports(past),
}


class Api:
    def __init__(
        self,
        sink: GatewayLoop,
        switches: Callable[[], Switches | None],
        truth: Callable[[], dict[str, str] | None],
    ) -> None:
        self._sink = sink
        self._switches, self._truth = switches, truth
        self._readers = asyncio.Semaphore(READERS)

    def routes(self) -> list[Route]:
        zone = "/api/zones/{zone}"
        return [
            Route("/health", self.health),
            Route("/metrics", self.metrics),
            Route("/api/token", self.token, methods=["POST"]),
            Route("/api/status", self.status),
            Route("/api/zones", self.zones),
            Route("/api/switches", self.flip, methods=["POST"]),
            Route(zone, self.zone),
            Route(zone + "/command", self.command, methods=["POST"]),
            Route(zone + "/rules", self.rules),
            Route(zone + "/timeline", self._from_store(self._timeline)),
            *(Route(f"{zone}/{name}", self._from_store(view)) for name, view in _PAST.items()),
        ]

    def health(self, request: Request) -> Response:
        """It needs no token, so it names kinds of trouble and nothing about the site."""
        try:
            troubles = self._sink.call(
                lambda gateway, now: (
                    {alert.kind for alert in gateway.alerts.active}
                    | (set() if gateway.is_connected else {"broker"})
                )
            )
        except OSError:
            troubles = {"gateway"}
        return _json({"ok": not troubles, "troubles": sorted(troubles)}, 503 if troubles else 200)

    def metrics(self, request: Request) -> Response:
        return Response(metrics.exposition(self._sink.status()), media_type=CONTENT_TYPE_LATEST)

    def token(self, request: Request) -> Response:
        """A write that changes nothing, so the guard has judged the token by now."""
        return _json({"ok": True})

    def status(self, request: Request) -> Response:
        return _json(views.site(self._sink.status()))

    def zones(self, request: Request) -> Response:
        switches = self._switches()
        states = None if switches is None else switches.states()
        return _json(self._sink.call(views.overview) | {"switches": states, "truth": self._truth()})

    def zone(self, request: Request) -> Response:
        name = self._zone(request)
        return _json(views.zone_in_full(self._sink.status(name), self._sink.site, name))

    def rules(self, request: Request) -> Response:
        zone = self._zone(request)
        return _json(
            {"rules": self._sink.call(lambda gateway, _: gateway.zones[zone].zone.rules())}
        )

    async def command(self, request: Request) -> Response:
        zone = self._zone(request)
        body = await request.body()
        command, request_id = requests.from_api(body), requests.request_id(body)
        reply = await run_in_threadpool(self._sink.command, zone, command, "web", request_id)
        return Response(messages.encode(reply), media_type="application/json")

    async def flip(self, request: Request) -> Response:
        flip = messages.decode(parameters.FLIP, await request.body())
        switches = self._switches()
        if switches is None or flip.name not in await run_in_threadpool(switches.states):
            raise HTTPException(404, f"there is no switch {flip.name!r}")
        await run_in_threadpool(switches.set, flip.name, flip.alive)
        return _json({"ok": True})

    def _timeline(self, past: ZonePast, request: Request, now: float) -> views.View:
        window, sources = (
            query(request, Window),
            self._sink.status(past.zone).zones[past.zone].sources,
        )
        units = {(one.name, name): unit for one in sources for name, unit in one.units.items()}
        return timeline(past, window, now, units)

    def _from_store(self, view: _PastView) -> Callable[[Request], Awaitable[Response]]:
        def read(zone: str, request: Request) -> Response:
            unwritten = self._sink.unwritten()  # first, so that no commit hides a row from both
            with self._sink.history() as history:
                past = ZonePast(history, zone, self._sink.site.zones[zone], unwritten)
                return _json(view(past, request, self._sink.clock.now()))

        async def endpoint(request: Request) -> Response:
            async with self._readers:
                return await run_in_threadpool(read, self._zone(request), request)

        return endpoint

    def _zone(self, request: Request) -> str:
        name = request.path_params["zone"]
        try:
            self._sink.site.zone(name)
        except InputError as error:
            raise HTTPException(404, str(error)) from None
        return name
