"""The thread that hands a sink each new version of its site, and tells of a refusal."""

import logging
import threading
import time
from contextlib import suppress
from typing import Protocol, Self

from motewise.core.errors import InputError
from motewise_sink.config import Site
from motewise_sink.config.watched import WatchedSite
from motewise_sink.runtime import garbage

log = logging.getLogger(__name__)

POLL_S = 0.25


class Reloadable(Protocol):
    def check(self, site: Site) -> None: ...

    def reload(self, site: Site) -> None: ...

    def alert(self, kind: str, text: str | None) -> None: ...


class Reloader:
    """Watches while its `with` block runs."""

    def __init__(self, watched: WatchedSite, sink: Reloadable) -> None:
        self._watched, self._sink = watched, sink
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="reloader", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._stopping.wait(POLL_S):
            with suppress(ConnectionError, TimeoutError):  # the gateway has stopped, or is busy
                self.poll(time.monotonic())

    def poll(self, now: float) -> None:
        """`now` is of any steady clock."""
        try:
            if (site := self._watched.poll(now)) is None:
                return
            self._sink.check(site)
            self._watched.refuse()  # should it fail from here on, each try would stop a server
            self._sink.reload(site)
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                log.exception("a reload met a fault in Motewise")
            self._sink.alert("site", f"a change is refused, and the old site runs on: {error}")
        else:
            self._watched.accept(site)
            self._sink.alert("site", None)
            garbage.collect_set_aside()
            log.info("reloaded %s", self._watched.file)
