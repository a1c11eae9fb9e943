"""Does the sink lose or double anything while it and the broker are killed at random?

The simulator's nodes talk to `motewise sink` through Mosquitto, over a link that loses, delays and
doubles messages in both directions. Someone labels throughout, and repeats until confirmed.
"""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from queue import SimpleQueue

from motewise.core.protocol import ROOT, up_topic, zone_topic
from motewise_sink.gateway.nodes import KINDS
from motewise_sink.gateway.status import DROPPED
from motewise_sink.sink import Sink
from motewise_sink.store import StoreReader
from motewise_tools.bench.goals import Goal, Progress
from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.bench.sink_rig import DEADLINE_S, NO_DROPS, SinkProcess, client, wait_until
from motewise_tools.simulation.faults import Faults, delays
from motewise_tools.simulation.fleet import Fleet
from motewise_tools.simulation.labels import Labeller
from motewise_tools.simulation.scene import Moment, Scene

NODES = [f"n{number}" for number in range(10)]
PERIOD_S = 0.2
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

    def __init__(self, seed: int) -> None:
        self.publish: Callable[[str, bytes], object]
        self.heard: SimpleQueue[tuple[str, bytes]] = SimpleQueue()
        self.sink_spoke = False
        self.produced: Counter[tuple] = Counter()  # node, seq, reading
        self.labeller = Labeller()
        self._rng = random.Random(seed)
        scene = Scene(ZONE, CLASSES, {name: ["x"] for name in NODES}, self._moments())
        self._fleet = Fleet([scene], PERIOD_S, time.time(), LINK, seed, ROOT, self.labeller.note)
        for name in NODES:
            self._fleet.connected(name, time.time())

    def run(self, until: Callable[[], object], limit_s: float = DEADLINE_S) -> None:
        end = time.monotonic() + limit_s
        while not until() and time.monotonic() < end:
            self._step(time.time())
            time.sleep(0.01)

    def settle(self, died: Callable[[], bool]) -> None:
        self._fleet.stop_sampling(time.time())
        self.run(lambda: died() or not self._fleet.unconfirmed + self.labeller.unconfirmed)

    def _moments(self) -> Iterator[Moment]:
        """The class changes at each one, so that each makes a label."""
        for seq, name in enumerate(cycle(CLASSES)):
            readings = {node: float(self._rng.randrange(1000)) for node in NODES}
            self.produced.update((node, seq, x) for node, x in readings.items())
            yield Moment({node: [x] for node, x in readings.items()}, name)

    def _step(self, now: float) -> None:
        for _ in range(self.heard.qsize()):
            self.sink_spoke = True
            topic, payload = self.heard.get()
            if not topic.endswith("/reply"):
                self._fleet.receive(topic, payload, now)
            elif delays(LINK, self._rng):
                self.labeller.receive(payload)
        for _, topic, payload in self._fleet.advance(now):
            self.publish(topic, payload)
        for topic, payload in self.labeller.advance(now):
            for _ in delays(LINK, self._rng):
                self.publish(topic, payload)


def kills(folder: Path, number: int, seed: int, progress: Progress) -> Iterator[Goal]:
    rng = random.Random(seed)
    field = Field(seed)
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
        field.settle(sink.died)
    with StoreReader(sink.site.store.path) as store:
        yield from _audit(store, field, number)


def _audit(store: StoreReader, field: Field, kills: int) -> Iterator[Goal]:
    stored: Counter[tuple] = Counter((f.source, f.seq, f.body.r["x"]) for f in store.frames(ZONE))
    produced = field.produced
    lost, extra = (produced - stored).total(), (stored - produced).total()
    sound = store.value("PRAGMA integrity_check") == "ok"
    yield Goal(
        f"{kills} kills: of {len(produced):,} frames, {lost} lost and {extra} doubled or altered"
        " (goal: none)",
        sound and bool(produced) and not lost and not extra,
    )
    starts = [entry.start for entry in store.label_log(ZONE)]
    confirmed, waiting = field.labeller.confirmed, field.labeller.unconfirmed
    lost, doubled = max(0, confirmed - len(set(starts))), len(starts) - len(set(starts))
    yield Goal(
        f"of {confirmed:,} confirmed labels, {lost} lost and {doubled} doubled;"
        f" {waiting} never confirmed (goal: none)",
        bool(confirmed) and not lost + doubled + waiting,
    )


def flood(folder: Path, number: int, seed: int, progress: Progress) -> Iterator[Goal]:
    progress(f"Sending {number:,} malformed messages")
    rng = random.Random(seed)
    topics = [up_topic(ROOT, node, kind) for node in NODES[1:] for kind in KINDS]
    topics += [zone_topic(ROOT, ZONE, kind) for kind in ("label", "command")]
    answers: list[object] = []
    with Mosquitto(folder, NO_DROPS) as broker:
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
