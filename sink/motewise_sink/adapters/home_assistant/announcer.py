"""The adapters that keep Home Assistant's entities up to date, and take its labels."""

import logging
import math
from collections.abc import Collection, Iterable
from typing import Self

import msgspec

from motewise.stream.results import Answer, Prompt
from motewise_sink import messages
from motewise_sink.adapters.home_assistant.entities import NO_LABEL, Entities, Retained
from motewise_sink.adapters.home_assistant.zone_view import ZoneView, health_payloads
from motewise_sink.gateway.adapter import Adapter, Host
from motewise_sink.gateway.rate_limit import COMMANDS_PER_S, RateLimit
from motewise_sink.labels.commands import LabelNow
from motewise_sink.messages import Message, Refused
from motewise_sink.store.actions import changes_after, last_action

log = logging.getLogger(__name__)

POLL_S = 1
# States are sent again so that they do not expire. A new config expires one, once it is taken in.
REPEAT_POLLS, REPEAT_POLLS_AFTER_CONFIG = 60, 3
ORIGIN = "home assistant"
ANNOUNCED = "home assistant topics"  # the fact that lists what the broker retains of ours


class Withdrawal(Adapter):
    """Clears what an earlier run left on the broker, but for the topics in `kept`.

    The broker retains no trace of a removal, and Home Assistant may be away, as it is when the
    broker restarts with the sink. So removals are owed until it has announced itself.
    """

    def __init__(self, gateway: Host, kept: Iterable[str] = ()) -> None:
        self._store = gateway.store
        self._kept = dict.fromkeys(kept)
        earlier = msgspec.json.decode(self._store.fact(ANNOUNCED) or b"[]")
        self._stale = [topic for topic in earlier if topic not in self._kept]
        self.topics = [_birth_topic(gateway)] if self._stale else []

    def connected(self, now: float) -> Iterable[Message]:
        return self._remove(still_owed=self._stale)

    def receive(self, topic: str, payload: bytes, now: float, retained: bool) -> Iterable[Message]:
        return self._remove(still_owed=[]) if _is_birth(payload, retained) else ()

    def _remove(self, still_owed: list[str]) -> list[Message]:
        if self._kept or self._stale:
            self._store.set_fact(ANNOUNCED, messages.encode([*self._kept, *still_owed]))
        removals = [Message(topic, b"", retain=True) for topic in self._stale]
        self._stale = still_owed
        return removals


def _birth_topic(gateway: Host) -> str:
    return f"{gateway.site.home_assistant.prefix}/status"


def _is_birth(payload: bytes, retained: bool) -> bool:
    return payload == b"online" and not retained


class HomeAssistant(Adapter):
    def __init__(self, gateway: Host) -> None:
        self._gateway = gateway
        self._entities = entities = Entities(gateway.site)
        self._views = {name: ZoneView(gateway, name, entities) for name in gateway.zones}
        self._selectors = {entities.topic(zone, "label", "set"): zone for zone in self._views}
        self._rates = {zone: RateLimit(COMMANDS_PER_S) for zone in self._views}
        self._action = last_action(gateway.store)
        self._birth_heard = False
        self._polls_to_repeat = REPEAT_POLLS
        self._retained = entities.health(None, None) | self._sink_health()
        for view in self._views.values():
            self._retained |= view.everything(gateway.loaded)
        self._withdrawal = Withdrawal(gateway, self._retained)
        self.topics = [_birth_topic(gateway), *self._selectors]
        self._shown: Retained = {}  # by the adapter that this one replaces
        self.due = -math.inf

    def take_over(self, previous: Self) -> None:
        self._shown = previous._retained
        for name in self._views.keys() & previous._views.keys():
            self._retained |= self._views[name].take_over(previous._views[name], self._shown)

    def reloaded(self, now: float) -> Iterable[Message]:
        return [m for m in self.connected(now) if m.payload != self._shown.get(m.topic)]

    def connected(self, now: float) -> Iterable[Message]:
        self._retained |= self._sink_health()
        return [*self._withdrawal.connected(now), *self._everything()]

    def receive(self, topic: str, payload: bytes, now: float, retained: bool) -> Iterable[Message]:
        zone = self._selectors.get(topic)
        if zone is None:
            self._birth_heard |= _is_birth(payload, retained)
            return self._withdrawal.receive(topic, payload, now, retained)
        if retained:
            raise Refused("malformed", "a retained choice would label again at every connect")
        self._rates[zone].spend(now)
        self._label(zone, payload.decode(errors="replace"), now)
        return self._changed(self._views[zone].selector(now))

    def answered(self, zone: str, answer: Answer, now: float) -> Iterable[Message]:
        return self._changed(self._views[zone].answered(answer, now))

    def prompted(self, zone: str, prompt: Prompt, now: float) -> Iterable[Message]:
        return self._changed(self._views[zone].prompted(prompt, now))

    def advance(self, now: float) -> Iterable[Message]:
        self.due = now + POLL_S
        payloads, relabelled = self._sink_health(), self._relabelled()
        for zone, view in self._views.items():
            if zone in relabelled or now >= view.label_changes_at or view.offers_old_classes:
                payloads |= view.selector(now)
            payloads |= view.health(now)
        changed = self._changed(payloads)
        self._polls_to_repeat -= 1
        if not self._polls_to_repeat:
            self._polls_to_repeat = REPEAT_POLLS
            changed += self._messages([self._entities.topic(zone, "state") for zone in self._views])
        birth_heard, self._birth_heard = self._birth_heard, False
        return self._everything() if birth_heard else changed

    def _label(self, zone: str, choice: str, now: float) -> None:
        view = self._views[zone]
        view.selector(now)  # the page may just have changed the label or the classes
        if choice != NO_LABEL and choice not in view.choices:
            raise Refused("malformed", f"{choice[:80]} is not among the options of {zone}")
        if choice != NO_LABEL or view.label:
            try:
                self._gateway.command(zone, LabelNow(view.choices.get(choice)), now, ORIGIN)
            except OSError as error:
                log.error("Home Assistant's label for %s is not stored: %s", zone, error)

    def _relabelled(self) -> set[str]:
        """The zones whose labels anyone, in any process, has changed since the last call."""
        changes = changes_after(self._gateway.store, self._action)
        self._action = max((change.action for change in changes), default=self._action)
        return {change.zone for change in changes}

    def _sink_health(self) -> Retained:
        faults = tuple(alert.text for alert in self._gateway.alerts.active)
        return health_payloads(self._entities, None, None, ("ON" if faults else "OFF", faults))

    def _changed(self, payloads: Retained) -> list[Message]:
        changed = {t: payload for t, payload in payloads.items() if self._retained[t] != payload}
        self._retained |= changed
        return self._messages(changed)

    def _everything(self) -> list[Message]:
        configs_first = sorted(self._retained, key=lambda topic: not topic.endswith("/config"))
        return self._messages(configs_first)

    def _messages(self, topics: Collection[str]) -> list[Message]:
        if any(topic.endswith("/config") for topic in topics):
            self._polls_to_repeat = min(self._polls_to_repeat, REPEAT_POLLS_AFTER_CONFIG)
        return [Message(topic, self._retained[topic], retain=True) for topic in topics]
