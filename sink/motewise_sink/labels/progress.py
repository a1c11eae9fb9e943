"""How far a zone has come in learning its labels, and what it waits for, in words."""

import math
from typing import Literal

from msgspec import Struct

from motewise.stream.labels import MIN_ROWS_A_CLASS, first_tick_from
from motewise_sink.config import ZoneConfig
from motewise_sink.labels.lengths import spoken_length
from motewise_sink.store import StoreReader, actions
from motewise_sink.store.past import ZonePast

COUNTED_LABELS = 100  # of more, only a training can tell whether they are enough

State = Literal["no_labels", "one_class", "waiting", "training", "current", "held", "failed"]


class Progress(Struct, frozen=True):
    state: State
    text: str  # with no clock time
    until: float | None = None  # when the next training starts, if no more labels come


class FirstLabels:
    """Whether a zone's labels are enough for a first model. It is good until they change."""

    def __init__(self, store: StoreReader, zone: str, config: ZoneConfig) -> None:
        self._config = config
        named = (n for n in store.labelled_classes(zone) if n in (config.classes or [n]))
        # The earliest ticks of each class.
        self._ticks: dict[str, list[int]] = {n: [] for n in named if store.stands(zone, n)}
        since = ZonePast(store, zone, config).labels_since(COUNTED_LABELS)
        self._are_many = since > -math.inf
        for start, end, name in () if self._are_many else store.labels(zone):
            if (ticks := self._ticks.get(name)) is not None:
                first, stop = (first_tick_from(at, config.tick_s) for at in (start, end))
                ticks += range(first, stop)[: MIN_ROWS_A_CLASS - len(ticks)]

    def lack(self, now: float) -> Progress | None:
        if not self._ticks:
            text = "It has no labels yet. Label stretches of two classes, and it trains by itself."
            if self._config.hints:
                text = "It answers from its hints alone. Label two classes, and it learns more."
            return Progress("no_labels", text)
        if len(self._ticks) == 1:
            return self._second_class()
        return None if self._are_many else self._short_classes(now)

    def _short_classes(self, now: float) -> Progress | None:
        ticks = self._ticks
        two = sorted(ticks, key=lambda name: (-len(ticks[name]), ticks[name][-1:]))[:2]
        least = spoken_length(MIN_ROWS_A_CLASS * self._config.tick_s)
        needs = f"Its first training needs {least} each of two classes"
        missing = [(name, MIN_ROWS_A_CLASS - len(ticks[name])) for name in two]
        more = [f"{spoken_length(n * self._config.tick_s)} more of {c}" for c, n in missing if n]
        if more:
            return Progress("waiting", f"{needs}. Label {' and '.join(more)}.")
        if ticks[two[1]][-1] >= now // self._config.tick_s:
            return Progress("waiting", f"{needs}, which the running label is about to give.")
        return None

    def _second_class(self) -> Progress:
        [only] = self._ticks
        others = [name for name in self._config.classes if name != only]
        second = f"a second class{f', such as {others[0]},' if others else ''}"
        text = f"Only {only} is labelled. It needs {second} before it can train."
        return Progress("one_class", text)


def waiting(version: int | None, until: float | None = None) -> Progress:
    which = "New labels are waiting for the next" if version else "Labels are waiting for the first"
    return Progress("waiting", f"{which} training.", until)


def queued(behind: str) -> Progress:
    return Progress("waiting", f"Its training is queued behind that of {behind}.")


def training(version: int | None) -> Progress:
    if version is None:
        return Progress("training", "It is training its first model.")
    return Progress("training", f"It is training anew, and model {version} answers meanwhile.")


def failed(error: str, until: float) -> Progress:
    return Progress("failed", f"The last {error.rstrip('.')}. Another will follow.", until)


def held(version: int | None) -> Progress:
    text = f"Model {version} was chosen by a rollback, and stays in use until the labels change."
    return Progress("held", text)


def settled(version: int | None) -> Progress:
    """When no training is to come, though the labels are enough for one."""
    if version:
        return Progress("current", f"Model {version} is in use, and no labels are waiting.")
    text = (
        "The labelled time has too few readings to train on. Label two classes at times when the"
        " sensors were heard."
    )
    return Progress("waiting", text)


def stored_progress(store: StoreReader, zone: str, config: ZoneConfig, now: float) -> Progress:
    """As far as the store tells, for when the sink cannot be asked."""
    version = store.learning(zone).version
    if actions.rollback_holds(store, zone):
        return held(version)
    if not version and (lack := FirstLabels(store, zone, config).lack(now)):
        return lack
    return waiting(version) if store.unlearned_s(zone, now) else settled(version)
