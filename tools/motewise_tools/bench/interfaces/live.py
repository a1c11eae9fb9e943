"""What goes over MQTT: messages into the sink, and the commands that talk to a broker."""

import json
import math
import time
import tomllib
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from paho.mqtt.client import Client

from motewise.core.protocol import ROOT, zone_topic
from motewise_sink.config.site_file import FILE_NAME
from motewise_sink.messages import envelope, millis
from motewise_sink.store import Store
from motewise_tools.bench import gateway_site
from motewise_tools.bench.gateway_site import CLASSES, LESSON_TICKS, NODES_A_ZONE, Plant
from motewise_tools.bench.goals import Goal
from motewise_tools.bench.interfaces.costs import LINEAR, Cost, fixed, growth, of_command
from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.bench.sink_rig import NO_DROPS, SinkProcess, client, wait_until

MESSAGES = (100, 5_000, 50_000)
LABELS = 100  # a zone refuses many more at once
DEVICES = (3, 30, 300)
NODES = (3, 30, 300)
COMMANDS = {
    "simulate": "simulate --host {0.host} --port {0.port} --seconds 2 --nodes {1}",
    "discover": "discover --host {0.host} --port {0.port} --seconds 1 --topic zigbee2mqtt/#",
}
ZONE = "z0"
DEVICE_TOPIC = "zigbee2mqtt/probe"

Messages = list[tuple[str, bytes]]


def measure(folder: Path) -> Iterator[Goal]:
    with Mosquitto(folder, NO_DROPS) as broker:
        yield from _into_the_sink(folder, broker)
        yield _simulate(folder, broker)
        yield _discover(folder, broker)


def _into_the_sink(folder: Path, broker: Mosquitto) -> Iterator[Goal]:
    tables = gateway_site.tables(1)
    tables["limits"] = {"messages_per_s": math.inf}
    with SinkProcess(folder / "site", broker, tables) as first, Store(first.site.store.path) as db:
        plant = Plant(first.site)
        plant.add_history(db, [ZONE], plant.began, LESSON_TICKS)
        plant.train(db)
    channels = [{"name": "temperature", "topic": DEVICE_TOPIC, "path": "temperature"}]
    tables["zones"]["other"] = {"devices": [{"name": "probe", "channels": channels}]}
    heard: list[bytes] = []
    topics = [zone_topic(ROOT, ZONE, kind) for kind in ("reply", "answer")]
    with (
        SinkProcess(folder / "site", broker, tables) as sink,
        client(broker, topics, lambda _, payload: heard.append(payload)) as paho,
    ):
        sink.start()
        wait_until(lambda: sink.died() or heard, "the first answer")
        sender = _Sender(sink, paho, heard, plant)
        for name, make in (("frames", sender.frames), ("another maker's payloads", _payloads)):
            sender.cost(make(MESSAGES[0]))  # loads the kernels
            costs = [sender.cost(make(size)) for size in MESSAGES]
            yield growth(f"MQTT, {name}", MESSAGES, "at once", costs, LINEAR)
        yield fixed(f"MQTT, {LABELS} labels", sender.cost(sender.labels(LABELS)), 0.5, 400)


class _Sender:
    def __init__(self, sink: SinkProcess, paho: Client, heard: list[bytes], plant: Plant) -> None:
        self._sink, self._paho, self._heard, self._plant = sink, paho, heard, plant
        self._numbers = count()

    def frames(self, size: int) -> Messages:
        # Uptimes that run far ahead of the clock make each frame count as the present.
        seqs = [next(self._numbers) for _ in range(size // NODES_A_ZONE)]
        now = round(time.time())
        return [
            frame for seq in seqs for frame in self._plant.frames(seq, now + seq * LESSON_TICKS)
        ]

    def labels(self, size: int) -> Messages:
        return [self._label(next(self._numbers)) for _ in range(size)]

    def cost(self, messages: Messages) -> Cost:
        """The sink's, until it has committed a label that follows the messages."""
        process, number = self._sink.process, next(self._numbers)
        cpu_s, began, sizes = self._sink.cpu_s, time.monotonic(), []
        for message in [*messages, self._label(number)]:
            self._paho.publish(*message)

        def is_done() -> bool:
            sizes.append(process.memory_info().rss / 1e6)
            replies = [json.loads(self._heard.pop(0)) for _ in range(len(self._heard))]
            return self._sink.died() or any(reply.get("id") == str(number) for reply in replies)

        wait_until(is_done, "the messages to be taken in")
        return Cost(self._sink.cpu_s - cpu_s, max(sizes), time.monotonic() - began)

    def _label(self, number: int) -> tuple[str, bytes]:
        start = millis(self._plant.began - 10 * (number + 1))  # no readings, so nothing to learn
        label = {"class": CLASSES[number % len(CLASSES)], "start": start, "end": start + 10_000}
        return zone_topic(ROOT, ZONE, "command"), envelope(id=str(number), do="label", **label)


def _payloads(size: int) -> Messages:
    fields = {"battery": 90, "humidity": 41.5, "linkquality": 120}
    return [
        (DEVICE_TOPIC, json.dumps(fields | {"temperature": 20 + i % 50 / 10}).encode())
        for i in range(size)
    ]


def _simulate(folder: Path, broker: Mosquitto) -> Goal:
    line = COMMANDS["simulate"]
    of_command(folder, line.format(broker, max(NODES)) + " --write-site drafted")
    tables = tomllib.loads((folder / "drafted" / FILE_NAME).read_text())
    heard: list[str] = []
    with (
        SinkProcess(folder / "simulated", broker, tables | {"web": {"port": 0}}) as sink,
        client(broker, [zone_topic(ROOT, "+", "answer")], lambda topic, _: heard.append(topic)),
    ):
        sink.start()
        wait_until(lambda: sink.died() or heard, "the first answer")
        costs = [of_command(folder, line.format(broker, nodes)) for nodes in NODES]
    return growth("simulate for 2 s", NODES, "nodes", costs, LINEAR)


def _discover(folder: Path, broker: Mosquitto) -> Goal:
    line = COMMANDS["discover"].format(broker)
    costs = []
    with client(broker, [DEVICE_TOPIC], lambda *_: None) as paho:
        for devices in DEVICES:
            for number, (topic, payload) in enumerate(_payloads(devices)):
                paho.publish(f"{topic}{number}", payload, qos=1, retain=True).wait_for_publish()
            costs.append(of_command(folder, line))
    return growth("discover for 1 s", DEVICES, "devices", costs, LINEAR)
