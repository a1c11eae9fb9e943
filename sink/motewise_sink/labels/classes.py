"""A zone's classes in a lasting order, kept in memory because pages ask every second."""

from collections.abc import Iterable, Sequence

from motewise_sink.store import StoreReader


class ZoneClasses:
    """Those that the site lists or, if it lists none, those that have labels in force."""

    def __init__(self, store: StoreReader, zone: str, listed: Sequence[str]) -> None:
        self.names = list(listed)
        self._store, self._zone, self._is_open = store, zone, not listed
        self._ever = list(listed)  # undone labels keep their class's place, so that none shifts
        self.refresh(store.labelled_classes(zone) if self._is_open else ())

    def refresh(self, met: Iterable[str]) -> set[str]:
        """The labels have changed, and `met` may have come. Returns the classes that have gone."""
        if not self._is_open:
            return set()
        before = set(self.names)
        standing = {name for name in before.union(met) if self._store.stands(self._zone, name)}
        if not standing.issubset(self._ever):
            ever = self._store.classes_by_first_use(self._zone)
            self._ever = list(dict.fromkeys([*ever, *sorted(standing)]))
        self.names = [name for name in self._ever if name in standing]
        return before - standing

    def colours(self, answered: Iterable[str]) -> dict[str, int]:
        """A slot for each class. Answers may name more, such as a relay's; those come last."""
        shown = dict.fromkeys([*self.names, *answered])
        order = dict.fromkeys([*self._ever, *shown])
        return {name: slot for slot, name in enumerate(order) if name in shown}
