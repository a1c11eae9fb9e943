"""The sink's connection to the broker, which is dialled again whenever it is lost."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from paho.mqtt import client as mqtt

from motewise_sink.messages import Message
from motewise_sink.runtime.mqtt_client import Poller

log = logging.getLogger(__name__)

KEEPALIVE_S = 30
RETRY_S = (0.1, 5.0)  # the first and the longest wait
READ_SLICE_S = 0.005  # reading stops this often, for what it has read and answers that are due
FILTERS_PER_PACKET = 50

_T = TypeVar("_T")


class BrokerLink:
    """Set the three callbacks, then call `wait` in a loop. Only `wake` is for other threads."""

    on_ready: Callable[[], None]  # connected and subscribed
    on_trouble: Callable[[str], None]
    on_message: Callable[[str, bytes, bool], None]

    def __init__(
        self,
        client: mqtt.Client,
        address: tuple[str, int],
        will: Message,
        subscriptions: dict[str, int],
        stale: Iterable[str] = (),
    ) -> None:
        """`stale` are filters that the broker may still hold from an earlier run."""
        self._client = client
        self._where = f"the broker at {address[0]}:{address[1]}"
        self._will = will
        self._subscriptions = subscriptions
        self._stale = set(stale)
        self._unanswered: set[int | None] = set()  # the subscribe packets of a new connection
        self._dialling: threading.Thread | None = None
        self._dial_error: Exception | None = None
        self._dial_at = 0.0
        self._retry_s = RETRY_S[0]
        self._received = 0
        self._inbox: list[tuple[str, bytes, bool]] = []
        self._poller = Poller(self._read)
        client.will_set(will.topic, will.payload, qos=1, retain=True)
        client.on_connect = self._connected
        client.on_subscribe = self._subscribed
        client.on_disconnect = self._disconnected
        client.on_message = self._message
        client.connect_async(*address, keepalive=KEEPALIVE_S)

    def wake(self) -> None:
        self._poller.wake()

    def wait(self, timeout_s: float) -> None:
        """Do the network's work for up to about `timeout_s`, or until something has come."""
        if self._is_open():
            self._poller.poll([self._client], timeout_s)
        else:
            self._poller.poll([], min(timeout_s, RETRY_S[0]))

    def publish(self, messages: Iterable[Message]) -> None:
        """Send now or never: whatever matters is retained, confirmed or asked for again."""
        if self._is_connected():
            for topic, payload, retain in messages:
                self._client.publish(topic, payload, retain=retain)

    def resubscribe(self, subscriptions: dict[str, int], afresh: Collection[str]) -> None:
        """Change to these. The broker sends again what it retains on the topics in `afresh`."""
        before, self._subscriptions = self._subscriptions, subscriptions
        gone = before.keys() - subscriptions.keys()
        self._stale = (self._stale | gone) - subscriptions.keys()
        if self._is_connected():
            new = {t: q for t, q in subscriptions.items() if before.get(t) != q or t in afresh}
            self._subscribe(new, gone)

    def close(self) -> None:
        if self._is_connected():
            self._client.on_disconnect = None
            self.publish([self._will])
            self._client.disconnect()
        self._poller.close()

    def _is_connected(self) -> bool:
        return self._dialling is None and self._client.is_connected()

    def _is_open(self) -> bool:
        """If not, a new connection is dialled when it is time to."""
        if self._dialling:
            if self._dialling.is_alive():
                return False
            self._dialling = None
            if error := self._dial_error:
                self._fail(f"cannot reach {self._where}: {getattr(error, 'strerror', 0) or error}")
        sock = self._client.socket()
        if sock is None and time.monotonic() >= self._dial_at:
            # Looking up a name and shaking hands can block for many seconds.
            self._dialling = threading.Thread(target=self._dial, name="dial", daemon=True)
            self._dialling.start()
        return sock is not None

    def _dial(self) -> None:
        self._dial_error = None
        try:
            self._client.reconnect()
        except Exception as error:
            self._dial_error = error
        self.wake()

    def _read(self, client: mqtt.Client) -> None:
        """paho reads one packet a call. Messages are handed on in runs, which suits the caches."""
        until = time.monotonic() + READ_SLICE_S
        while True:
            before = self._received
            client.loop_read()
            if self._received == before or time.monotonic() > until:
                break
        self._hand_on()

    def _hand_on(self) -> None:
        inbox, self._inbox = self._inbox, []
        for message in inbox:
            self.on_message(*message)

    def _fail(self, trouble: str) -> None:
        self._hand_on()
        self._dial_at = time.monotonic() + self._retry_s
        self._retry_s = min(2 * self._retry_s, RETRY_S[1])
        self.on_trouble(trouble)

    def _connected(self, client: mqtt.Client, _: Any, flags: Any, reason: Any, __: Any) -> None:
        if reason.is_failure:
            self._fail(f"{self._where} refuses us: {reason}; check username and password_file")
            return
        self._unanswered = self._subscribe(self._subscriptions, self._stale)
        if not self._unanswered:
            self._ready()

    def _subscribe(self, wanted: dict[str, int], unwanted: set[str]) -> set[int | None]:
        """Returns the ids of the subscribe packets."""
        for packet in _packets(list(unwanted)):
            self._client.unsubscribe(packet)
        return {self._client.subscribe(packet)[1] for packet in _packets(list(wanted.items()))}

    def _subscribed(self, client: Any, _: Any, mid: int, reasons: list[Any], __: Any) -> None:
        if refused := sum(reason.is_failure for reason in reasons):
            log.error("%s refused %d subscriptions; check its topic rights", self._where, refused)
        if self._unanswered == {mid}:
            self._ready()
        self._unanswered.discard(mid)

    def _ready(self) -> None:
        self._hand_on()
        self._retry_s = RETRY_S[0]
        log.info("connected to %s", self._where)
        self.on_ready()

    def _disconnected(self, *_: Any) -> None:
        if self._dialling is None and time.monotonic() >= self._dial_at:
            self._fail(f"lost {self._where}")

    def _message(self, client: Any, _: Any, message: mqtt.MQTTMessage) -> None:
        self._received += 1
        self._inbox.append((message.topic, bytes(message.payload), message.retain))
        if message.qos:  # paho acknowledges it as soon as this returns
            self._hand_on()


def _packets(filters: list[_T]) -> list[list[_T]]:
    firsts = range(0, len(filters), FILTERS_PER_PACKET)
    return [filters[first : first + FILTERS_PER_PACKET] for first in firsts]
