"""What `rename` and `retire` do. The sink may be running or not."""

import time
import tomllib
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import tomlkit

from motewise.core.errors import InputError
from motewise_sink.config import Site
from motewise_sink.config.fields import check_class
from motewise_sink.config.site_file import find_site, load_site, site_of
from motewise_sink.edits import ledger
from motewise_sink.edits.check import check_edit
from motewise_sink.edits.names import Kind, Name, Rename
from motewise_sink.edits.renames import finish_renames
from motewise_sink.store import Store, imports, renaming
from motewise_sink.store.lock import sole_sink
from motewise_sink.store.opening import open_store
from motewise_tools.site.setup.files import Plan, text_of
from motewise_tools.site.setup.renamed_text import renamed_text
from motewise_tools.terminal import working

WAIT_FOR_SINK_S = 600
POLL_S = 0.2


def rename(path: Path, kind: Kind, old: str, new: str, zone: str | None) -> list[str]:
    """Returns what to tell the user."""
    change = begin_rename(path, kind, old, new, zone)
    file, site = find_site(path), load_site(path)
    with open_store(site) as store:
        _await_store(site, store)
        if ledger.pending_renames(store, site):
            return [
                "the running sink will rename it once it accepts the file",
                *_still_refused(site, store),
            ]
        lines = [f"the {kind} {old} is now {new}, with its labels, history and learning"]
        return lines + _next_steps(site, file.parent, change) + _still_refused(site, store)


def begin_rename(path: Path, kind: Kind, old: str, new: str, zone: str | None) -> Rename:
    """Change the files. The store follows when a sink takes the site file up."""
    file, site = find_site(path), load_site(path)
    change = Rename(_name(site, kind, old, zone), new)
    with open_store(site) as store:
        if change not in ledger.pending_renames(store, site):
            _check(site, store, change)
            text = renamed_text(text_of(file), site, change)
            site_of(tomllib.loads(text), file.parent.absolute())  # for its errors
            plan = _plan_node(site, file.parent, change)
            plan.extend(file, text)  # last: until it is written, nothing has been renamed
            ledger.announce(store, site, change)
            plan.write()
    file.touch()  # a running sink reads it again, even if it is the same
    return change


def retire(path: Path, kind: Kind, old: str, zone: str | None) -> list[str]:
    file, site = find_site(path), load_site(path)
    name = _name(site, kind, old, zone)
    if name.zone and not site.zones[name.zone].classes:
        raise InputError(f"first list the classes that stay, in `classes` of {name.zone}")
    if name.is_in(site):
        raise InputError(f"first take the {kind} {old} out of {file}")
    with open_store(site) as store:
        if not _is_stored(site, store, name):
            raise InputError(f"the store knows no {kind} {old!r}")
        ledger.retire(store, name)
        file.touch()  # a running sink tries the file again
        kept = f"the {kind} {old} is retired; what is stored of it stays, should it come back"
        return [kept, *_still_refused(site, store)]


def _name(site: Site, kind: Kind, name: str, zone: str | None) -> Name:
    if kind == "class":
        return Name(kind, name, site.zone_or_only(zone))
    if zone is not None:
        raise InputError(f"--zone is for a class; a {kind} has one name throughout the site")
    return Name(kind, name)


def _check(site: Site, store: Store, change: Rename) -> None:
    old, new = change.old, change.target
    if old.kind == "class":
        check_class(new.name)
    for earlier in ledger.pending_renames(store, site):
        if old in (earlier.target, Name("zone", earlier.old.zone or "")):
            raise InputError(f"first finish renaming {earlier.old.name}: give that command again")
    if old == new:
        raise InputError("the new name is the same as the old")
    if old.is_in(site) and new.is_in(site):
        raise InputError(
            f"the site has a {old.kind} {new.name} already; to merge {old.name} into it, first"
            f" take {old.name} out of the site file"
        )
    if not old.is_in(site) and not _is_stored(site, store, old):
        raise InputError(f"neither the site nor its store has a {old.kind} {old.name!r}")
    if not old.is_in(site) and not change.is_made_in(site):
        raise InputError(f"the site has no {old.kind} {new.name!r} to take over from {old.name}")
    if old.zone and not site.zones[old.zone].classes:
        for other in set(store.labelled_classes(old.zone)) - {old.name, new.name}:
            if other.casefold() == new.name.casefold():
                raise InputError(f"the zone spells that class {other!r}")


def _is_stored(site: Site, store: Store, name: Name) -> bool:
    if name.zone:
        return name.name in store.labelled_classes(ledger.stored_zones(store, site)[name.zone])
    accepted = ledger.accepted(store) or {}
    if name.kind == "zone":
        return bool(store.extent(name.name) or store.labelled_classes(name.name))
    zones = renaming.labelled_zones(store)
    imported = (source for zone in zones for source, _ in imports.channels(store, zone))
    listed = (source for sources in accepted.values() for source in sources)
    return store.last_heard(name.name) is not None or name.name in {*imported, *listed}


def _plan_node(site: Site, folder: Path, change: Rename) -> Plan:
    """A node's login and file under its new name. The old stay, for the board still uses them."""
    plan, old, new = Plan(), change.old.name, change.new
    if change.old.kind != "source":
        return plan
    if (path := site.broker.logins_file) and path.exists():
        logins: Any = tomlkit.parse(text_of(path))
        if old in logins["passwords"] and "." not in new:
            logins["passwords"].setdefault(new, str(logins["passwords"][old]))
            if old in logins.get("keys", ()):
                logins["keys"].setdefault(new, str(logins["keys"][old]))
            plan.extend(path, tomlkit.dumps(logins), private=True)
    if text := text_of(folder / "nodes" / f"{old}.toml"):
        node: Any = tomlkit.parse(text)
        node["name"] = new
        if node.get("broker", {}).get("user") == old:
            node["broker"]["user"] = new
        plan.create(folder / "nodes" / f"{new}.toml", tomlkit.dumps(node), private=True)
    return plan


def _await_store(site: Site, store: Store) -> None:
    """Do the store's part, or have the running sink do it."""
    give_up = time.monotonic() + WAIT_FOR_SINK_S
    with working("Renaming in the store"):
        while ledger.pending_renames(store, site):
            with ExitStack() as stack:
                try:
                    stack.enter_context(sole_sink(site.store.path))
                except InputError:
                    pass
                else:
                    finish_renames(site, store, time.time())
                    return
            if _still_refused(site, store):
                return
            if time.monotonic() > give_up:
                raise InputError(
                    "the running sink has not finished the renaming yet; see `motewise status`."
                    " It goes on by itself, at the latest when the sink is restarted"
                )
            time.sleep(POLL_S)


def _still_refused(site: Site, store: Store) -> list[str]:
    try:
        check_edit(site, store)
    except InputError as error:
        return [f"the site file is still refused: {error}"]
    return []


def _next_steps(site: Site, folder: Path, change: Rename) -> list[str]:
    if change.old.kind == "zone":
        return ["Its MQTT topics and its entities in Home Assistant follow the new name"]
    if change.old.kind == "class":
        return ["Change the name in automations that wait for it"]
    if any(change.new in zone.nodes for zone in site.zones.values()):
        node_file = folder / "nodes" / f"{change.new}.toml"
        how = f": motewise flash {node_file}" if node_file.exists() else ""
        return [f"The board is not heard until it has the new name{how}"]
    return []
