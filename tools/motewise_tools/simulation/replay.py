"""Plays a recording through real nodes and a real gateway, in virtual time.

Each wide row is one tick. The gateway is woken once for a block of rows, which is quicker and
changes no answer's inputs: it answers the block row by row, and only then learns its labels.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from motewise.core.errors import InputError
from motewise.learn import scores
from motewise.stream.results import Answer
from motewise.stream.zone import MAX_IDLE_TICKS
from motewise_sink.config import LimitsConfig, Site, StoreConfig, ZoneConfig
from motewise_sink.gateway import Gateway
from motewise_sink.labels.commands import LabelSpans
from motewise_tools.simulation.fleet import Fleet
from motewise_tools.simulation.playback import moments_of
from motewise_tools.simulation.recording import as_numbers, zone_classes
from motewise_tools.simulation.scene import Scene
from motewise_tools.simulation.virtual import VirtualNetwork
from motewise_tools.tables import Table

ZONE = "recording"
START_S = 1_800_000_000
TICK_S = 0.125  # exact in binary, and short, so that the sink's timers seldom fire
PHASE = 0.2  # early in its tick, so that a reading does not stand through the next row
MAX_BLOCK_ROWS = 64
MAX_MODEL_BYTES = 1 << 20
STORE_MB = 1e6  # it is temporary


@dataclass
class Replayed:
    classes: list[str]
    proba: np.ndarray
    sets: np.ndarray
    details: dict[str, list]  # further columns of the output
    frames: int = 0
    trainings: int = 0

    def add(self, answer: Answer) -> None:
        row = len(self.details["reason"])
        self.proba[row] = [answer.proba[name] for name in self.classes]
        self.sets[row] = [name in answer.classes for name in self.classes]
        for name, column in self.details.items():
            column.append(getattr(answer, name))


class Replay:
    def __init__(
        self, table: Table, nodes: dict[str, list[str]], risk: float, rule: str, predictor: str
    ) -> None:
        if table.labels is None or not any(table.labels):
            raise InputError("replay learns from labels; name a column that has some with --label")
        self._table, self._labels = table, table.labels.tolist()
        classes = zone_classes(self._labels)
        if not 0 < risk < 1:
            raise InputError(f"--risk must be above 0 and below 1, not {risk}")
        zone = ZoneConfig(
            classes=classes,
            nodes=list(nodes),
            period_s=TICK_S,
            tick_s=TICK_S,
            wait_s=0,
            risk=risk,
            rule=rule,
            predictor=predictor,
        )
        site = Site(
            zones={ZONE: zone},
            store=StoreConfig(commit_s=0, max_mb=STORE_MB),
            limits=LimitsConfig(messages_per_s=math.inf),
        )
        shape = len(self._labels), len(classes)
        details: dict[str, list] = {"ignorance": [], "conflict": [], "reason": []}
        self._result = Replayed(classes, np.empty(shape), np.empty(shape, bool), details)
        self._gateway = Gateway(site, START_S, on_answer=lambda _, a: self._result.add(a))
        readings = {name: as_numbers(table.readings[own]) for name, own in nodes.items()}
        # Columns go by number, as a table's names may be longer than a channel's.
        channels = {name: [str(i) for i in range(len(own))] for name, own in nodes.items()}
        scene = Scene(ZONE, classes, channels, moments_of(readings, self._labels))
        fleet = Fleet([scene], TICK_S, START_S, phase=PHASE, max_model=MAX_MODEL_BYTES)
        self._network = VirtualNetwork(fleet, self._gateway, START_S)

    def run(self, track: Callable[[Iterable, str], Iterable]) -> Replayed:
        """`track` passes on what it is given, and may show progress."""
        self._network.leap(0)
        breaks = _breaks(self._table)
        for first, stop in track(list(_blocks(breaks)), "Replaying"):
            if breaks[first]:
                self._gateway.zones[ZONE].zone.forget()
            self._label(first, stop)
            self._network.leap((stop - first) * TICK_S)
        counters = self._gateway.counters
        self._result.frames, self._result.trainings = counters["frames"], counters["trainings"]
        return self._result

    def _label(self, first: int, stop: int) -> None:
        spans, end = [], self._network.now
        for name, run in groupby(self._labels[first:stop]):
            start, end = end, end + len(list(run)) * TICK_S
            if name is not None:
                spans.append((start, end, name))
        if spans:
            self._gateway.command(ZONE, LabelSpans(spans), self._network.now)


def summary(result: Replayed, table: Table, nodes: int) -> str:
    assert table.labels is not None
    labelled = np.flatnonzero([name is not None for name in table.labels])
    truth = np.searchsorted(result.classes, table.labels[labelled].astype(str))
    wrong = np.mean(result.proba[labelled].argmax(axis=1) != truth)
    missed = scores.error_rate(result.sets[labelled], truth)
    commonest = 1 - np.bincount(truth).max() / len(truth)
    return (
        f"Nodes: {nodes}. Frames: {result.frames:,}. Trainings: {result.trainings}.\n"
        f"On {len(truth):,} labelled ticks, each answered before its label was learned:\n"
        f"  best class wrong  {wrong:6.1%}  (always the commonest class: {commonest:.1%})\n"
        f"  set misses        {missed:6.1%}\n"
        f"  mean set size     {result.sets[labelled].sum(axis=1).mean():5.2f}"
    )


def _breaks(table: Table) -> np.ndarray:
    """Whether each row starts afresh: in a new recording, or after a long pause or a step back."""
    starts = np.zeros(len(table.readings), bool)
    if table.groups is not None:
        starts[1:] |= table.groups[1:] != table.groups[:-1]
    if table.times is not None and (steps := np.diff(table.times))[steps > 0].size:
        starts[1:] |= abs(steps) > MAX_IDLE_TICKS * np.median(steps[steps > 0])
    return starts


def _blocks(breaks: np.ndarray) -> Iterator[tuple[int, int]]:
    """Single rows at first, while each label still teaches much."""
    first = 0
    while first < len(breaks):
        stop = min(first + min(1 + first // MAX_BLOCK_ROWS, MAX_BLOCK_ROWS), len(breaks))
        if (inside := np.flatnonzero(breaks[first + 1 : stop])).size:
            stop = first + 1 + int(inside[0])
        yield first, stop
        first = stop
