"""What the `label` commands share."""

import time
from pathlib import Path

from motewise.core.errors import InputError
from motewise_sink.config import Site
from motewise_sink.config.site_file import load_site
from motewise_sink.labels.commands import Command, LabelSpans, execute
from motewise_sink.labels.current import zone_classes
from motewise_sink.store import Store, StoreReader
from motewise_tools.site.typed_times import shown, span

ORIGIN = "command line"


def open_zone(path: Path, zone: str | None) -> tuple[Site, str]:
    site = load_site(path)
    if zone is None and len(site.zones) != 1:
        raise InputError(f"say which zone with --zone; the site has: {', '.join(site.zones)}")
    zone = next(iter(site.zones)) if zone is None else zone
    site.zone(zone)
    return site, zone


def classes_of(site: Site, zone: str) -> list[str]:
    with Store(site.store.path) as store:
        return zone_classes(store, site, zone)


def carry_out(site: Site, zone: str, command: Command, origin: str = ORIGIN) -> None:
    with Store(site.store.path) as store:
        reply = execute(store, site, zone, command, time.time(), origin)
    print(f"{zone}: {reply.text}")


def label_stretch(
    site: Site, zone: str, name: str | None, start: str | None, end: str | None, length: str | None
) -> None:
    first, last = span(start, end, length, time.time())
    carry_out(site, zone, LabelSpans([(first, last, name)]))
    print(f"from {shown(first)} to {shown(last)}")
    if name is not None and first < time.time() and not has_readings(site, zone, first, last):
        print("note: no readings are stored for that time, so it teaches nothing yet")


def has_readings(site: Site, zone: str, start: float, end: float) -> bool:
    with StoreReader(site.store.path) as history:
        return history.time_of_newest(zone, 1, end) >= start
