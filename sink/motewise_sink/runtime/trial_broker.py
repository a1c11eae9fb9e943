"""amqtt's broker, for a demo or a trial: it has no logins, so it stays on loopback."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from amqtt.broker import Broker

ANYONE = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}


@contextmanager
def trial_broker(host: str, port: int) -> Iterator[None]:
    """Runs on its own thread while the block does."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it warns of each client that leaves
    bind = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    started: Future[None] = Future()
    stopping: Future[None] = Future()

    async def serve() -> None:
        try:
            broker = Broker({"listeners": {"default": {"bind": bind}}, "plugins": ANYONE})
            await broker.start()
        except Exception as error:
            started.set_exception(OSError(f"the broker cannot start on {bind}: {error}"))
            return
        started.set_result(None)
        await asyncio.wrap_future(stopping)
        await broker.shutdown()

    thread = threading.Thread(target=asyncio.run, args=[serve()], name="broker", daemon=True)
    thread.start()
    try:
        yield started.result()
    finally:
        stopping.set_result(None)
        thread.join()
