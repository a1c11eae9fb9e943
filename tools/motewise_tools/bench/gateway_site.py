"""A large made-up site for the gateway's benchmark, with history and trained models."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from motewise.core.model import Model
from motewise.core.protocol import ROOT, up_topic
from motewise.stream.fusion.models import ZoneModels
from motewise.stream.results import Replace
from motewise_sink.config import Site
from motewise_sink.gateway.training import Job, run
from motewise_sink.labels.commands import LabelSpans, execute
from motewise_sink.messages import Frame, encode
from motewise_sink.store import Store
from motewise_sink.store.reader import Learning

NODES_A_ZONE = 10
CHANNELS = ["temp", "humidity", "co2", "light"]
CLASSES = ["empty", "quiet", "busy"]
TICK_S, WAIT_S = 1.0, 0.25
STATE_TICKS = 40
LESSON_TICKS = 12 * STATE_TICKS  # the history of a zone that is trained
CYCLE = len(CLASSES) * STATE_TICKS


def tables(zones: int) -> dict[str, Any]:
    settings = {"classes": CLASSES, "tick_s": TICK_S, "wait_s": WAIT_S, "period_s": TICK_S}
    return {
        "trust_clock": True,
        "zones": {
            f"z{zone}": settings | {"nodes": [f"z{zone}n{n}" for n in range(NODES_A_ZONE)]}
            for zone in range(zones)
        },
    }


def state(tick: int) -> int:
    return tick // STATE_TICKS % len(CLASSES)


class Plant:
    """Every zone is a copy of the first, so one training serves them all."""

    def __init__(self, site: Site) -> None:
        self._site = site
        rng = np.random.default_rng(0)
        levels = rng.normal(size=(len(CLASSES), NODES_A_ZONE, len(CHANNELS)))
        noise = rng.normal(size=(LESSON_TICKS, NODES_A_ZONE, len(CHANNELS)))
        values = 20 + levels[[state(tick) for tick in range(LESSON_TICKS)]] + noise
        self._frames = [
            [Frame(1, 1, 0, 0, dict(zip(CHANNELS, node, strict=True))) for node in row]
            for row in values.round(2).tolist()
        ]
        self.began = (time.time() // CYCLE - 100) * CYCLE - LESSON_TICKS  # of the history

    def frames(self, seq: int, tick: int) -> list[tuple[str, bytes]]:
        """The next frame of every node, sampled at `tick`."""
        payloads = self._payloads(seq, tick)
        return [
            (up_topic(ROOT, node, "frame"), payload)
            for zone in self._site.zones.values()
            for node, payload in zip(zone.nodes, payloads, strict=True)
        ]

    def add_history(self, store: Store, zones: list[str], start: float, ticks: int) -> None:
        for tick in range(ticks):
            at, payloads = start + (tick + 0.5) * TICK_S, self._payloads(tick, tick)
            for zone in zones:
                for node, payload in zip(self._site.zones[zone].nodes, payloads, strict=True):
                    store.add_frame(zone, at, node, round(start), tick, payload)
            if store.waiting_bytes > 1 << 23 or tick == ticks - 1:
                store.commit(time.time())

    def lessons(self, first: int, stop: int) -> list[tuple[float, float, str | None]]:
        """The true labels of the history, from one tick to another."""
        starts = range(first, stop, STATE_TICKS)
        edge = lambda tick: self.began + tick * TICK_S  # noqa: E731
        return [(edge(tick), edge(tick + STATE_TICKS), CLASSES[state(tick)]) for tick in starts]

    def train(self, store: Store) -> None:
        """Learn from the first zone's history. Its frames carry masses from then on."""
        name, zone = next(iter(self._site.zones.items()))
        now = time.time()
        reply = execute(store, self._site, name, LabelSpans(self.lessons(0, LESSON_TICKS)), now)
        outcome = run(Job(name, zone.settings(), zone.sources(), now, None), store)
        assert isinstance(outcome, Replace) and reply.action, outcome.note
        models = ZoneModels.from_bytes(outcome.models)
        for other, config in self._site.zones.items():
            copy = _renamed(models, dict(zip(zone.nodes, config.nodes, strict=True)))
            began = Learning(None, now, reply.action)
            store.record_training(other, began, Replace(outcome.note, copy.to_bytes()))
        for place, node in enumerate(zone.nodes):
            model = Model(models.node_models[node])
            for frame in (row[place] for row in self._frames):
                mass, _ = model.infer([frame.r[channel] for channel in model.channels])
                frame.model = model.id
                frame.m = {c: round(m, 4) for c, m in zip(model.classes, mass, strict=False)}

    def _payloads(self, seq: int, tick: int) -> list[bytes]:
        frames = self._frames[tick % LESSON_TICKS]
        for frame in frames:
            frame.seq, frame.up = seq, round(tick * TICK_S * 1000)
        return [encode(frame) for frame in frames]


def _renamed(models: ZoneModels, names: dict[str, str]) -> ZoneModels:
    channels = [(names[source], channel) for source, channel in models.summary.channels]
    files = {names[source]: file for source, file in models.node_models.items()}
    return replace(
        models,
        summary=structs.replace(models.summary, channels=channels),
        sources=replace(models.sources, channels=channels, files=files),
    )
