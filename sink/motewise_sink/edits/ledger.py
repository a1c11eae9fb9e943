"""What the store knows of the site file: the last that ran, and what was said of edits since."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from motewise.core.errors import InputError
from motewise_sink.config import Site
from motewise_sink.edits.names import Kind, Name, Rename, source_names
from motewise_sink.messages import millis
from motewise_sink.store import Store, StoreError, StoreReader

_ACCEPTED, _RETIRED, _RENAMES = "accepted sources", "retired", "renames"
_RENAMED_ZONES = "renamed zones"
PAST_RENAMES = "past renames in"  # a zone's name follows
KEPT_RENAMES = 8


class PastRename(msgspec.Struct):
    kind: Kind
    old: str
    new: str
    at: int  # Unix milliseconds


def accepted(store: StoreReader) -> dict[str, list[str]] | None:
    """The sources of each zone, as a sink last ran them. Format 1 does not say."""
    return _read(store, _ACCEPTED, dict[str, list[str]])


def retired(store: StoreReader) -> list[Name]:
    return _read(store, _RETIRED, list[Name]) or []


def pending_renames(store: StoreReader, site: Site) -> list[Rename]:
    """Those that the site file has followed, and the store has not. Zones come first."""
    made = [each for each in _read(store, _RENAMES, list[Rename]) or () if each.is_made_in(site)]
    return sorted(made, key=lambda rename: rename.old.kind != "zone")


def stored_zones(store: StoreReader, site: Site) -> dict[str, str]:
    """The name that the store still has for each of the site's zones."""
    renames = (each for each in pending_renames(store, site) if each.old.kind == "zone")
    return {zone: zone for zone in site.zones} | {each.new: each.old.name for each in renames}


def past_renames(store: StoreReader, zone: str) -> list[PastRename]:
    """The latest of the zone, its classes and its sources, newest first."""
    return _read(store, f"{PAST_RENAMES} {zone}", list[PastRename]) or []


def renamed_zones(store: StoreReader) -> dict[str, str]:
    """The last name of each zone, by each of its earlier ones."""
    return _read(store, _RENAMED_ZONES, dict[str, str]) or {}


def retire(store: Store, name: Name) -> None:
    """Its absence from the site file is meant. All that is stored of it stays."""
    _write(store, {_RETIRED: list(dict.fromkeys([*retired(store), name]))})


def announce(store: Store, site: Site, rename: Rename) -> None:
    """Before the site file changes, so that whoever finds the file changed can finish."""
    _write(store, {_RENAMES: [*pending_renames(store, site), rename]})


def record_rename(store: Store, rename: Rename, zones: Iterable[str], now: float) -> None:
    """Within the transaction that ends it."""
    past = PastRename(rename.old.kind, rename.old.name, rename.new, millis(now))
    facts: dict[str, Any] = {
        f"{PAST_RENAMES} {zone}": [past, *past_renames(store, zone)][:KEPT_RENAMES]
        for zone in zones
    }
    if past.kind == "zone":
        names = renamed_zones(store) | {past.old: past.new}
        facts[_RENAMED_ZONES] = {
            old: past.new if last == past.old else last
            for old, last in names.items()
            if old != past.new
        }
    store.write_facts(_encoded(facts))


def close_rename(store: Store, site: Site, rename: Rename) -> None:
    """Within the transaction that ends it."""
    old, new, zones = rename.old.name, rename.new, accepted(store)
    gone = [name for name in retired(store) if name != rename.old]
    if rename.old.kind == "zone":
        zones = zones and {new if zone == old else zone: own for zone, own in zones.items()}
        gone = [Name(name.kind, name.name, new) if name.zone == old else name for name in gone]
    elif rename.old.kind == "source":
        zones = zones and {z: [new if s == old else s for s in own] for z, own in zones.items()}
    rest = [each for each in pending_renames(store, site) if each != rename]
    store.write_facts(_encoded({_ACCEPTED: zones, _RETIRED: gone, _RENAMES: rest}))


def accept(store: Store, site: Site) -> None:
    """A sink now runs this site."""
    facts = {
        _ACCEPTED: source_names(site),
        _RETIRED: [name for name in retired(store) if not name.is_in(site)],
    }
    if list(facts.values()) != [accepted(store), retired(store)]:
        with suppress(InputError):  # a full disk must not keep the sink from answering
            _write(store, facts)


def _read(store: StoreReader, fact: str, kind: Any) -> Any:
    stored = store.fact(fact)
    return stored and msgspec.json.decode(stored, type=kind | None)


def _encoded(facts: dict[str, Any]) -> dict[str, bytes]:
    return {name: msgspec.json.encode(value) for name, value in facts.items()}


def _write(store: Store, facts: dict[str, Any]) -> None:
    try:
        with store.transaction():
            store.write_facts(_encoded(facts))
    except StoreError as error:
        raise InputError(f"cannot write the store {store.path}: {error}") from None
