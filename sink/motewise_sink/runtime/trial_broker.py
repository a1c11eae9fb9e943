"""amqtt's broker, for a demo or a trial: it has no logins, so it stays on loopback."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from socket import socket

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker

SETTINGS = {
    "listeners": {"default": {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}


@contextmanager
def trial_broker(listener: socket) -> Iterator[None]:
    """Serves on its own thread while the block runs."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it warns of each client that leaves
    stopping: Future[None] = Future()
    thread = threading.Thread(target=asyncio.run, args=[_serve(listener, stopping)], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set_result(None)
        thread.join()


async def _serve(listener: socket, stopping: Future[None]) -> None:
    broker = Broker(dict(SETTINGS))

    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # amqtt 0.12 raises if one client subscribes while another connects. That one dials again.
        with closing(writer), suppress(RuntimeError, ConnectionError, asyncio.CancelledError):
            streams = StreamReaderAdapter(reader), StreamWriterAdapter(writer)
            await broker.external_connected(*streams, "default")

    await broker.start()
    with closing(await asyncio.start_server(attend, sock=listener)):
        await asyncio.wrap_future(stopping)
    await broker.shutdown()
