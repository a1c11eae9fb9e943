"""Seeded fuzzing of what a node reads from the network. Runs on MicroPython and on CPython."""

import json
import random

from fake_sink import FakeSink

from motewise_node.mqtt import Client
from motewise_node.node import Node

TOPIC = b"motewise/node/desk/down/ack"
SESSION = (
    b"\x20\x02\x00\x00" + b"\x90\x03\x00\x01\x00" + b"\x40\x02\x00\x02" + b"\xd0\x00"
    + (b"\x30\x1f\x00\x1b" + TOPIC + b"{}") * 3
)  # fmt: skip
ODD_BYTES = [b"\xff\xff\xff\x7f", b"\x80" * 5, b"\x00", b"\xff", b"[" * 1900, b"1e999", b"\\ud800"]
ODD_VALUES = [None, True, -1, 0, 1.5, 10**40, "", "é", "=", [], [[]], [[1]], [[5, 0]], {}, {"v": 1}]


def mutated(data):
    for _ in range(random.randrange(1, 4)):
        at = random.randrange(len(data) + 1)
        piece = random.choice([b"", bytes([random.getrandbits(8)]), random.choice(ODD_BYTES)])
        data = data[:at] + piece + data[at + random.randrange(3) :]
    return data


class Stream:
    """Hands out its bytes in scraps, and takes ours in scraps too."""

    def __init__(self, data):
        self.data = data

    def read(self, count):
        assert 0 < count < 2200
        size = min(count, random.randrange(9))
        scrap, self.data = self.data[:size], self.data[size:]
        return scrap or None

    def write(self, data):
        return min(len(data), random.randrange(40)) or None


def run_client(data):
    """Returns the messages delivered. Once the bytes run out, a deadline must end it."""
    client = Client(Stream(data), ("id", "", ""), ("will", b""), "down/+", 0)
    delivered = []
    try:
        for step in range(2000):
            client.step(step * 100, lambda *message: delivered.append(message))
    except OSError:
        return delivered
    raise AssertionError("it never gave up")


def fuzz_client(rounds):
    random.seed(2)
    assert len(run_client(SESSION)) == 3
    return sum(len(run_client(mutated(SESSION))) for _ in range(rounds))


def fuzz_node(rounds):
    random.seed(3)
    node = Node("desk", ["x"], 7, 1000)
    node.connected(0)
    valid = {
        "ack": {"v": 1, "boot": 7, "seqs": [[0, 10**9]]},
        "setup": {"v": 1, "now": 5, "model": 9, "size": 6, "period_ms": 1000},
        "chunk": {"v": 1, "model": 9, "offset": 0, "data": "TVdN"},
    }
    for number in range(rounds):
        kind = random.choice(sorted(valid))
        message = dict(valid[kind])
        if number % 2:
            message[random.choice(sorted(message))] = random.choice(ODD_VALUES)
        payload = json.dumps(message).encode()
        payload = payload if number % 3 else mutated(payload)
        node.receive("motewise/node/desk/down/" + kind, payload, number * 60_000)
        node.sample([1], number * 60_000)
        for _, sent in node.poll(number * 60_000):
            json.loads(sent)
    FakeSink().talk(node, 1 << 40)
    assert node.model is None and node.period_ms >= 10
    return node.malformed
