"""Turns a zone's answers into one state that automations can act on."""

import math
from collections import Counter

from motewise.stream.results import Answer, Prompt
from motewise_sink.config import ZoneConfig

LEAD = 2  # while both stay in the set, how much likelier than the state a rival must be


class SteadyState:
    """`state` is None while it is unknown."""

    def __init__(self, config: ZoneConfig) -> None:
        self.state: str | None = None
        self._fallback, self._hold_s = config.fallback, config.hold_s
        self._hold_ticks = math.ceil(config.hold_s / config.tick_s - 1e-9)
        # All rivals count together, or two that take turns would keep a wrong state for ever.
        self._rivals: Counter[str | None] = Counter()
        self._labelled = False
        self._onset_at = -math.inf  # of the last that spoke for the state
        self._left_at: dict[str | None, float] = {}  # when each state was last left at an onset

    def resume(self, state: str, now: float) -> None:
        """Take up a stored state. An onset may just have set it, so no earlier tick undoes it."""
        self.state, self._onset_at = state, now

    def label(self, name: str | None) -> None:
        """A person says what the state is; with None, no longer."""
        self._labelled = name is not None
        if self._labelled:
            self.state = name
            self._rivals.clear()

    def forget(self, gone: set[str]) -> None:
        """These classes have no labels any more."""
        if gone:
            self.state = None if self.state in gone else self.state
            self._rivals.clear()

    def follow(self, answer: Answer, now: float) -> None:
        if self._labelled or answer.at < self._onset_at <= now:
            return
        wanted = self._wanted(answer)
        if wanted != self.state:
            self._rivals[wanted] += 1
            if self._rivals.total() < self._hold_ticks:
                return
            self.state = max([wanted, *self._rivals], key=self._rivals.__getitem__)
        self._rivals.clear()

    def follow_at_once(self, prompt: Prompt, now: float) -> None:
        """Only an onset need not wait, and even that cannot undo another within the hold."""
        answer, wanted = prompt.answer, self._wanted(prompt.answer)
        if self._labelled or answer.best is None:
            return
        if self.state is None:
            self.state = wanted
            self._rivals.clear()
        # A `fallback` that is wanted only out of doubt is not what the onset spoke for.
        if not prompt.onset or answer.proba[answer.best] >= LEAD * answer.proba.get(
            wanted or "", 0
        ):
            return
        if wanted != self.state:
            if 0 <= now - self._left_at.get(wanted, -math.inf) < self._hold_s:
                return
            self._left_at[self.state], self.state = now, wanted
        self._onset_at = now
        self._rivals.clear()

    def _wanted(self, answer: Answer) -> str | None:
        if answer.best is None or self._fallback in answer.classes:
            return self._fallback
        if (
            self.state in answer.classes
            and answer.proba[answer.best] < LEAD * answer.proba[self.state]
        ):
            return self.state
        return answer.best
