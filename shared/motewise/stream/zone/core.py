"""One zone: samples and labels go in, and an answer comes out for each tick."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import compress, filterfalse

import numpy as np

from motewise.core.protocol import MAX_CLASSES
from motewise.stream.fusion.hints import HintFusion, statuses
from motewise.stream.fusion.models import ZoneModels
from motewise.stream.fusion.predictors import Predictions, TrainedPredictor, UntrainedPredictor
from motewise.stream.hints import HintStatus
from motewise.stream.inputs.local_time import times_of
from motewise.stream.inputs.past import Past, Rows
from motewise.stream.inputs.repair import Repairer
from motewise.stream.labels import MAX_LABELLED_TICKS, first_tick_from
from motewise.stream.results import Answer, Prompt, Repair
from motewise.stream.settings import Channel, Readings, Source, ZoneSettings
from motewise.stream.zone.answer import compose
from motewise.stream.zone.bucket import Bucket, Tick
from motewise.stream.zone.changes import Changes
from motewise.stream.zone.hint_watch import HintWatch
from motewise.stream.zone.quality import Quality, QualityWindow
from motewise.stream.zone.reasons import Names
from motewise.stream.zone.smoothing import Smoother

LOWER_RATE, UPPER_RATE = 64, 256  # ticks a call, so that a burst cannot hold up other zones
MAX_IDLE_TICKS = 256  # a longer stretch that passed unwatched and empty is skipped
FOR_EVER = 1e15
ONSET_ODDS = 1.5  # an onset speaks for the best class if it raises its odds by this factor


class Zone:
    def __init__(self, settings: ZoneSettings, sources: Iterable[Source] = ()) -> None:
        self.settings = settings
        self.classes = list(settings.classes)
        # Told how many ticks have gained or lost a label, and when.
        self.on_labelled: Callable[[int, float], None] = lambda ticks, now: None
        self._bucket = Bucket(settings.tick_s, sources)
        described = [feed.source for feed in self._bucket.feeds.values()]
        self.hint_watch = HintWatch(settings.hints, described, settings.tick_s)
        self.changes = Changes(settings.hints)
        self._smoother = Smoother(LOWER_RATE, UPPER_RATE)
        self._repairer = Repairer(self._bucket.channels, settings.predictor)
        self._quality = QualityWindow(self._bucket)
        self.past = Past(self._bucket.channels, settings.real_tick_s)
        self._predictor: UntrainedPredictor | TrainedPredictor
        self.unlearn()
        self._running: list[tuple[int, int, str | None]] = []  # the later label wins
        self._now = 0.0
        self._filled = np.empty(0)  # the last row, as ARC repaired it

    @property
    def tick_end(self) -> float:
        """Of the next tick to answer."""
        if self._bucket.next_tick is None:
            return -math.inf
        return (self._bucket.next_tick + 1) * self.settings.tick_s

    @property
    def due(self) -> float:
        return self.tick_end + self.settings.wait_s

    @property
    def running_ticks(self) -> range:
        """Those still to be answered that the running label covers."""
        ticks = range(0)
        for first, stop, name in self._running:
            if name is not None:
                ticks = range(max(first, self._bucket.next_tick or first), stop)
            elif first < ticks.stop <= stop:
                ticks = range(ticks.start, first)
        return ticks

    @property
    def channel_count(self) -> int:
        return len(self._bucket.channels)

    @property
    def waiting_samples(self) -> int:
        return self._bucket.waiting

    def describe(self, source: Source) -> None:
        self._bucket.describe(source)
        self.hint_watch.describe(source)

    def add(
        self,
        source: str,
        at: float,
        readings: Readings,
        mass: Mapping[str, float] | None = None,
        model: int | None = None,
        live: bool = True,
    ) -> None:
        feed = self._bucket.feed(source)
        if not live:
            feed.late += 1
            return
        if feed.source.relay:
            mass = {
                name: value for name, value in readings.items() if isinstance(value, int | float)
            }
            self._meet(mass)
        self._bucket.add(feed, at, readings, (mass, model) if mass else None)
        if self.settings.hints:
            self.hint_watch.add(source, at, readings)
        if feed.source.on_change:
            self.changes.add(source, at, readings)

    def silence(self, source: str, at: float) -> None:
        """Its readings stand no longer."""
        self._bucket.silence(source)
        self.hint_watch.silence(source, at)

    def label(self, start: float, end: float, name: str | None) -> None:
        """None withdraws the span's label. The past is learned at the next training."""
        first = first_tick_from(start, self.settings.tick_s)
        stop = first_tick_from(min(end, FOR_EVER), self.settings.tick_s)
        if name is not None:
            self._meet([name])
        answered = self._bucket.next_tick
        if answered is None or stop > answered:
            self._running.append((first, stop, name))
        if answered is None or first < answered:
            if name is None and isinstance(self._predictor, UntrainedPredictor):
                self.unlearn()  # its tree cannot forget one label
            past = stop if answered is None else min(stop, answered)
            self.on_labelled(min(past - first, MAX_LABELLED_TICKS), self._now)

    def skip_to(self, now: float) -> None:
        """The clock has changed. Ticks and labels that it had timed are dropped."""
        stop = math.floor((now - self.settings.wait_s) / self.settings.tick_s)
        if stop < (self._bucket.next_tick or 0):
            self.hint_watch.step_back(stop * self.settings.tick_s)
        self._bucket.seek(stop)
        self._running, self._now = [], now

    def install(self, models: ZoneModels) -> None:
        self.classes = list(dict.fromkeys([*self.settings.classes, *models.classes]))
        self._meet(name for _, _, name in self._running if name is not None)
        self._bucket.expect(models.summary.channels)
        trained = TrainedPredictor(self._bucket.channels, models, self.settings.real_tick_s)
        if isinstance(self._predictor, TrainedPredictor):
            trained.carry_on(self._predictor)
        self._predictor = trained
        self._hints = HintFusion(self.settings.hints, models.summary)

    def unlearn(self) -> None:
        self._predictor = UntrainedPredictor(self._bucket.channels, self._bucket.feeds)
        self._hints = HintFusion(self.settings.hints)

    def forget_classes(self, names: Collection[str]) -> None:
        """They have no labels any more. It unlearns too, as its models may speak of them."""
        self.classes = [name for name in self.classes if name not in names]
        self._running = [(a, b, None if name in names else name) for a, b, name in self._running]
        self.unlearn()

    def hints(self) -> list[HintStatus]:
        return statuses(self._hints.hints)

    def rules(self) -> list[str]:
        return self._predictor.rules()

    def quality(self) -> dict[str, Quality]:
        return self._quality.close()

    def advance(self, now: float) -> list[Answer]:
        """Answer the ticks whose wait is over. After a burst, `due` stays in the past."""
        ready = self._ready(now)
        self._now = now
        self._smoother.waiting = min(self._smoother.waiting, ready)
        count = self._smoother.release(ready - self._smoother.waiting)
        return self._answer([self._bucket.close() for _ in range(count)]) if count else []

    def close_early(self, now: float) -> list[Answer]:
        """Answer the next tick, which has ended, without waiting for late samples."""
        self._now = now
        return self._answer([self._bucket.close()])

    def prompt(self, now: float) -> Prompt | None:
        """Answer the changes since the last call. The ticks' answers owe nothing to it."""
        onsets, first = self.changes.take(), self._bucket.next_tick
        if first is None or not 0 <= now // self.settings.tick_s - first < LOWER_RATE:
            return None
        ticks = np.arange(first, int(now // self.settings.tick_s) + 1)
        answer = self._peek(ticks, now, {})
        if not onsets or answer.best is None:
            return Prompt(answer, onset=False)
        p, without = answer.proba[answer.best], self._peek(ticks, now, onsets).proba[answer.best]
        return Prompt(answer, onset=p * (1 - without) > ONSET_ODDS * without * (1 - p))

    def _peek(self, numbers: np.ndarray, now: float, without: Mapping[Channel, float]) -> Answer:
        """The last tick's answer, as if those channels had said nothing from those times."""
        bucket = self._bucket.fork(without)
        ticks = [bucket.close(now) for _ in numbers]
        rows = bucket.rows(ticks)
        attendance = [_attendance(bucket, known) for known in np.isfinite(rows).tolist()]
        measured = np.ascontiguousarray(rows[:, : len(self._bucket.channels)])
        filled, known = measured.copy(), len(self._filled)
        np.copyto(filled[:, :known], self._filled, where=np.isnan(filled[:, :known]))
        seen = Rows(*times_of(numbers, self.settings), measured, filled)
        claims = [tick.claims for tick in ticks]
        predicted = self._predictor.peek(self.past, seen, claims, self.classes)
        if self.settings.hints:
            findings = self.hint_watch.at_ticks(numbers, now, without)
            predicted = self._hints.fuse(predicted, findings, self.classes)
        times = [now] * len(ticks)
        repairs: list[list[Repair]] = [[] for _ in ticks]
        return compose(predicted, self.classes, self.settings.rule, times, attendance, repairs)[-1]

    def _ready(self, now: float) -> int:
        """The number of ticks to answer, once any step of the clock is allowed for."""
        bucket, settings = self._bucket, self.settings
        stop = math.floor((now - settings.wait_s) / settings.tick_s)
        if now < self._now - settings.tick_s:
            bucket.seek(stop)
            self.hint_watch.step_back(stop * settings.tick_s)
        if bucket.next_tick is None or stop - bucket.next_tick > MAX_IDLE_TICKS:
            first = bucket.first_open()
            resume = stop if first is None else min(first, stop)
            if bucket.next_tick is None:  # what was queued while the sink was down is not news
                bucket.seek(resume if stop - resume <= MAX_IDLE_TICKS else stop)
            elif resume - bucket.next_tick > MAX_IDLE_TICKS:
                bucket.seek(resume)
                self._predictor.forget()
        assert bucket.next_tick is not None
        return max(stop - bucket.next_tick, 0)

    def _answer(self, ticks: list[Tick]) -> list[Answer]:
        channels = self._bucket.channels
        repaired = self._repairer.repair(self._bucket.rows(ticks))
        self._quality.count(repaired.known, repaired.outliers)
        repairs: list[list[Repair]] = [[] for _ in ticks]
        for i, column in zip(*map(np.ndarray.tolist, repaired.changed.nonzero()), strict=True):
            source, name = channels[column]
            kind = "outlier" if repaired.outliers[i, column] else "filled"
            repairs[i].append(Repair(source, name, kind, repaired.filled[i, column].item()))
            if kind == "outlier":  # the node formed its mass from the spike
                ticks[i].claims.pop(source, None)
        claims = [tick.claims for tick in ticks]
        numbers = np.array([tick.number for tick in ticks])
        seen = Rows(*times_of(numbers, self.settings), repaired.measured, repaired.filled)
        predicted = self._predictor.predict(self.past, seen, claims, self.classes)
        self._filled = repaired.filled[-1]
        if self.settings.hints:
            predicted = self._hints.fuse(predicted, self.hint_watch.at_ticks(numbers), self.classes)
            self.hint_watch.forget((ticks[-1].number + 1) * self.settings.tick_s)
        times = [tick.number * self.settings.tick_s for tick in ticks]
        attendance = [_attendance(self._bucket, known) for known in repaired.known.tolist()]
        answers = compose(predicted, self.classes, self.settings.rule, times, attendance, repairs)
        if self._running:
            self._learn(ticks, predicted)
        return answers

    def _learn(self, ticks: list[Tick], predicted: Predictions) -> None:
        begin, end = ticks[0].number, ticks[-1].number + 1
        names: dict[int, str | None] = {}
        for first, stop, name in self._running:
            names |= dict.fromkeys(range(max(first, begin) - begin, min(stop, end) - begin), name)
        self._running = [label for label in self._running if label[1] > end]
        labelled = {i: name for i, name in sorted(names.items()) if name and name in self.classes}
        if labelled:
            truth = np.array([self.classes.index(name) for name in labelled.values()])
            self._predictor.learn(predicted, np.array(list(labelled)), truth, self.classes)
            # A label that runs on is no pause in labelling.
            self.on_labelled(len(labelled), self._now + self.settings.tick_s)

    def _meet(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.classes and len(self.classes) < MAX_CLASSES:
                self.classes.append(name)


def _attendance(bucket: Bucket, known: list[bool]) -> tuple[Names, Names]:
    heard = {source for source, _ in compress(bucket.channels, known)}.__contains__
    return tuple(filter(heard, bucket.feeds)), tuple(filterfalse(heard, bucket.feeds))
