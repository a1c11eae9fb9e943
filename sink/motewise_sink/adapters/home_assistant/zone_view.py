"""What Home Assistant should show of one zone. Each method returns retained payloads."""

import math

from motewise.stream.results import Answer, Prompt
from motewise_sink.adapters.home_assistant.entities import (
    NO_LABEL,
    UNKNOWN,
    Entities,
    Retained,
    option,
)
from motewise_sink.adapters.home_assistant.steady import SteadyState
from motewise_sink.gateway.adapter import MAX_AWAY_S, Host, SourceState
from motewise_sink.labels.commands import FROM_TOPIC
from motewise_sink.labels.current import running_label
from motewise_sink.messages import encode
from motewise_sink.store.actions import origin_at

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
    def __init__(self, gateway: Host, name: str, entities: Entities) -> None:
        self.label: str | None = None
        self.label_changes_at = -math.inf
        self.choices: dict[str, str] = {}  # the selector's classes, by option
        self._name, self._entities = name, entities
        self._store, self._zone = gateway.store, gateway.zones[name]
        self._config = gateway.site.zones[name]
        self._sources = [each for each in self._zone.sources if entities.homes[each] == name]
        self._fact = f"steady {name}"
        self._classes: list[str] = []
        self._health: dict[str, Health] = {}
        self._words: object = None
        self._attributes_at = -math.inf
        was_away = gateway.started - self._store.last_commit() > MAX_AWAY_S
        state = None if was_away else self._store.fact(self._fact)
        self._steady = SteadyState(self._config)
        if state is not None and state in (self._config.fallback, *self._zone.classes):
            self._steady.resume(state, gateway.loaded)
        self._shown = self._steady.state

    @property
    def offers_old_classes(self) -> bool:
        return list(self.choices.values()) != self._zone.label_classes

    def everything(self, now: float) -> Retained:
        payloads = self._state_config()
        for source in self._sources:
            payloads |= self._entities.health(self._name, source)
        attributes = {self._entities.topic(self._name, "attributes"): b"{}"}
        return payloads | self.selector(now) | attributes | self._state() | self.health(now)

    def take_over(self, previous: "ZoneView", shown: Retained) -> Retained:
        """Carry on after a reload. A zone that has changed has its steady state from the store."""
        if self._config == previous._config:
            self._steady = previous._steady
            self._words, self._attributes_at = previous._words, previous._attributes_at
        attributes = self._entities.topic(self._name, "attributes")
        return self._state() | {attributes: shown.get(attributes, b"{}")}

    def answered(self, answer: Answer, now: float) -> Retained:
        self._steady.follow(answer, now)
        return self._show(answer, now)

    def prompted(self, prompt: Prompt, now: float) -> Retained:
        self._steady.follow_at_once(prompt, now)
        return self._show(prompt.answer, now) if self._steady.state != self._shown else {}

    def selector(self, now: float) -> Retained:
        self.label, self.label_changes_at = running_label(self._store, self._name, now)
        classes = self._zone.label_classes
        self._steady.forget(set(self.choices.values()).difference(classes))
        self.choices = {option(name): name for name in classes}
        shown = option(self.label) if self.label in classes else NO_LABEL
        config = self._entities.selector(self._name, classes)
        payloads = config | {self._entities.topic(self._name, "label"): shown.encode()}
        by_person = self.label in classes and origin_at(self._store, self._name, now) != FROM_TOPIC
        self._steady.label(self.label if by_person else None)
        return payloads | (self._stored_state() if self._steady.state != self._shown else {})

    def health(self, now: float) -> Retained:
        """Only of the sources whose health has changed."""
        lasting: dict[str | None, list[str]] = {}
        for alert in self._zone.alerts.active:
            lasting.setdefault(alert.source, []).append(alert.text)
        payloads: Retained = {}
        for name in self._sources:
            health = self._health_of(self._zone.sources[name], lasting.get(name, []), now)
            if health != self._health.get(name):
                self._health[name] = health
                payloads |= health_payloads(self._entities, self._name, name, health)
        return payloads

    def _show(self, answer: Answer, now: float) -> Retained:
        payloads = self._state_config() if self._zone.classes != self._classes else {}
        words = answer.classes, answer.reason
        wait_s = NUMBERS_EVERY_S if words == self._words else WORDS_EVERY_S
        if self._steady.state != self._shown or abs(now - self._attributes_at) >= wait_s:
            self._words, self._attributes_at = words, now
            # The attributes go first, so that an automation on the state finds them fresh.
            payloads[self._entities.topic(self._name, "attributes")] = _attributes(answer)
            payloads |= self._stored_state()
        return payloads

    def _health_of(self, source: SourceState, lasting: list[str], now: float) -> Health:
        state = source.state(now)
        if state in ("silent", "offline"):
            return "ON", tuple(text for _, _, text in source.faults(now))
        if lasting:
            return "ON", tuple(lasting)
        unheard = state == "waiting" and all(v is None for v in source.readings.values())
        return UNKNOWN if unheard or state == "unreachable" else "OFF", ()

    def _state_config(self) -> Retained:
        self._classes = list(self._zone.classes)
        names = filter(None, [*self._classes, self._config.fallback, self._steady.state])
        return self._entities.state(self._name, dict.fromkeys(names))

    def _stored_state(self) -> Retained:
        self._store.set_fact(self._fact, self._steady.state)
        return self._state()

    def _state(self) -> Retained:
        state = self._shown = self._steady.state
        shown = UNKNOWN if state is None else option(state)
        return self._state_config() | {self._entities.topic(self._name, "state"): shown.encode()}


def _attributes(answer: Answer) -> bytes:
    return encode(
        {
            "set": answer.classes,
            "masses": {name: round(mass, 2) for name, mass in answer.mass.items()},
            "ignorance": round(answer.ignorance, 2),
            "reason": answer.reason,
        }
    )
