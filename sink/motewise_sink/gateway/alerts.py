"""Faults that last long enough for someone to go and look."""

import logging
from collections.abc import Callable, Iterable

from msgspec import Struct

from motewise_sink.messages import Message, envelope, millis

log = logging.getLogger(__name__)

Key = tuple[str, str | None, str | None]  # kind, source, channel


class Alert(Struct, frozen=True, omit_defaults=True):
    kind: str
    text: str
    since: int  # Unix milliseconds
    source: str | None = None
    channel: str | None = None

    @property
    def key(self) -> Key:
        return self.kind, self.source, self.channel


class Alerts:
    """The alerts of a zone or of the sink. Each change is logged and published, retained."""

    def __init__(self, topic: str, publish: Callable[[Message], None]) -> None:
        self.topic = topic
        self._publish = publish
        self._active: dict[Key, Alert] = {}

    @property
    def active(self) -> list[Alert]:
        return list(self._active.values())

    def get(self, key: Key) -> Alert | None:
        return self._active.get(key)

    def resume(self, alerts: Iterable[Alert]) -> None:
        """These were raised before a restart."""
        self._active = {alert.key: alert for alert in alerts}

    def set(self, kind: str, text: str | None, now: float) -> None:
        """Raise the one alert of a kind, or end it with None."""
        key = kind, None, None
        if text is None:
            self.replace({other: alert for other, alert in self._active.items() if other != key})
        elif key not in self._active or self._active[key].text != text:
            old = self._active.pop(key, None)
            self.replace(self._active | {key: Alert(kind, text, old.since if old else millis(now))})

    def replace(self, wanted: dict[Key, Alert]) -> None:
        """Make these the alerts. One that is already raised stays as it was."""
        if wanted.keys() == self._active.keys():
            return
        for key in wanted.keys() - self._active.keys():
            log.warning("alert: %s", wanted[key].text)
        for key in self._active.keys() - wanted.keys():
            log.info("over: %s", self._active[key].text)
        self._active = {key: self._active.get(key, alert) for key, alert in wanted.items()}
        self.publish()

    def publish(self) -> None:
        self._publish(Message(self.topic, envelope(alerts=self.active), retain=True))
