"""Does the sink lose or double anything while it and the broker are killed at random?

Real `Node` objects talk to `motewise sink` through Mosquitto, over a link that loses, delays and
doubles messages in both directions. Someone labels throughout, and repeats until confirmed.
"""

import heapq
import json
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from queue import SimpleQueue

from motewise.core.protocol import ROOT, up_topic, zone_topic
from motewise_node.node import Node
from motewise_node.store import Store
from motewise_sink.gateway.nodes import KINDS
from motewise_sink.gateway.status import DROPPED
from motewise_sink.sink import Sink
from motewise_sink.store import StoreReader
from motewise_tools.bench.goals import Goal
from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.bench.sink_rig import (
    BROKER_SETTINGS,
    DEADLINE_S,
    Progress,
    SinkProcess,
    client,
    wait_until,
)
from motewise_tools.simulation.faults import Faults, delays

NODES = [f"n{number}" for number in range(10)]
PERIOD_MS = 200
LABEL_EVERY_S = 0.25
LABEL_RETRY_S = 1.0
LINK = Faults(loss=0.1, duplicates=0.1, delay_s=0.3)
ZONE = "hall"
CLASSES = ["empty", "busy"]
SITE = {
    "trust_clock": True,
    "store": {"commit_s": 0.3},
    "zones": {ZONE: {"classes": CLASSES, "nodes": NODES, "tick_s": 1.0, "wait_s": 0.4}},
}


class Field:
    """The nodes, the person who labels, and their bad link to the broker."""

    def __init__(self, rng: random.Random) -> None:
        self.publish: Callable[[str, bytes], object]
        self.heard: SimpleQueue[tuple[str, bytes]] = SimpleQueue()
        self.sampling = True
        self.sink_spoke = False
        self.produced: dict[tuple[str, int], float] = {}  # readings by node and seq
        self.confirmed: set[int] = set()  # labels, by their start
        self._rng = rng
        self._began = time.monotonic()
        self._nodes = {
            name: Node(name, ["x"], rng.getrandbits(48), PERIOD_MS, store=Store(1 << 26))
            for name in NODES
        }
        self._asked: dict[int, float] = {}  # labels that await their reply, and when last sent
        self._labels = 0
        self._sample_at = 0.0
        self._on_the_way: list[tuple[float, int, bool, str, bytes]] = []
        self._order = count()
        for node in self._nodes.values():
            node.connected(0)

    @property
    def settled(self) -> bool:
        return not self._asked and not any(len(node.outbox) for node in self._nodes.values())

    def run(self, until: Callable[[], object], limit_s: float = DEADLINE_S) -> None:
        end = time.monotonic() + limit_s
        while not until() and time.monotonic() < end:
            self._step(time.monotonic() - self._began)
            time.sleep(0.01)

    def _step(self, now: float) -> None:
        up_ms = round(now * 1000)
        if self.sampling:
            self._produce(now, up_ms)
        for _ in range(self.heard.qsize()):
            self.sink_spoke = True
            self._carry(now, False, *self.heard.get())
        for node in self._nodes.values():
            for topic, payload in node.poll(up_ms):
                self._carry(now, True, topic, payload)
        self._ask(now)
        while self._on_the_way and self._on_the_way[0][0] <= now:
            _, _, upward, topic, payload = heapq.heappop(self._on_the_way)
            if upward:
                self.publish(topic, payload)
            elif topic.endswith("/reply"):
                self._take_reply(json.loads(payload))
            else:
                self._nodes[topic.split("/")[2]].receive(topic, payload, up_ms)

    def _produce(self, now: float, up_ms: int) -> None:
        if now >= self._sample_at:
            self._sample_at = now + PERIOD_MS / 1000
            for name, node in self._nodes.items():
                reading = self.produced[name, node.seq] = float(self._rng.randrange(1000))
                node.sample([reading], up_ms)
        if now >= self._labels * LABEL_EVERY_S:
            self._asked[self._labels] = -LABEL_RETRY_S
            self._labels += 1

    def _ask(self, now: float) -> None:
        for start, sent in list(self._asked.items())[:10]:
            if now - sent >= LABEL_RETRY_S:
                self._asked[start] = now
                label = {"v": 1, "id": str(start), "do": "label", "class": CLASSES[start % 2]}
                label |= {"start": start * 1000, "end": start * 1000 + 1000}
                self._carry(
                    now, True, zone_topic(ROOT, ZONE, "command"), json.dumps(label).encode()
                )

    def _take_reply(self, reply: dict) -> None:
        if reply["ok"]:
            self._asked.pop(int(reply["id"]), None)
            self.confirmed.add(int(reply["id"]))

    def _carry(self, now: float, upward: bool, topic: str, payload: bytes) -> None:
        for delay_s in delays(LINK, self._rng):
            arrival = now + delay_s
            heapq.heappush(self._on_the_way, (arrival, next(self._order), upward, topic, payload))


def kills(folder: Path, number: int, seed: int, progress: Progress) -> Iterator[Goal]:
    rng = random.Random(seed)
    field = Field(random.Random(seed))
    filters = [f"{ROOT}/node/+/down/+", zone_topic(ROOT, ZONE, "reply")]
    with (
        Mosquitto(folder) as broker,
        SinkProcess(folder / "killed", broker, SITE) as sink,
        client(broker, filters, lambda *message: field.heard.put(message)) as paho,
    ):
        field.publish = paho.publish
        choices: list[list[SinkProcess | Mosquitto]] = [[sink], [broker], [sink, broker]]
        sink.start()
        for done in range(number):
            progress(f"Kill {done + 1} of {number}")
            if rng.random() < 0.9:  # the others strike while it starts or reconnects
                field.sink_spoke = False
                field.run(lambda: field.sink_spoke or sink.died())
            field.run(sink.died, rng.uniform(0, 1.5))
            victims = rng.choices(choices, weights=(2, 2, 1))[0]
            for victim in victims:
                victim.kill()
            field.run(lambda: False, rng.uniform(0, 0.5))
            for victim in victims:
                victim.start()
        progress("Waiting for the outboxes to empty")
        field.sampling = False
        field.run(lambda: field.settled or sink.died())
    with StoreReader(sink.site.store.path) as store:
        yield from _audit(store, field, number)


def _audit(store: StoreReader, field: Field, kills: int) -> Iterator[Goal]:
    stored: Counter[tuple] = Counter((f.source, f.seq, f.body.r["x"]) for f in store.frames(ZONE))
    produced: Counter[tuple] = Counter((*key, reading) for key, reading in field.produced.items())
    lost, extra = (produced - stored).total(), (stored - produced).total()
    sound = store.value("PRAGMA integrity_check") == "ok"
    yield Goal(
        f"{kills} kills: of {len(produced):,} frames, {lost} lost and {extra} doubled or altered"
        " (goal: none)",
        sound and bool(produced) and not lost and not extra,
    )
    labels = Counter(round(entry.start) for entry in store.label_log(ZONE))
    wrong = sum(labels[start] != 1 for start in field.confirmed)
    yield Goal(
        f"of {len(field.confirmed):,} confirmed labels, {wrong} lost or doubled (goal: none)",
        bool(field.confirmed) and not wrong,
    )


def flood(folder: Path, number: int, seed: int, progress: Progress) -> Iterator[Goal]:
    progress(f"Sending {number:,} malformed messages")
    rng = random.Random(seed)
    topics = [up_topic(ROOT, node, kind) for node in NODES[1:] for kind in KINDS]
    topics += [zone_topic(ROOT, ZONE, kind) for kind in ("label", "command")]
    answers: list[object] = []
    with Mosquitto(folder, BROKER_SETTINGS) as broker:
        # With the rate limit lifted, each message has to be decoded.
        tables = SITE | {"limits": {"messages_per_s": float("inf")}}
        site = SinkProcess(folder / "flooded", broker, tables).site
        with (
            Sink(site) as sink,
            client(
                broker, [zone_topic(ROOT, ZONE, "answer")], lambda _, a: answers.append(a)
            ) as paho,
        ):
            wait_until(sink.connected.is_set, "the sink")
            for seq in range(number):
                paho.publish(rng.choice(topics), _malformed(rng))
                if seq % 100 == 0 or seq == number - 1:
                    paho.publish(up_topic(ROOT, NODES[0], "frame"), _frame(seq))
            good = len({*range(0, number, 100), number - 1})
            wait_until(lambda: sink.status().counters["frames"] >= good, "the last good frame")
            answers.clear()
            wait_until(lambda: answers, "an answer")
            counters = sink.status().counters
    dropped = sum(counters[name] for name in DROPPED)
    yield Goal(
        f"{number:,} malformed messages: {dropped:,} counted, {counters['errors']} faults;"
        f" {counters['frames']:,} of {good:,} good frames among them stored, and answers go on",
        (dropped, counters["errors"], counters["frames"]) == (number, 0, good),
    )


def _frame(seq: int) -> bytes:
    return b'{"v":1,"boot":1,"seq":%d,"up":%d,"r":{"x":1.5}}' % (seq, seq)


def _malformed(rng: random.Random) -> bytes:
    frame = _frame(0)
    return rng.choice(
        [
            b"\xff" + rng.randbytes(rng.randrange(200)),
            frame[: rng.randrange(len(frame))],
            frame.replace(b'"v":1', b'"v":%d' % rng.randrange(2, 100)),
            frame.replace(b'"boot":1', b'"boot":' + rng.choice([b"-1", b"1e999", b"[]", b"NaN"])),
            b'{"x":' + b"[" * rng.randrange(17, 3000),
            frame + b" " * 8192 if rng.random() < 0.1 else b"null",
        ]
    )
