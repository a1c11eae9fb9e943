"""A short visit to a broker, for `discover` and `doctor`. It publishes nothing."""

import time
from collections.abc import Callable
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage

from motewise_sink.runtime.mqtt_client import Poller

STEP_S = 0.2


class Listener:
    """`connect` and `subscribe` return the broker's refusal or None, or raise OSError."""

    def __init__(
        self, client: Client, on_message: Callable[[MQTTMessage], None], timeout_s: float
    ) -> None:
        self._client, self._timeout_s = client, timeout_s
        self._replies: list[Any] = []
        client.on_connect = lambda _, __, flags, reason, ___: self._replies.append(reason)
        client.on_subscribe = lambda _, __, mid, reasons, ___: self._replies.extend(reasons)
        client.on_message = lambda _, __, message: on_message(message)

    def __enter__(self) -> Self:
        self._poller = Poller()
        return self

    def __exit__(self, *error: object) -> None:
        self._client.disconnect()
        self._poller.close()

    def connect(self, address: tuple[str, int]) -> str | None:
        try:
            self._client.connect(*address)
        except UnicodeError as error:
            raise OSError(error) from None
        return self._refusal()

    def subscribe(self, topic: str) -> str | None:
        self._client.subscribe(topic)
        return self._refusal()

    def listen(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Returns whether the connection still holds."""
        end = time.monotonic() + seconds
        while self._client.socket() and not until() and (left_s := end - time.monotonic()) > 0:
            self._poller.poll([self._client], min(left_s, STEP_S))
        return self._client.socket() is not None

    def _refusal(self) -> str | None:
        self.listen(self._timeout_s, until=lambda: self._replies)
        if not self._replies:
            raise ConnectionError("it does not answer as MQTT does; check the port, and TLS")
        reply = self._replies.pop()
        return str(reply) if reply.is_failure else None
