"""paho clients with a site's login and TLS, and the one loop that drives them.

paho's network thread is not used: it can die while the client still claims to be connected.
"""

import selectors
import socket
import ssl
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import CallbackAPIVersion, Client

from motewise.core.errors import InputError
from motewise_sink.config import BrokerConfig
from motewise_sink.config.secret_files import check_private, read_secret

KEEPALIVE_CHECK_S = 0.5


def make_client(config: BrokerConfig, session: str = "") -> Client:
    """With a `session` for its client id, the broker keeps its subscriptions while it is away."""
    client = Client(CallbackAPIVersion.VERSION2, session, clean_session=not session)
    if config.username:
        password = read_secret(config.password_file) if config.password_file else None
        client.username_pw_set(config.username, password)
    if config.tls:
        client.tls_set_context(_tls_context(config))
    return client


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


class Poller:
    """Drives any number of clients from one thread. Only `wake` is for other threads."""

    def __init__(self, read: Callable[[Client], object] = Client.loop_read) -> None:
        self._read = read
        self._selector = selectors.DefaultSelector()
        self._watched: dict[Any, int] = {}  # events, by socket
        self._keepalive_at = 0.0
        self._wake_in, self._wake_out = socket.socketpair()
        self._wake_out.setblocking(False)
        self._selector.register(self._wake_in, selectors.EVENT_READ)

    def wake(self) -> None:
        with suppress(OSError):  # it is full of wake-ups already, or closed
            self._wake_out.send(b".")

    def poll(self, clients: Iterable[Client], timeout_s: float) -> None:
        """Wait up to `timeout_s` for the network, and do its work. Callbacks run meanwhile."""
        connected: dict[Any, Client] = {sock: c for c in clients if (sock := c.socket())}
        self._watch(connected)
        # What TLS has decrypted already does not show on the socket.
        unread = [c for s, c in connected.items() if isinstance(s, ssl.SSLSocket) and s.pending()]
        for key, events in self._selector.select(0 if unread else max(0, timeout_s)):
            if key.fileobj is self._wake_in:
                self._wake_in.recv(4096)
                continue
            if events & selectors.EVENT_WRITE:
                connected[key.fileobj].loop_write()
            if events & selectors.EVENT_READ:
                unread.append(connected[key.fileobj])
        for client in unread:
            self._read(client)
        if time.monotonic() >= self._keepalive_at:
            self._keepalive_at = time.monotonic() + KEEPALIVE_CHECK_S
            for client in connected.values():
                client.loop_misc()

    def close(self) -> None:
        for each in (self._selector, self._wake_in, self._wake_out):
            each.close()

    def _watch(self, connected: dict[Any, Client]) -> None:
        for sock in self._watched.keys() - connected.keys():  # first, as numbers are used again
            self._selector.unregister(sock)
            del self._watched[sock]
        for sock, client in connected.items():
            events = selectors.EVENT_READ | selectors.EVENT_WRITE * client.want_write()
            if sock not in self._watched:
                self._selector.register(sock, events)
            elif events != self._watched[sock]:
                self._selector.modify(sock, events)
            self._watched[sock] = events
