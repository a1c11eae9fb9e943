"""What `motewise import` does. It acts on the store, whether or not the sink is running."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from motewise.core.errors import InputError
from motewise.stream.cards import Card
from motewise_sink.config import Site
from motewise_sink.edits.check import check_edit
from motewise_sink.labels.commands import Undo, execute
from motewise_sink.store import Store, StoreError, import_log, imports, read_or_empty
from motewise_sink.store.lock import sole_import
from motewise_sink.store.opening import open_store
from motewise_sink.store.requests import catch_up
from motewise_tools import terminal
from motewise_tools.site.importing.bringing import Bringing, Choices
from motewise_tools.site.importing.intake import Intake
from motewise_tools.site.importing.learning import leave_memory, training
from motewise_tools.site.importing.origins import Origin
from motewise_tools.site.importing.report import report
from motewise_tools.site.importing.runs import Untidy
from motewise_tools.site.typed_times import shown
from motewise_tools.tables.spelling import counted


def bring(site: Site, origins: Sequence[Origin], choices: Choices) -> None:
    """An import is done only once its zones have learned from it, so a repeat makes up for that."""
    with _opened(site) as store:
        brought: dict[int, dict[str, Intake]] = {}
        for origin in origins:
            number, intakes = _bring(store, site, origin, choices)
            brought[number] = intakes
            for zone, intake in intakes.items():
                print(f"{zone}: {_summary(intake)}", flush=True)
        heard = {zone for intakes in brought.values() for zone in intakes}
        changed = {zone for number in brought for zone in imports.zones_of(store, number)}
        with training(store, site, [zone for zone in site.zones if zone in changed]):
            cards = show_reports(site, [zone for zone in site.zones if zone in heard])
            for zone in changed & site.zones.keys():
                leave_memory(store, site, zone, time.time())
        for number, intakes in brought.items():
            imports.drop_if_empty(store, number)
            if entry := imports.entry(store, number):
                _finish(store, entry, intakes, cards)
                which = entry.origin if len(brought) > 1 else "it"
                print(f"To take {which} back: motewise import --undo {number}")


def undo(site: Site, number: int) -> None:
    with read_or_empty(site.store.path) as history:
        entry = imports.entry(history, number)
    if entry is None or entry.state == "undone":
        raise InputError(f"there is no import {number} to undo; see `motewise import --list`")
    with _opened(site) as store:
        # An undo that was cut off has lost the list of its zones.
        zones = site.zones if entry.state == "half undone" else imports.zones_of(store, number)
        imports.set_state(store, number, "half undone")
        for zone in zones:
            import_log.remove(store, zone, number)
        with terminal.progress(f"Taking back import {number}"):
            _take_back(store, site, number)
        with training(store, site, [zone for zone in site.zones if zone in zones], withdraw=True):
            print(f"took back {_counts(entry)}", flush=True)
        imports.set_state(store, number, "undone")


def show_log(site: Site) -> None:
    with read_or_empty(site.store.path) as history:
        log = imports.log(history)
    for one in log:
        state = "" if one.state == "done" else f"  ({one.state})"
        print(f"{one.number:>4}  {shown(one.made):<19}  {_counts(one)}  {one.origin}{state}")
    if not log:
        print("nothing has been imported")


def show_reports(site: Site, zones: Iterable[str]) -> dict[str, Card | None]:
    cards = {}
    with read_or_empty(site.store.path) as history:
        for zone in zones:
            with terminal.progress(f"Trying {zone} on its past"):
                lines, cards[zone] = report(history, site, zone, time.time())
            print("", *lines, "", sep="\n", flush=True)
    return cards


@contextmanager
def _opened(site: Site) -> Iterator[Store]:
    with open_store(site) as store, sole_import(site.store.path):
        check_edit(site, store)  # or the zones would train without the labels that it orphans
        try:
            yield store
        except StoreError as error:
            raise OSError(
                f"cannot write the store {store.path}: {error}. Once that is mended, the same"
                " command goes on from here"
            ) from error


def _bring(
    store: Store, site: Site, origin: Origin, choices: Choices
) -> tuple[int, dict[str, Intake]]:
    now = time.time()
    catch_up(site.store.path)
    number = imports.begin(store, origin.name, now)
    try:
        with terminal.progress(f"Importing {origin.name}") as progress:
            for read in origin.readers:
                bringing = Bringing(store, site, choices, number, now)
                with suppress(Untidy):
                    intakes = bringing.run(origin, read, progress)
                    break
                _start_again(store, site, number)
    except InputError:
        if origin.is_file:  # what was misread in one place may be misread in all
            _start_again(store, site, number)
        imports.drop_if_empty(store, number)
        raise
    terminal.tell(dict.fromkeys(bringing.notes))
    return number, intakes


def _finish(
    store: Store, entry: imports.Import, intakes: dict[str, Intake], cards: dict[str, Card | None]
) -> None:
    number, zones = entry.number, imports.zones_of(store, entry.number)
    name = Path(entry.origin).name if Path(entry.origin).is_absolute() else "Home Assistant"
    added = {zone: intake.added for zone, intake in intakes.items()}
    if sum(added.values()) != entry.readings:  # it was cut off, and has gone on
        added = dict.fromkeys(zones, entry.readings) if len(zones) == 1 else {}
    with store.transaction():
        for zone in zones:
            span = imports.extent(store, number, zone)
            facts = number, name, entry.made, *span, added.get(zone), cards.get(zone)
            import_log.add(store, zone, import_log.Brought(*facts))
        imports.set_state(store, number, "done")


def _start_again(store: Store, site: Site, number: int) -> None:
    _take_back(store, site, number)
    if entry := imports.entry(store, number):
        imports.count(store, number, -entry.readings, -entry.labels)


def _take_back(store: Store, site: Site, number: int) -> None:
    for zone, action in imports.labellings(store, number):
        if zone in site.zones:
            execute(store, site, zone, Undo(action), time.time())
    while imports.delete_some(store, number):
        pass


def _summary(intake: Intake) -> str:
    text = f"{counted(intake.added, 'new reading')} of {counted(len(intake.heard), 'channel')}"
    text += f" and {counted(intake.labels, 'new label')}"
    if intake.heard:
        text += f", from {shown(intake.first)} to {shown(intake.last)}"
    return text + f"; {intake.known:,} were there already" * bool(intake.known)


def _counts(entry: imports.Import) -> str:
    return f"{counted(entry.readings, 'reading')} and {counted(entry.labels, 'label')}"
