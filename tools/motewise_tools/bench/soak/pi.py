"""A sink's machine in virtual time: the product's gateway, store and adapters, with no socket."""

from pathlib import Path

from motewise_sink.adapters.power import PowerWatch
from motewise_sink.config import Site
from motewise_sink.config.watched import WatchedSite
from motewise_sink.edits.check import check_edit
from motewise_sink.gateway import Gateway
from motewise_sink.gateway.adapter import Adapter
from motewise_sink.runtime.clock import ClockWatch
from motewise_sink.runtime.reloader import Reloader
from motewise_sink.sink import site_adapters
from motewise_sink.store.opening import open_store
from motewise_sink.timekeeping.system_clock import SystemClock


class VirtualClock(SystemClock):
    def __init__(self, true: float) -> None:
        self.true = self.booted = true
        self.error_s = 0.0  # NTP has set it while this is 0

    def now(self) -> float:
        return self.true + self.error_s

    def steady(self) -> float:
        return self.true - self.booted

    def slept_s(self) -> float:
        return 0.0

    def boot(self) -> str:
        return str(self.booted)

    def synchronised(self) -> bool:
        return not self.error_s


class VirtualSink:
    """Started when it is made. It ends with `stop`, or with `lose_power`."""

    def __init__(self, folder: Path, clock: VirtualClock) -> None:
        watched = WatchedSite(folder)
        self._clock, self._reloader = clock, Reloader(watched, self)
        self.store = open_store(watched.site)
        self.check(watched.site)
        self.gateway = Gateway(watched.site, clock.now(), self.store)
        for adapter in self._adapters(self.gateway):
            self.gateway.attach(adapter)
        self.now = ClockWatch(self.gateway, clock).now
        self.gateway.connected(self.now())

    def stop(self) -> None:
        self.gateway.stop(self.now())
        self.gateway.close()
        self.store.close()

    def lose_power(self) -> None:
        """All that waited for a commit is gone."""
        self.store.close()

    def watch_site_file(self) -> None:
        self._reloader.poll(self._clock.steady())

    def check(self, site: Site) -> None:
        check_edit(site, self.store)

    def reload(self, site: Site) -> None:
        self.gateway.reload(site, self.now(), self._adapters)

    def alert(self, kind: str, text: str | None) -> None:
        self.gateway.alerts.set(kind, text, self.now())

    def _adapters(self, gateway: Gateway) -> list[Adapter]:
        return [*site_adapters(gateway), PowerWatch(gateway, self._clock.boot())]
