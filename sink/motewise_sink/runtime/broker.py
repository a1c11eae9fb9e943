"""The sink's own MQTT broker, for a demo or a small site.

amqtt's protocol handler speaks MQTT 3.1.1. Its `Broker` class cannot keep clients apart: it drops
a session before it checks the newcomer's password, publishes a last will unchecked, and hands each
newcomer the retained messages of everyone's subscriptions. So messages are routed here, by rights.

The broker lives and dies with the sink, so it queues nothing: every session is clean, and messages
go out at QoS 0.
"""

import asyncio
import hmac
import logging
import re
import socket
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.events import MQTTEvents
from amqtt.mqtt.protocol.broker_handler import BrokerProtocolHandler
from paho.mqtt.matcher import MQTTMatcher

from motewise.core.errors import InputError
from motewise_sink.config.addresses import is_loopback
from motewise_sink.config.rights import Login, Rights
from motewise_sink.runtime.mqtt5 import Interpreter

log = logging.getLogger(__name__)

MAX_PACKET_BYTES = 2 << 20  # Zigbee2MQTT's list of devices can pass 1 MB
MAX_UNSENT_BYTES = 16 << 20  # to one client
MAX_RETAINED_BYTES = 16 << 20  # from one login
RETAINED_OVERHEAD_BYTES = 256
MAX_TOPIC_LENGTH = 2048
MAX_FILTERS = 20_000  # of one client
MAX_UNRELEASED = 64  # QoS 2 messages of one client
CONNECT_TIMEOUT_S = 10
REFUSED = 0x80

# At most 200 levels, as in Mosquitto.
_TOPIC = re.compile(r"(?!\$|$)[^+#/\0]*(/[^+#/\0]*){0,199}")
_FILTER = re.compile(r"(?!$)((\+|[^+#/\0]*)/){0,199}(#|\+|[^+#/\0]*)")


class EmbeddedBroker:
    """Runs on its own thread while its `with` block does. With no `logins`, anyone may connect."""

    def __init__(
        self, host: str = "127.0.0.1", port: int = 0, logins: Mapping[str, Login] | None = None
    ) -> None:
        if logins is None and not is_loopback(host):
            raise InputError(
                f"the embedded broker listens on {host!r} only with logins;"
                " set broker.logins_file, which `motewise init` writes"
            )
        self.host = host
        self.port = port
        self._logins = logins

    def __enter__(self) -> Self:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            raise InputError(
                f"the embedded broker cannot listen on {self.host}:{self.port}: {error.strerror};"
                " if a broker runs there, name it with broker.host, or else change broker.port"
            ) from None
        self.port = listener.getsockname()[1]
        self._stopping: Future[None] = Future()
        self._thread = threading.Thread(
            target=asyncio.run, args=(self._serve(listener),), name="broker", daemon=True
        )
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set_result(None)
        self._thread.join()

    async def _serve(self, listener: socket.socket) -> None:
        router = _Router(self._logins)
        server = await asyncio.start_server(router.serve, sock=listener, backlog=socket.SOMAXCONN)
        await asyncio.wrap_future(self._stopping)
        server.close()


class _Reader(StreamReaderAdapter):
    """Adds what amqtt lacks: a limit on size, and an end to a client that has gone quiet."""

    _packet_bytes = 0
    _heard_at = 0.0

    async def gone_quiet(self, patience_s: float) -> None:
        self._heard_at = time.monotonic()
        while (left_s := self._heard_at + patience_s - time.monotonic()) > 0:
            await asyncio.sleep(left_s)

    async def fire_event(self, event: str, **_: object) -> None:
        """Stands in for amqtt's plugin manager, which is told where each packet ends."""
        if event == MQTTEvents.PACKET_RECEIVED:
            self._packet_bytes, self._heard_at = 0, time.monotonic()

    async def read(self, n: int = -1) -> bytes:
        self._packet_bytes += n
        try:
            if n < 0 or self._packet_bytes > MAX_PACKET_BYTES:
                raise ConnectionAbortedError("a packet is too long")
            return await super().read(n)
        except (EOFError, OSError):
            await asyncio.sleep(0)  # or amqtt would cancel the packets that it has yet to handle
            raise asyncio.CancelledError from None  # the one error that quietly ends its loop


class _Writer(StreamWriterAdapter):
    """Never waits, so a client that does not read holds nobody up. It is cut off instead."""

    def __init__(self, target: asyncio.StreamWriter, interpreter: Interpreter) -> None:
        super().__init__(target)
        self._interpreter = interpreter

    def write(self, data: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(self._interpreter.outgoing(data))

    async def drain(self) -> None:
        if self._writer.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            await self.close()

    async def close(self) -> None:
        self._writer.transport.abort()


class _Client(BrokerProtocolHandler):
    session: Any
    reader: _Reader
    writer: _Writer
    router: "_Router"
    rights: Rights
    filters: set[str]

    async def run(self) -> None:
        patience_s = 1.5 * self.session.keep_alive
        # amqtt's own timers cost time at each packet, and do nothing when they run out.
        self.session.keep_alive, self.keepalive_timeout = 0, None
        watch = asyncio.create_task(self._hang_up_when_quiet(patience_s))
        await self.start()
        await self._reader_stopped.wait()
        watch.cancel()

    async def _hang_up_when_quiet(self, patience_s: float) -> None:
        if patience_s:
            await self.reader.gone_quiet(patience_s)
            await self.writer.close()

    async def handle_publish(self, packet: Any) -> None:
        if len(self.session.inflight_in) >= MAX_UNRELEASED:
            await self.writer.close()
            return
        await super().handle_publish(packet)
        while not self.session.delivered_message_queue.empty():
            message = self.session.delivered_message_queue.get_nowait()
            await self.router.publish(self, message.topic, bytes(message.data), message.retain)

    async def handle_subscribe(self, packet: Any) -> None:
        patterns = [pattern for pattern, _ in packet.payload.topics]
        codes = [0 if self.router.subscribe(self, pattern) else REFUSED for pattern in patterns]
        await self.mqtt_acknowledge_subscription(packet.variable_header.packet_id, codes)
        await self.router.send_retained(self, self.filters.intersection(patterns))

    async def handle_unsubscribe(self, packet: Any) -> None:
        self.router.unsubscribe(self, self.filters.intersection(packet.payload.topics))
        await self.mqtt_acknowledge_unsubscription(packet.variable_header.packet_id)

    async def handle_disconnect(self, packet: Any) -> None:
        if packet is not None:
            self.session.will_flag = False
        await self.writer.close()


class _Router:
    def __init__(self, logins: Mapping[str, Login] | None) -> None:
        self._logins = logins
        # By login as well as client id, so that nobody can push another's client out.
        self._connected: dict[tuple[str | None, str], tuple[_Client, asyncio.Event]] = {}
        self._subscribers = MQTTMatcher()
        self._retained: dict[str, tuple[bytes, str | None, int]] = {}  # payload, login, size
        self._retained_bytes: dict[str | None, int] = {}

    async def serve(self, source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
        interpreter: Any = Interpreter(source, MAX_PACKET_BYTES, MAX_UNRELEASED)
        reader, writer = _Reader(interpreter), _Writer(target, interpreter)
        try:
            client: Any
            events: Any = reader
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                client, session = await _Client.init_from_connect(reader, writer, events)
            client.attach(session, reader, writer)
            if rights := self._admit(session.username, session.password):
                client.router, client.rights, client.filters = self, rights, set()
                await self._attend(client)
            else:
                await client.mqtt_connack_authorize(False)
        except (Exception, asyncio.CancelledError) as error:
            log.debug("a connection ended with %s", type(error).__name__)
        finally:
            await writer.close()

    def _admit(self, user: str | None, password: str | None) -> Rights | None:
        if self._logins is None:
            return Rights()
        login = self._logins.get(user or "")
        if login and password and hmac.compare_digest(login.password.encode(), password.encode()):
            return login.rights
        return None

    async def _attend(self, client: _Client) -> None:
        session, gone = client.session, asyncio.Event()
        key = (session.username, session.client_id)
        while earlier := self._connected.get(key):
            await earlier[0].writer.close()
            await earlier[1].wait()  # its last will must not come after the newcomer's words
        self._connected[key] = client, gone
        try:
            await client.mqtt_connack_authorize(True)
            await client.run()
            if session.will_flag:
                will = bytes(session.will_message)
                await self.publish(client, session.will_topic, will, session.will_retain)
        finally:
            self.unsubscribe(client, set(client.filters))
            del self._connected[key]
            gone.set()

    def subscribe(self, client: _Client, pattern: str) -> bool:
        """Any sound filter is granted; rights are checked message by message."""
        sound = len(pattern) <= MAX_TOPIC_LENGTH and _FILTER.fullmatch(pattern)
        if not sound or len(client.filters) >= MAX_FILTERS:
            return False
        client.filters.add(pattern)
        try:
            self._subscribers[pattern].add(client)
        except KeyError:
            self._subscribers[pattern] = {client}
        return True

    def unsubscribe(self, client: _Client, patterns: set[str]) -> None:
        client.filters -= patterns
        for pattern in patterns:
            self._subscribers[pattern].remove(client)
            if not self._subscribers[pattern]:
                del self._subscribers[pattern]

    async def publish(self, sender: _Client, topic: str, payload: bytes, retain: bool) -> None:
        if len(topic) > MAX_TOPIC_LENGTH or not _TOPIC.fullmatch(topic):
            return
        if not sender.rights.may_write(topic):
            return
        if retain:
            self._retain(sender.session.username, topic, payload)
        for client in set().union(*self._subscribers.iter_match(topic)):
            if client.rights.may_read(topic):
                await client.mqtt_publish(topic, payload, 0, retain=False)

    async def send_retained(self, client: _Client, patterns: set[str]) -> None:
        wanted = MQTTMatcher()
        for pattern in patterns:
            wanted[pattern] = True
        for topic, (payload, *_) in list(self._retained.items()):
            if any(wanted.iter_match(topic)) and client.rights.may_read(topic):
                await client.mqtt_publish(topic, payload, 0, retain=True)

    def _retain(self, user: str | None, topic: str, payload: bytes) -> None:
        with suppress(KeyError):
            _, owner, size = self._retained.pop(topic)
            self._retained_bytes[owner] -= size
        size = len(topic) + len(payload) + RETAINED_OVERHEAD_BYTES
        total = self._retained_bytes.get(user, 0) + size
        if payload and total <= MAX_RETAINED_BYTES:
            self._retained[topic] = payload, user, size
            self._retained_bytes[user] = total
