"""The connection to the broker, driven from the sink's own loop.

paho's network thread is not used: it can die while the client still claims to be connected.
Here a failure is either a lost connection, which is retried, or the end of the sink.
"""

import io
import logging
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from paho.mqtt import client as mqtt

from motewise.core.errors import InputError
from motewise_sink.config import BrokerConfig
from motewise_sink.config.site_file import check_private, read_secret
from motewise_sink.messages import Message

log = logging.getLogger(__name__)

KEEPALIVE_S = 30
RETRY_S = (0.1, 5.0)  # the first and the longest wait
READ_SLICE_S = 0.01  # reading stops this often, for answers that are due
FILTERS_PER_PACKET = 50
READ_AHEAD_BYTES = 65536  # more than a TLS record, so that none stays half read


class ReadAheadClient(mqtt.Client):
    """paho asks the system three times for each message, which is a third of its cost.

    Only for `Link`: paho's own loops would not see the bytes that wait here.
    """

    _ahead = io.BytesIO()
    _ahead_bytes = 0

    @property
    def has_unread(self) -> bool:
        return self._ahead.tell() < self._ahead_bytes

    def reconnect(self) -> mqtt.MQTTErrorCode:
        self._ahead, self._ahead_bytes = io.BytesIO(), 0
        return super().reconnect()

    def _sock_recv(self, bufsize: int) -> bytes:
        if data := self._ahead.read(bufsize):
            return data
        data = super()._sock_recv(READ_AHEAD_BYTES)
        self._ahead, self._ahead_bytes = io.BytesIO(data), len(data)
        return self._ahead.read(bufsize)


def make_client(config: BrokerConfig) -> mqtt.Client:
    """A paho client with the site's login and TLS."""
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    _secure(client, config)
    return client


def make_sink_client(config: BrokerConfig, client_id: str) -> ReadAheadClient:
    """A client for `Link`, whose session persists."""
    client = ReadAheadClient(mqtt.CallbackAPIVersion.VERSION2, client_id, clean_session=False)
    _secure(client, config)
    return client


def _secure(client: mqtt.Client, config: BrokerConfig) -> None:
    if config.username:
        password = read_secret(config.password_file) if config.password_file else None
        client.username_pw_set(config.username, password)
    if config.tls:
        client.tls_set_context(_tls_context(config))


def _tls_context(config: BrokerConfig) -> ssl.SSLContext:
    if config.cert_file:
        check_private(config.key_file or config.cert_file)
    try:
        context = ssl.create_default_context(cafile=config.ca_file)
        if config.cert_file:
            context.load_cert_chain(config.cert_file, config.key_file, password="")
    except OSError as error:
        files = ", ".join(str(f) for f in (config.ca_file, config.cert_file, config.key_file) if f)
        raise InputError(f"broker: cannot load {files} as unencrypted PEM: {error}") from None
    return context


class Link:
    """Set the three callbacks, then call `wait` in a loop. Only `wake` is for other threads."""

    on_ready: Callable[[], None]  # connected and subscribed
    on_trouble: Callable[[str], None]
    on_message: Callable[[str, bytes, bool], None]

    def __init__(
        self,
        client: ReadAheadClient,
        address: tuple[str, int],
        will: Message,
        subscriptions: dict[str, int],
        stale: Iterable[str] = (),
    ) -> None:
        """`stale` are filters that the broker may still hold from an earlier run."""
        self._client = client
        self._where = f"the broker at {address[0]}:{address[1]}"
        self._will = will
        self._subscriptions = list(subscriptions.items())
        self._stale = list(stale)
        self._unanswered = 0  # subscribe packets
        self._dialling: threading.Thread | None = None
        self._dial_error: Exception | None = None
        self._dial_at = 0.0
        self._retry_s = RETRY_S[0]
        self._received = 0
        self._wake_in, self._wake_out = socket.socketpair()
        self._wake_out.setblocking(False)
        client.will_set(will.topic, will.payload, qos=1, retain=True)
        client.on_connect = self._connected
        client.on_subscribe = self._subscribed
        client.on_disconnect = self._disconnected
        client.on_message = self._message
        client.connect_async(*address, keepalive=KEEPALIVE_S)

    def wake(self) -> None:
        with suppress(OSError):  # it is full of wake-ups already, or closed
            self._wake_out.send(b".")

    def wait(self, timeout_s: float) -> None:
        """Do the network's work for up to about `timeout_s`, or until something has come."""
        client = self._client
        sock = self._socket()
        if sock is None:
            timeout_s = min(timeout_s, RETRY_S[0])
        unread = sock is not None and client.has_unread
        readable, writable, _ = select.select(
            [self._wake_in, sock] if sock else [self._wake_in],
            [sock] if sock and client.want_write() else [],
            [],
            0 if unread else max(0, timeout_s),
        )
        if self._wake_in in readable:
            self._wake_in.recv(4096)
        if unread or sock in readable:
            self._read()
        if writable:
            client.loop_write()
        if sock:
            client.loop_misc()

    def publish(self, messages: Iterable[Message]) -> None:
        """Send now or never: whatever matters is retained, confirmed or asked for again."""
        if self._dialling is None and self._client.is_connected():
            for topic, payload, retain in messages:
                self._client.publish(topic, payload, retain=retain)

    def close(self) -> None:
        if self._dialling is None and self._client.is_connected():
            self._client.on_disconnect = None
            self.publish([self._will])
            self._client.disconnect()
        self._wake_in.close()
        self._wake_out.close()

    def _socket(self) -> Any:
        """The open socket, or None while a new one is being dialled."""
        if self._dialling:
            if self._dialling.is_alive():
                return None
            self._dialling = None
            if self._dial_error:
                self._fail(f"cannot reach {self._where}: {self._dial_error}")
        sock = self._client.socket()
        if sock is None and time.monotonic() >= self._dial_at:
            # Looking up a name and shaking hands can block for many seconds.
            self._dialling = threading.Thread(target=self._dial, name="dial", daemon=True)
            self._dialling.start()
        return sock

    def _dial(self) -> None:
        self._dial_error = None
        try:
            self._client.reconnect()
        except Exception as error:
            self._dial_error = error
        self.wake()

    def _read(self) -> None:
        until = time.monotonic() + READ_SLICE_S
        while True:
            before = self._received
            self._client.loop_read()
            if self._received == before or time.monotonic() > until:
                return

    def _fail(self, trouble: str) -> None:
        self._dial_at = time.monotonic() + self._retry_s
        self._retry_s = min(2 * self._retry_s, RETRY_S[1])
        self.on_trouble(trouble)

    def _connected(self, client: mqtt.Client, _: Any, flags: Any, reason: Any, __: Any) -> None:
        if reason.is_failure:
            self._fail(f"{self._where} refuses us: {reason}; check username and password_file")
            return
        for first in range(0, len(self._stale), FILTERS_PER_PACKET):
            client.unsubscribe(self._stale[first : first + FILTERS_PER_PACKET])
        firsts = range(0, len(self._subscriptions), FILTERS_PER_PACKET)
        for first in firsts:
            client.subscribe(self._subscriptions[first : first + FILTERS_PER_PACKET])
        self._unanswered = len(firsts)
        if not firsts:
            self._ready()

    def _subscribed(self, client: Any, _: Any, mid: int, reasons: list[Any], __: Any) -> None:
        if refused := sum(reason.is_failure for reason in reasons):
            log.error("%s refused %d subscriptions; check its topic rights", self._where, refused)
        self._unanswered -= 1
        if self._unanswered == 0:
            self._ready()

    def _ready(self) -> None:
        self._retry_s = RETRY_S[0]
        log.info("connected to %s", self._where)
        self.on_ready()

    def _disconnected(self, *_: Any) -> None:
        if self._dialling is None and time.monotonic() >= self._dial_at:
            self._fail(f"lost {self._where}")

    def _message(self, client: Any, _: Any, message: mqtt.MQTTMessage) -> None:
        self._received += 1
        self.on_message(message.topic, bytes(message.payload), message.retain)
