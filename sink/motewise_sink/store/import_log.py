"""What each import brought to a zone, and how the zone fared on the time that was held back.

It is noted as an import ends, so that showing it reads none of the imported rows.
"""

from collections.abc import Mapping

import msgspec

from motewise.stream.cards import Card
from motewise_sink.store.reader import StoreReader
from motewise_sink.store.writer import Store

KEPT = 32


class Brought(msgspec.Struct):
    number: int
    name: str
    made: float
    start: float
    end: float
    readings: int | None  # None for an import into several zones that was cut off and resumed
    trial: Card | None  # on all the past that the zone then had


def entries(store: StoreReader, zone: str) -> list[Brought]:
    """Newest first."""
    return msgspec.json.decode(store.fact(f"imports {zone}") or b"[]", type=list[Brought])


def last_trial(store: StoreReader, zone: str) -> Card | None:
    return next((entry.trial for entry in entries(store, zone)), None)


def add(store: Store, zone: str, entry: Brought) -> None:
    others = [one for one in entries(store, zone) if one.number != entry.number]
    _write(store, zone, [entry, *others][:KEPT])


def remove(store: Store, zone: str, number: int) -> None:
    """The trials of later imports go too, as they rested on this one."""
    kept = entries(store, zone)
    if number in (numbers := [one.number for one in kept]):
        place = numbers.index(number)
        for later in kept[:place]:
            later.trial = None
        _write(store, zone, kept[:place] + kept[place + 1 :])


def rename_classes(store: Store, zone: str, new: Mapping[str, str]) -> None:
    if kept := entries(store, zone):
        for card in filter(None, (one.trial for one in kept)):
            card.by_class = {new.get(name, name): rate for name, rate in card.by_class.items()}
        _write(store, zone, kept)


def _write(store: Store, zone: str, kept: list[Brought]) -> None:
    store.write_facts({f"imports {zone}": msgspec.json.encode(kept)})
