"""Runs a fleet in real time, with one MQTT connection for each node, all on the caller's thread."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from paho.mqtt.client import Client

from motewise.core import protocol
from motewise.core.errors import InputError
from motewise_sink.runtime.mqtt_client import Poller
from motewise_tools.simulation.fleet import Fleet
from motewise_tools.simulation.labels import Labeller

LABELLER = ""  # the name of its connection, which no node can have
KEEPALIVE_S = 60
TEND_S = 0.1
REDIAL_S = 1.0
DIALS_AT_ONCE = 50  # a broker's queue of new connections is short
SPARE_FILES = 64


class LiveFleet:
    """`make_client` gives a paho client with the login of a node, or of LABELLER."""

    def __init__(
        self,
        fleet: Fleet,
        address: tuple[str, int],
        make_client: Callable[[str], Client],
        labeller: Labeller | None = None,
    ) -> None:
        self.fleet = fleet
        self.online: set[str] = set()
        self.sent = 0
        self._labeller = labeller
        self._address = address
        self._where = f"the broker at {address[0]}:{address[1]}"
        names = [*fleet.nodes, LABELLER] if labeller else fleet.nodes
        self._make_client = make_client
        self._clients = {name: self._new_client(name) for name in names}
        self._reached = False
        self._refusal: str | None = None
        self._replies: list[bytes] = []
        self._tend_at = self._dial_at = 0.0
        self._offset = time.time() - time.monotonic()

    def __enter__(self) -> Self:
        _allow_open_files(len(self._clients) + SPARE_FILES)
        self._poller = Poller()
        return self

    def __exit__(self, *error: object) -> None:
        for client in self._clients.values():
            if sock := client.socket():
                sock.close()
        self._poller.close()

    def now(self) -> float:
        """Unix time that never steps, as a node's uptime never does."""
        return time.monotonic() + self._offset

    def step(self) -> None:
        """Do what is due, waiting up to TEND_S for it."""
        if self.now() >= self._tend_at:
            self._tend()
        self._poller.poll(self._clients.values(), min(self.fleet.due, self._tend_at) - self.now())
        if self._refusal:
            raise InputError(self._refusal)
        for name, topic, payload in self.fleet.advance(self.now()):
            if name in self.online:
                self._clients[name].publish(topic, payload)
                self.sent += 1

    def _tend(self) -> None:
        now, dials = self.now(), 0
        self._tend_at = now + TEND_S
        for name, client in self._clients.items():
            if name != LABELLER and not self.fleet.alive(name):
                self._cut(name)
            elif not client.socket() and dials < DIALS_AT_ONCE and now >= self._dial_at:
                dials += 1
                self._dial(client)
        if self._labeller and LABELLER in self.online:
            while self._replies:
                self._labeller.receive(self._replies.pop())
            for topic, payload in self._labeller.advance(now):
                self._clients[LABELLER].publish(topic, payload)

    def _dial(self, client: Client) -> None:
        try:
            client.connect(*self._address, KEEPALIVE_S)
        except (OSError, UnicodeError) as error:
            if not self._reached:
                raise InputError(
                    f"cannot reach {self._where}: {error}; start it, or `motewise sink` if it is"
                    " the sink's own"
                ) from None
            self._dial_at = self.now() + REDIAL_S

    def _cut(self, name: str) -> None:
        """Hang up without a goodbye, so that the broker publishes the last will."""
        if sock := self._clients[name].socket():
            sock.close()
            self._closed(self._clients[name], name)
            self._clients[name] = self._new_client(name)

    def _new_client(self, name: str) -> Client:
        client = self._make_client(name)
        client.user_data_set(name)
        if name != LABELLER:
            client.will_set(self._status_topic(name), b"offline", retain=True)
        client.on_connect, client.on_subscribe = self._connected, self._subscribed
        client.on_message, client.on_disconnect = self._message, self._closed
        return client

    def _status_topic(self, name: str) -> str:
        return protocol.up_topic(self.fleet.root, name, "status")

    def _connected(self, client: Client, name: str, _: Any, reason: Any, __: Any) -> None:
        self._reached = True
        if reason.is_failure:
            self._refusal = (
                f"{self._where} refuses {name or 'the labeller'}: {reason}; check the login,"
                " and restart the broker if the login is new"
            )
        elif self._labeller and name == LABELLER:
            client.subscribe(self._labeller.replies)
        else:
            client.subscribe(protocol.down_topic(self.fleet.root, name, "+"))

    def _subscribed(self, client: Client, name: str, *_: Any) -> None:
        self.online.add(name)
        if name != LABELLER:
            client.publish(self._status_topic(name), b"online", retain=True)
            self.fleet.connected(name, self.now())

    def _message(self, client: Client, name: str, message: Any) -> None:
        if name == LABELLER:
            self._replies.append(message.payload)
        else:
            self.fleet.receive(message.topic, message.payload, self.now())

    def _closed(self, client: Client, name: str, *_: Any) -> None:
        self.online.discard(name)
        if name != LABELLER:
            self.fleet.disconnected(name)


def _allow_open_files(needed: int) -> None:
    with suppress(ImportError):  # Windows has no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= hard < needed:
            raise InputError(f"this system allows {hard} open files, and the nodes need {needed}")
        if 0 <= soft < needed:
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
