"""Opens one session after another, and raises the alert while none can be had."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

from motewise_sink.adapters.entities.client import TokenRefused
from motewise_sink.adapters.entities.news import Ended, News, Progress, Request, Resumed
from motewise_sink.adapters.entities.session import Session
from motewise_sink.adapters.entities.states import entities_read
from motewise_sink.gateway.adapter import Host

RETRY_S = 1, 2, 5, 10  # after a session's end, and after each that fails
ALERT_AFTER_S = 120  # without the link; a restart of Home Assistant is no fault
ALERT = "home_assistant"

Connect = Callable[[Request], Session]


class Link:
    def __init__(self, gateway: Host, connect: Connect) -> None:
        self.due = -math.inf  # when to `open`
        self.is_live = False  # a session has caught up
        self._config, self._entities = gateway.site.home_assistant, entities_read(gateway.site)
        self._gateway, self._alerts, self._connect = gateway, gateway.alerts, connect
        self._session: Session | None = None
        self._failures = 0
        self._lost_at = -math.inf
        self._tried = self._refused = math.nan  # tokens, by when they were saved

    def open(self, progress: Progress, now: float) -> None:
        """A token that was refused is not sent again, as Home Assistant may ban its sender."""
        self._tried, self.due = self._token_saved_at(), now + RETRY_S[-1]
        if self._tried != self._refused:
            self._session = self._connect(Request(self._config, self._entities, progress, now))
            self.due = math.inf

    def hang_up(self, until: float) -> None:
        if self._session:
            self._session.close()
        self._session, self.is_live, self.due = None, False, until

    def news(self, now: float) -> Iterator[News]:
        """What has come so far."""
        if session := self._session:
            for _ in range(session.news.qsize()):
                news = session.news.get_nowait()
                if isinstance(news, Resumed):
                    self.is_live, self._failures = True, 0
                    self._alerts.set(ALERT, None, now)
                    self._gateway.set_link("home_assistant", True, now)
                elif isinstance(news, Ended):
                    self._end(news.error, now)
                yield news

    def _end(self, error: Exception, now: float) -> None:
        if self.is_live:
            self._lost_at = now
        self.hang_up(now + RETRY_S[min(self._failures, len(RETRY_S) - 1)])
        self._failures += 1
        self._gateway.set_link("home_assistant", False, now)
        if isinstance(error, TokenRefused):
            self._refused = self._tried
            self._alerts.set(ALERT, f"{error}, and save it in {self._config.token_file}", now)
        elif abs(now - self._lost_at) >= ALERT_AFTER_S:
            self._alerts.set(ALERT, str(error), now)

    def _token_saved_at(self) -> float:
        with suppress(OSError):
            if self._config.token_file:
                return self._config.token_file.stat().st_mtime
        return math.nan
