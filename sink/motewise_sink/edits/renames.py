"""Carries a rename out in the store. Only who holds the sink's lock may.

The history goes first, in steps that can be repeated. All else changes in one last transaction.
"""

import logging
from contextlib import suppress

from motewise.core.errors import InputError
from motewise.stream.renaming import Renaming
from motewise_sink.config import Site
from motewise_sink.edits import ledger
from motewise_sink.edits.names import Rename, source_names
from motewise_sink.store import Store, StoreError, import_log, renaming

log = logging.getLogger(__name__)

# Facts whose names end in a zone's or a source's.
ZONE_FACTS = ("past", "steady", "label entity of", "imports", "troubles", ledger.PAST_RENAMES)
SOURCE_FACTS = ("device", "numeric channels of")


def adopt(site: Site, store: Store, now: float) -> set[str]:
    """Bring the store into line with a site that is about to run. Returns the zones it changed."""
    changed = finish_renames(site, store, now)
    ledger.accept(store, site)
    return changed


def finish_renames(site: Site, store: Store, now: float) -> set[str]:
    changed: set[str] = set()
    for rename in ledger.pending_renames(store, site):
        what = f"the {rename.old.kind} {rename.old.name} to {rename.new}"
        log.info("renaming %s in the store", what)
        try:
            changed |= _carry_out(site, store, rename, now)
        except StoreError as error:
            raise InputError(
                f"the renaming of {what} is unfinished, as {store.path} cannot be written: {error}."
                " Mend that, and run the same `motewise rename` again"
            ) from None
    return changed


def _carry_out(site: Site, store: Store, rename: Rename, now: float) -> set[str]:
    kind, old, new = rename.old.kind, rename.old.name, rename.new
    if kind == "zone":
        zones = {new}
        renaming.rename_in_history(store, "zone", old, new)
    elif kind == "source":
        zones = {zone for zone, names in source_names(site).items() if new in names}
        renaming.rename_in_history(store, "source", old, new)
    else:
        zones = {rename.old.zone or ""}
    change = Renaming({old: new}, {}) if kind == "class" else Renaming({}, {old: new})
    for zone in zones if kind != "zone" else ():
        renaming.rewrite_answers(store, zone, change.answer)
    with store.transaction():
        if kind == "zone":
            renaming.rename_zone(store, old, new, ZONE_FACTS)
        elif kind == "source":
            renaming.rename_source(store, old, new, SOURCE_FACTS)
        for zone in zones:
            if kind == "class":
                renaming.rename_class(store, zone, old, new)
            if kind != "zone":
                _rewrite_learning(store, zone, change)
            store.write_facts({f"design {zone}": None})
        ledger.record_rename(store, rename, zones, now)
        ledger.close_rename(store, site, rename)
    return zones


def _rewrite_learning(store: Store, zone: str, change: Renaming) -> None:
    for entry in store.models(zone):
        if figures := store.model_figures(entry.version):
            store.write_figures(entry.version, change.figures(figures))
        with suppress(InputError):  # the damaged, and those of an earlier format, are of no use
            models = change.models(store.model_data(entry.version) or b"")
            renaming.replace_models(store, zone, entry.version, models)
    with suppress(InputError):
        store.write_facts({f"past {zone}": change.past(store.fact(f"past {zone}") or b"")})
    if (steady := store.fact(f"steady {zone}")) in change.classes:
        store.write_facts({f"steady {zone}": change.classes[steady]})
    import_log.rename_classes(store, zone, change.classes)
