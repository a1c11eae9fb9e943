"""Plays a recording through real nodes and a real gateway, in virtual time.

Each wide row has a tick of its own, and the zone is told what time it stands for. The gateway is
woken once for a block of rows, which is quicker and changes no answer's inputs: it answers the
block row by row, and only then learns its labels.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from motewise.core.errors import InputError
from motewise.learn import scores
from motewise.stream.results import Answer
from motewise.stream.settings import ZoneSettings
from motewise_sink.config import Site, ZoneConfig
from motewise_sink.config.schema import LimitsConfig, StoreConfig
from motewise_sink.gateway import Gateway
from motewise_sink.labels.commands import LabelSpans
from motewise_tools.simulation.fleet import Fleet
from motewise_tools.simulation.playback import moments_of
from motewise_tools.simulation.recording import as_numbers, zone_classes
from motewise_tools.simulation.scene import Scene
from motewise_tools.simulation.timing import Timing, timing_of
from motewise_tools.simulation.virtual import VirtualNetwork
from motewise_tools.tables import Table

ZONE = "recording"
START_S = 1_800_000_000
TICK_S = 0.125  # exact in binary, and short, so that the sink's timers seldom fire
PHASE = 0.2  # early in its tick, so that a reading does not stand through the next row
MAX_BLOCK_ROWS = 64
MAX_MODEL_BYTES = 1 << 20
STORE_MB = 1e6  # it is temporary
PATIENCE_ROWS = 120  # unlabelled rows, times the share of the labels that is not learned yet
_CHANNEL = re.compile(r"[\w-]+ \d+\b")


@dataclass
class Replayed:
    classes: list[str]
    proba: np.ndarray
    sets: np.ndarray
    details: dict[str, list]  # further columns of the output
    frames: int = 0
    trainings: int = 0

    def add(self, answer: Answer, reason: str) -> None:
        row = len(self.details["reason"])
        self.proba[row] = [answer.proba[name] for name in self.classes]
        self.sets[row] = [name in answer.classes for name in self.classes]
        for name, column in self.details.items():
            column.append(reason if name == "reason" else getattr(answer, name))


class _RecordedZone(ZoneConfig, kw_only=True):
    timing: Timing

    def settings(self) -> ZoneSettings:
        pace = self.timing.tick_s / TICK_S
        return replace(
            super().settings(),
            retrain_s=math.inf,
            timezone=self.timing.timezone,
            origin_s=self.timing.start_s - pace * START_S,
            pace=pace,
        )


class Replay:
    def __init__(
        self,
        table: Table,
        nodes: dict[str, list[str]],
        risk: float = ZoneSettings.risk,
        rule: str = ZoneSettings.rule,
        predictor: str = ZoneSettings.predictor,
        timezone: str = "UTC",
    ) -> None:
        if table.labels is None or not any(table.labels):
            raise InputError("replay learns from labels; name a column that has some with --label")
        self._table, self._labels = table, table.labels.tolist()
        classes = zone_classes(self._labels)
        if not 0 < risk < 1:
            raise InputError(f"--risk must be above 0 and below 1, not {risk}")
        timing = timing_of(table.times, table.groups, len(self._labels), timezone)
        self._ticks = timing.ticks
        zone = _RecordedZone(
            timing=timing,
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
        self._gateway = Gateway(site, START_S, on_answer=self._take)
        readings = {name: as_numbers(table.readings[own]) for name, own in nodes.items()}
        # Columns go by number, as a table's names may be longer than a channel's.
        channels = {name: [str(i) for i in range(len(own))] for name, own in nodes.items()}
        steps = np.diff(self._ticks, append=self._ticks[-1] + 1).tolist()
        moments = (
            moment._replace(periods=step)
            for moment, step in zip(moments_of(readings, self._labels), steps, strict=True)
        )
        scene = Scene(ZONE, classes, channels, moments)
        fleet = Fleet(
            [scene], TICK_S, START_S, phase=PHASE, poll_s=math.inf, max_model=MAX_MODEL_BYTES
        )
        self._network = VirtualNetwork(fleet, self._gateway, START_S)
        self._heard = table.readings.notna().any(axis=1).tolist()
        self._names = {
            f"{name} {i}": f"{name} {column}"
            for name, own in nodes.items()
            for i, column in enumerate(own)
        }
        self._learned = self._unlearned = self._trainings = 0
        self._regret = 0.0

    def run(self, track: Callable[[Iterable, str], Iterable]) -> Replayed:
        """`track` passes on what it is given, and may show progress."""
        self._network.leap(0)
        for first, stop in track(list(_blocks(self._ticks)), "Replaying"):
            if (pause_s := self._start_of(first) - self._network.now) > 0:
                self._network.leap(pause_s)
            self._label(first, stop)
            self._ask_for_training(first, stop)
            self._network.leap(self._start_of(stop - 1) + TICK_S - self._network.now)
        counters = self._gateway.counters
        self._result.frames, self._result.trainings = counters["frames"], counters["trainings"]
        return self._result

    def _start_of(self, row: int) -> float:
        return START_S + int(self._ticks[row]) * TICK_S

    def _take(self, zone: str, answer: Answer) -> None:
        """Ticks that fall between rows are answered too, and dropped."""
        row = len(self._result.details["reason"])
        if answer.at == self._start_of(row):
            reason = answer.reason
            if answer.rescaled:  # by the names of their columns
                reason = _CHANNEL.sub(lambda found: self._names.get(found[0], found[0]), reason)
            self._result.add(answer, reason)

    def _label(self, first: int, stop: int) -> None:
        spans = []
        for name, run in groupby(range(first, stop), self._labels.__getitem__):
            if name is not None:
                rows = list(run)
                spans.append((self._start_of(rows[0]), self._start_of(rows[-1]) + TICK_S, name))
        if spans:
            self._gateway.command(ZONE, LabelSpans(spans), self._network.now)

    def _ask_for_training(self, first: int, stop: int) -> None:
        """A sink trains whenever labelling pauses. Here that waits until it is worth the time."""
        if self._trainings != (trainings := self._gateway.counters["trainings"]):
            self._learned += self._unlearned
            self._trainings, self._unlearned, self._regret = trainings, 0, 0.0
        for name, heard in zip(self._labels[first:stop], self._heard[first:stop], strict=True):
            if heard and name is not None:
                self._unlearned, self._regret = self._unlearned + 1, 0.0
            elif heard and self._unlearned:
                self._regret += self._unlearned / (self._learned + self._unlearned)
        # Training at each doubling keeps the whole cost in proportion to the labels.
        has_doubled = self._regret > 0 and self._unlearned >= self._learned
        if has_doubled or self._regret >= PATIENCE_ROWS:
            self._gateway.zones[ZONE].learner.train_soon(self._network.now)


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


def _blocks(ticks: np.ndarray) -> Iterator[tuple[int, int]]:
    """Single rows at first, while each label still teaches much. None spans a long pause."""
    first = 0
    while first < len(ticks):
        stop = first + min(1 + first // MAX_BLOCK_ROWS, MAX_BLOCK_ROWS)
        stop = min(stop, int(np.searchsorted(ticks, ticks[first] + 2 * MAX_BLOCK_ROWS)))
        yield first, stop
        first = stop
