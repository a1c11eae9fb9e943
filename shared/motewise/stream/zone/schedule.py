"""Says when a zone's models are worth training again.

Training follows each fourfold growth of the labelled rows, so its total cost stays in proportion
to them. It also follows a pause in labelling, so that a person sees the effect of a label; those
trainings are rationed.
"""

import math

from motewise.stream.labels import MAX_LABELLED_TICKS
from motewise.stream.settings import ZoneSettings

FIRST_ROWS = 16
GROWTH = 4
PAUSE_S = 10.0
PAUSE_TICKS = 10
RATION_ROWS = 2000  # a training on more rows uses up more than one ration
BURST = 6  # trainings that may follow one another after a calm spell


class RetrainSchedule:
    def __init__(self, settings: ZoneSettings) -> None:
        self._tick_s = settings.tick_s
        self._pause_s = min(PAUSE_S, PAUSE_TICKS * settings.tick_s)
        self._ration_s = settings.retrain_s
        self.learned = 0
        self._pending = 0
        self._paused_at = -math.inf
        self._overdue_at = math.inf
        self._spent_until = -math.inf
        self._tried = 0  # what counts as learned after a training that gives no model

    def changed(self, ticks: int, now: float) -> None:
        if not self._pending:
            self._overdue_at = now + BURST * self._ration_s
        self._pending += max(ticks, 1)
        self._paused_at = now + self._pause_s

    def due(self, now: float) -> bool:
        return now >= self.due_at()

    def due_at(self, running: range = range(0)) -> float:
        """When training is due, if only the ticks of a `running` label are still to come."""
        if not self._pending and not running:
            return math.inf
        if self._grown():
            return -math.inf
        if self._ration_s == math.inf:  # its owner asks for the rest
            return math.inf
        paused_at, overdue_at, grown_at = self._paused_at, self._overdue_at, math.inf
        if running:
            paused_at = (running.stop + 1) * self._tick_s + self._pause_s
        if not self._pending:
            overdue_at = (running.start + 1) * self._tick_s + BURST * self._ration_s
        if len(running) >= self._lacking:
            grown_at = (running.start + self._lacking) * self._tick_s
        unrationed_at = self._spent_until - (BURST - 1) * self._ration_s
        return min(max(paused_at, unrationed_at), grown_at, overdue_at)

    def started(self, now: float) -> None:
        if not self._grown():
            self._spent_until = max(self._spent_until, now) + self._ration_s * max(
                1, self.learned / RATION_ROWS
            )
        self.learned = min(self.learned + self._pending, MAX_LABELLED_TICKS)
        self._pending = 0

    def gave_no_model(self) -> None:
        """A few more labels may be enough. It waits for more each time, as they may never be."""
        self.learned = min(self.learned, self._tried)
        self._tried = min(GROWTH * self._tried or FIRST_ROWS, MAX_LABELLED_TICKS)

    def shift(self, seconds: float) -> None:
        """Follow a step of the clock."""
        self._paused_at += seconds
        self._overdue_at += seconds
        self._spent_until += seconds

    def _grown(self) -> bool:
        return self._lacking <= 0

    @property
    def _lacking(self) -> int:
        """The labelled ticks that it takes to train at once."""
        return min(max(FIRST_ROWS, (GROWTH - 1) * self.learned), MAX_LABELLED_TICKS) - self._pending
