"""The running sink: a gateway on its own thread, with a store, a trainer and a broker link."""

import logging
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from queue import SimpleQueue
from typing import Any, Self, TypeVar

import msgspec

from motewise.stream.answer import Answer
from motewise_sink import wiring
from motewise_sink.adapter import Adapter
from motewise_sink.clock import ClockWatch, SystemClock
from motewise_sink.commands import Command, Reply
from motewise_sink.config import Site
from motewise_sink.disk import DiskKeeper
from motewise_sink.gateway import Gateway, sink_topic
from motewise_sink.label_inputs import Commands, NowLabels, TopicLabels
from motewise_sink.link import Link, make_sink_client
from motewise_sink.messages import Message
from motewise_sink.status import SiteStatus
from motewise_sink.store import History, Store
from motewise_sink.store.lock import sole_sink
from motewise_sink.uplink import Uplink
from motewise_sink.worker import WorkerTrainer

log = logging.getLogger(__name__)

CALL_TIMEOUT_S = 30
MAX_LOGGED_ERRORS = 10

_T = TypeVar("_T")


class Sink:
    """Runs while its `with` block does. Its methods are for any thread but the gateway's.

    `on_answer` runs on the gateway's thread. `adapters` gives further adapters for the gateway.
    """

    address: tuple[str, int]  # of the broker, once started

    def __init__(
        self,
        site: Site,
        on_answer: Callable[[str, Answer], None] | None = None,
        adapters: Callable[[Gateway], Iterable[Adapter]] = lambda gateway: (),
    ) -> None:
        self.site = site
        self.clock = SystemClock()
        self.connected = threading.Event()
        self.services: dict[str, Any] = {}  # what `wiring.services` started, by name
        self._on_answer = on_answer
        self._more_adapters = adapters
        self._calls: SimpleQueue[tuple[Callable[[Gateway, float], Any], Future[Any]]] = (
            SimpleQueue()
        )
        self._stopping = False
        self._wake: Callable[[], None] = lambda: None  # until there is a link
        self._ended: Future[None] = Future()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            path = self.site.store.path
            store = stack.enter_context(Store(path))
            stack.enter_context(sole_sink(path))
            trainer = stack.enter_context(closing(WorkerTrainer(path)))
            self._gateway = Gateway(self.site, self.clock.now(), store, trainer, self._on_answer)
            self._time = ClockWatch(self._gateway, self.clock)
            for adapter in self._adapters(self._gateway):
                self._gateway.attach(adapter)
            client = make_sink_client(self.site.broker, "motewise" + store.fact("id"))
            self.address = stack.enter_context(wiring.broker(self.site, client))
            self._link = stack.enter_context(closing(self._make_link(client, store)))
            self._wake = self._link.wake
            thread = threading.Thread(target=self._run, name="gateway", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self.stop)
            self.services = stack.enter_context(wiring.services(self))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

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
        if not self.running:
            raise ConnectionError("the sink has stopped")
        future: Future[_T] = Future()
        self._calls.put((function, future))
        self._wake()
        try:
            return future.result(CALL_TIMEOUT_S)
        finally:
            future.cancel()

    def status(self, zone: str | None = None) -> SiteStatus:
        return self.call(lambda gateway, now: gateway.status(now, zone))

    def rules(self, zone: str) -> list[str]:
        self.site.zone(zone)
        return self.call(lambda gateway, now: gateway.zones[zone].zone.rules())

    def command(
        self, zone: str, command: Command, origin: str = "api", request: str | None = None
    ) -> Reply:
        """Returns once the command is committed and in effect. A bad one raises InputError."""
        return self.call(lambda gateway, now: gateway.command(zone, command, now, origin, request))

    def history(self) -> History:
        """A read-only connection to the store, for a `with` block."""
        return History(self.site.store.path)

    def _adapters(self, gateway: Gateway) -> Iterable[Adapter]:
        yield from (NowLabels(gateway), Commands(gateway), DiskKeeper(gateway))
        for name, zone in self.site.zones.items():
            if zone.label_topic:
                yield TopicLabels(gateway, name, zone.label_topic)
            if zone.feeds:
                yield Uplink(gateway, name, zone.feeds)
        yield from wiring.adapters(gateway)
        yield from self._more_adapters(gateway)

    def _make_link(self, client: Any, store: Store) -> Link:
        self._filters = self._gateway.subscriptions()
        stale = set(msgspec.json.decode(store.fact("filters") or "[]")) - set(self._filters)
        will = Message(sink_topic(self.site, "status"), b"offline", retain=True)
        link = Link(client, self.address, will, self._filters, stale)
        link.on_ready, link.on_trouble, link.on_message = self._ready, self._trouble, self._receive
        return link

    def _run(self) -> None:
        gateway, link = self._gateway, self._link
        try:
            while not self._stopping:
                self._serve_calls()
                link.publish(gateway.advance(self._time.now()))
                link.wait(gateway.due - self.clock.now())
            gateway.commit(self.clock.now())
            link.publish(gateway.context.out)
            self._ended.set_result(None)
        except BaseException as error:
            log.critical("the gateway has failed: %r", error)
            self._ended.set_exception(error)

    def _serve_calls(self) -> None:
        for _ in range(self._calls.qsize()):
            function, future = self._calls.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(self._gateway, self._time.now()))
                except Exception as error:
                    future.set_exception(error)

    def _ready(self) -> None:
        now = self.clock.now()
        self._gateway.alerts.set("broker", None, now)
        self._gateway.store.set_fact("filters", msgspec.json.encode(list(self._filters)))
        self._gateway.connected(now)
        self.connected.set()

    def _trouble(self, text: str) -> None:
        self.connected.clear()
        self._gateway.is_connected = False
        self._gateway.alerts.set("broker", text, self.clock.now())

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        try:
            self._gateway.receive(topic, payload, self.clock.now(), retained)
        except Exception:
            # Ending here would let one message, sent again and again, keep the site down.
            self._gateway.counters["errors"] += 1
            if self._gateway.counters["errors"] <= MAX_LOGGED_ERRORS:
                log.exception("a message on %r met a fault in Motewise", topic[:200])
