"""Serves a sink's page and API from a thread of its own."""

import logging
import socket
import threading
from pathlib import Path
from typing import Self

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from motewise.core.errors import InputError
from motewise_sink.config.schema import WebConfig
from motewise_sink.runtime.loop import GatewayLoop
from motewise_sink.web.address import local_url, site_token
from motewise_sink.web.api import ERROR_HANDLERS, Api, Switches
from motewise_sink.web.cut_short import CutShort
from motewise_sink.web.guard import Guard

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 16_384
MAX_CONNECTIONS = 256
STOP_S = 2
STATIC = Path(__file__).parent / "static"


class WebServer:
    """Serves at `url` while its `with` block runs.

    Once `switches` is set, the page offers to kill and revive sensors. Once `truth` is, it
    shows each zone's true class.
    """

    url: str

    def __init__(self, sink: GatewayLoop, config: WebConfig) -> None:
        self.switches: Switches | None = None
        self.truth: dict[str, str] | None = None
        self._config = config
        app = Starlette(
            routes=[
                *Api(sink, lambda: self.switches, lambda: self.truth).routes(),
                Mount("/", StaticFiles(directory=STATIC, html=True)),
            ],
            middleware=[
                Middleware(Guard, config=self._config, token=site_token(self._config)),
                Middleware(CutShort),
                Middleware(GZipMiddleware, compresslevel=1),
            ],
            exception_handlers=ERROR_HANDLERS,
            max_body_size=MAX_BODY_BYTES,
        )
        settings = uvicorn.Config(
            app,
            http="h11",  # it limits the size of a request's head
            ws="none",
            lifespan="off",
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=STOP_S,
        )
        self._server = uvicorn.Server(settings)

    def __enter__(self) -> Self:
        self._socket = self._listen()
        self.url = local_url(self._config.host, self._socket.getsockname()[1])
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), name="web", daemon=True
        )
        self._thread.start()
        log.info("the page is at %s", self.url)
        return self

    def __exit__(self, *error: object) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._socket.close()

    def _listen(self) -> socket.socket:
        host, port = self._config.host, self._config.port
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise InputError(
                f"cannot serve the page on {host} port {port}: {error.strerror};"
                " change web.host or web.port, or set web.enabled = false"
            ) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
