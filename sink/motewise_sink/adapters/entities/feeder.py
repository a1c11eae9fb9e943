"""Keeps the gateway, and the store, in step with one entity."""

import math

from motewise_sink.adapters.entities.states import REMOVED, UNAVAILABLE, UNIT, State, readings
from motewise_sink.config.home_assistant import STATE, EntityConfig
from motewise_sink.gateway.adapter import Host
from motewise_sink.messages import Readings

APART_S = 1e-6  # two frames of one time would be merged, and a pulse lost
AHEAD_S = 1  # a frame further ahead is from before the clock was set back
MAX_UNIT_LENGTH = 20


class Feeder:
    """Only a change is stored, and only after the entity's last frame, so none is stored twice."""

    def __init__(self, gateway: Host, config: EntityConfig) -> None:
        self.unstored = False  # the store lacks what the gateway was last given
        self._gateway, self._config = gateway, config
        self._source = gateway.devices[config.name]

    def fill(self, state: State, at: float, now: float) -> None:
        if self._is_news(new := readings(self._config, state)):
            self._gateway.fill(self._config.name, new, self._placed(at, now))
            self.unstored = False

    def feed(self, state: State, at: float, now: float) -> None:
        """Raises Refused beyond the site's limit on rate."""
        name, new = self._config.name, readings(self._config, state)
        unit = state.attributes.get(UNIT)
        self._source.set_units({STATE: unit[:MAX_UNIT_LENGTH]} if isinstance(unit, str) else {})
        if state.text in (UNAVAILABLE, REMOVED):
            if self.unstored:
                self.fill(state, at, now)
            self._gateway.set_offline(name, self._placed(at, now))
        elif self._is_news(new):
            self._gateway.feed(name, new, self._placed(at, now))
            self.unstored = False
        elif not self._source.is_current:
            self._gateway.affirm(name, new, self._placed(at, now))

    def show(self, state: State, now: float) -> None:
        """Give it to the zones alone. It raises as `feed` does."""
        self._gateway.affirm(self._config.name, readings(self._config, state), now)

    def lapse(self, since: float, now: float) -> None:
        if any(value is not None for value in self._source.readings.values()):
            self._gateway.set_offline(self._config.name, self._placed(since, now))

    def _is_news(self, new: Readings) -> bool:
        return self.unstored or any(v != self._source.readings.get(k) for k, v in new.items())

    def _placed(self, at: float, now: float) -> float:
        last = self._source.stored_at
        return max(min(at, now), last + APART_S if last < now + AHEAD_S else -math.inf)
