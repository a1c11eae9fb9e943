"""A gateway on its own thread, fed by the link to the broker."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from queue import SimpleQueue
from typing import TypeVar

import msgspec
from paho.mqtt.client import Client

from motewise_sink.config import Site
from motewise_sink.gateway import Gateway
from motewise_sink.gateway.status import SiteStatus
from motewise_sink.labels.commands import Command, Reply
from motewise_sink.messages import Message
from motewise_sink.runtime.clock import ClockWatch, SystemClock
from motewise_sink.runtime.compiler import BackgroundCompiler
from motewise_sink.runtime.mqtt_link import BrokerLink
from motewise_sink.store import StoreReader
from motewise_sink.store.unwritten import Unwritten

log = logging.getLogger(__name__)

CALL_TIMEOUT_S = 30
MAX_LOGGED_ERRORS = 10
LONGEST_TURN_S = 0.5  # what a turn of the loop takes beyond this is a stall

_T = TypeVar("_T")


class GatewayLoop:
    """Its methods are for any thread but the gateway's."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.clock = SystemClock()
        self.compiler = BackgroundCompiler()
        self.connected = threading.Event()
        self._calls: SimpleQueue[tuple[Callable, Future]] = SimpleQueue()
        self._stopping = False
        self._wake: Callable[[], None] = lambda: None  # until there is a link
        self._ended: Future[None] = Future()

    @contextmanager
    def serving(self, gateway: Gateway, client: Client, address: tuple[str, int]) -> Iterator[None]:
        """Run `gateway` against the broker at `address` while the block does."""
        self._gateway, self._time = gateway, ClockWatch(gateway, self.clock)
        self._awake_at = self.clock.steady()
        self._open_link(client, address)
        thread = threading.Thread(target=self._run, name="gateway", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.stop()
            thread.join()
            self._link.close()

    def stop(self) -> None:
        """Ask the gateway to commit and end. Safe in a signal handler, even while it starts."""
        self._stopping = True
        self._wake()

    def wait(self, timeout_s: float | None = None) -> None:
        """Return when the gateway has stopped, or raise what killed it, or TimeoutError."""
        self._ended.result(timeout_s)

    @property
    def running(self) -> bool:
        return not self._ended.done()

    def call(self, function: Callable[[Gateway, float], _T]) -> _T:
        """Run `function(gateway, now)` on the gateway's thread, and return or raise as it does.

        Answers wait meanwhile, so read history through `history()` instead.
        """
        future: Future[_T] = Future()
        if self.running:
            self._calls.put((function, future))
            self._wake()
        try:
            either: list[Future] = [future, self._ended]
            wait(either, CALL_TIMEOUT_S, FIRST_COMPLETED)
            if not future.done() and not self.running:
                raise ConnectionError("the sink has stopped")
            return future.result(0)
        finally:
            future.cancel()

    def status(self, zone: str | None = None) -> SiteStatus:
        return self.call(lambda gateway, now: gateway.status(now, zone))

    def command(
        self, zone: str, command: Command, origin: str = "api", request: str | None = None
    ) -> Reply:
        """Returns once the command is committed and in effect. A bad one raises InputError."""
        return self.call(lambda gateway, now: gateway.command(zone, command, now, origin, request))

    def alert(self, kind: str, text: str | None) -> None:
        """Raise the sink's one alert of a kind, or end it with None."""
        self.call(lambda gateway, now: gateway.alerts.set(kind, text, now))

    def history(self) -> StoreReader:
        """A read-only connection to the store, for a `with` block. It lacks what is `unwritten`."""
        return StoreReader(self.site.store.path)

    def unwritten(self) -> Unwritten:
        return self._gateway.store.unwritten()

    def _relink(self, client: Client, address: tuple[str, int]) -> None:
        self._link.publish(self._gateway.outgoing())
        self._link.close()
        self.connected.clear()
        self._open_link(client, address)

    def _resubscribe(self, afresh: Collection[str]) -> None:
        self._filters = self._gateway.subscriptions()
        self._link.resubscribe(self._filters, afresh)
        if self.connected.is_set():
            self._note_filters()

    def _note_filters(self) -> None:
        self._gateway.store.set_fact("filters", msgspec.json.encode(list(self._filters)))

    def _open_link(self, client: Client, address: tuple[str, int]) -> None:
        self._filters = self._gateway.subscriptions()
        earlier = msgspec.json.decode(self._gateway.store.fact("filters") or "[]")
        stale = set(earlier) - set(self._filters)
        will = Message(self.site.sink_topic("status"), b"offline", retain=True)
        link = BrokerLink(client, address, will, self._filters, stale)
        link.on_ready, link.on_trouble, link.on_message = self._ready, self._trouble, self._receive
        self._link = link
        self._wake = self._gateway.on_wake = link.wake

    def _run(self) -> None:
        gateway = self._gateway
        try:
            with self.compiler.sparing_this_thread():
                while not self._stopping:
                    self._serve_calls()
                    self._link.publish(gateway.advance(self._now()))
                    self._link.wait(gateway.due - self.clock.now())
            gateway.stop(self._now())
            self._link.publish(gateway.outgoing())
            self._ended.set_result(None)
        except BaseException as error:
            log.critical("the gateway has failed: %r", error)
            self._ended.set_exception(error)

    def _now(self) -> float:
        now, steady = self._time.now(), self.clock.steady()
        stall_s, self._awake_at = steady - self._awake_at - LONGEST_TURN_S, steady
        if stall_s > 0:
            self._gateway.stalled(stall_s, now)
        return now

    def _serve_calls(self) -> None:
        for _ in range(self._calls.qsize()):
            function, future = self._calls.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(self._gateway, self._now()))
                except Exception as error:
                    future.set_exception(error)

    def _ready(self) -> None:
        now = self.clock.now()
        self._note_filters()
        self._gateway.connected(now)
        self.connected.set()

    def _trouble(self, text: str) -> None:
        self.connected.clear()
        self._gateway.disconnected(text, self.clock.now())

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        try:
            self._gateway.receive(topic, payload, self._now(), retained)
        except Exception:
            # Ending here would let one message, sent again and again, keep the site down.
            self._gateway.count("errors")
            if self._gateway.counters["errors"] <= MAX_LOGGED_ERRORS:
                log.exception("a message on %r met a fault in Motewise", topic[:200])
