"""Turns a zone's answers into one state that automations can act on."""

import math
from collections import Counter

from motewise.stream.results import Answer
from motewise_sink.config import ZoneConfig

LEAD = 2  # while both stay in the set, how much likelier than the state a rival must be


class SteadyState:
    """`state` is None while it is unknown."""

    def __init__(self, config: ZoneConfig, state: str | None = None) -> None:
        self.state = state
        self._fallback = config.fallback
        self._hold_ticks = math.ceil(config.hold_s / config.tick_s - 1e-9)
        # All rivals count together, or two that take turns would keep a wrong state for ever.
        self._rivals: Counter[str | None] = Counter()

    def follow(self, answer: Answer) -> None:
        wanted = self._wanted(answer)
        if wanted != self.state:
            self._rivals[wanted] += 1
            if self._rivals.total() < self._hold_ticks:
                return
            self.state = max([wanted, *self._rivals], key=self._rivals.__getitem__)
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
