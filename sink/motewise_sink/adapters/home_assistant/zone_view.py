"""What Home Assistant should show of one zone. Each method returns retained payloads."""

import math

from motewise_sink.adapters.home_assistant.entities import (
    NO_LABEL,
    UNKNOWN,
    Entities,
    Retained,
    option,
)
from motewise_sink.adapters.home_assistant.steady import SteadyState
from motewise_sink.gateway.sources import SourceState
from motewise_sink.gateway.zones import MAX_AWAY_S, ZoneRunner
from motewise_sink.messages import AnswerMessage, encode
from motewise_sink.store import Store

# Home Assistant's recorder writes a row for each change of an attribute.
WORDS_EVERY_S = 60
NUMBERS_EVERY_S = 600

Health = tuple[str, tuple[str, ...]]  # the state of the entity, and the faults in words


def health_payloads(
    entities: Entities, zone: str | None, source: str | None, health: Health
) -> Retained:
    return {
        entities.health_topic(zone, source, "faults"): encode({"faults": health[1]}),
        entities.health_topic(zone, source, "problem"): health[0].encode(),
    }


class ZoneView:
    def __init__(self, runner: ZoneRunner, store: Store, entities: Entities, now: float) -> None:
        self.label: str | None = None
        self.label_changes_at = -math.inf
        self.choices: dict[str, str] = {}  # the selector's classes, by option
        self._name = runner.name
        self._runner, self._store, self._entities = runner, store, entities
        self._fact = f"steady {runner.name}"
        self._classes: list[str] = []
        self._health: dict[str, Health] = {}
        self._words: object = None
        self._attributes_at = -math.inf
        was_away = now - (store.fact("clock") or 0) > MAX_AWAY_S
        state = None if was_away else store.fact(self._fact)
        known = state in (runner.config.fallback, *runner.zone.classes)
        self._steady = SteadyState(runner.config, state if known else None)

    def everything(self, now: float) -> Retained:
        payloads = self._state_config()
        for source in self._runner.sources:
            payloads |= self._entities.health(self._name, source)
        attributes = {self._entities.topic(self._name, "attributes"): b"{}"}
        return payloads | self.selector(now) | attributes | self._state() | self.health(now)

    def answered(self, answer: AnswerMessage, now: float) -> Retained:
        payloads = self._state_config() if self._runner.zone.classes != self._classes else {}
        before = self._steady.state
        self._steady.follow(answer)
        words = answer.set, answer.reason
        wait_s = NUMBERS_EVERY_S if words == self._words else WORDS_EVERY_S
        if self._steady.state != before or abs(now - self._attributes_at) >= wait_s:
            self._words, self._attributes_at = words, now
            self._store.set_fact(self._fact, self._steady.state)
            # The attributes go first, so that an automation on the state finds them fresh.
            payloads[self._entities.topic(self._name, "attributes")] = _attributes(answer)
            payloads |= self._state()
        return payloads

    def selector(self, now: float) -> Retained:
        pieces = self._store.timeline(self._name, now).pieces(now, math.inf)
        _, self.label_changes_at, self.label = next(pieces)
        classes = self._runner.config.classes or self._store.labelled_classes(self._name)
        self.choices = {option(name): name for name in classes}
        shown = option(self.label) if self.label in classes else NO_LABEL
        config = self._entities.selector(self._name, classes)
        return config | {self._entities.topic(self._name, "label"): shown.encode()}

    def health(self, now: float) -> Retained:
        """Only of the sources whose health has changed."""
        lasting: dict[str | None, list[str]] = {}
        for alert in self._runner.alerts.active:
            lasting.setdefault(alert.source, []).append(alert.text)
        payloads: Retained = {}
        for name, source in self._runner.sources.items():
            health = self._health_of(source, lasting.get(name, []), now)
            if health != self._health.get(name):
                self._health[name] = health
                payloads |= health_payloads(self._entities, self._name, name, health)
        return payloads

    def _health_of(self, source: SourceState, lasting: list[str], now: float) -> Health:
        state = source.state(now)
        if state in ("silent", "offline"):
            return "ON", tuple(text for _, _, text in source.faults(now))
        if lasting:
            return "ON", tuple(lasting)
        unheard = state == "waiting" and all(v is None for v in source.readings.values())
        return UNKNOWN if unheard else "OFF", ()

    def _state_config(self) -> Retained:
        self._classes = list(self._runner.zone.classes)
        names = filter(None, [*self._classes, self._runner.config.fallback, self._steady.state])
        return self._entities.state(self._name, dict.fromkeys(names))

    def _state(self) -> Retained:
        state = self._steady.state
        shown = UNKNOWN if state is None else option(state)
        return {self._entities.topic(self._name, "state"): shown.encode()}


def _attributes(answer: AnswerMessage) -> bytes:
    return encode(
        {
            "set": answer.set,
            "masses": {name: round(mass, 2) for name, mass in answer.m.items()},
            "ignorance": round(answer.ignorance, 2),
            "reason": answer.reason,
        }
    )
