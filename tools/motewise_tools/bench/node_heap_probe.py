"""Measures the heap of a whole node. Runs on MicroPython, for `motewise bench node`."""

# This build has `io`, `os` and `time` in Python. A board has them built in: they go uncounted.
# ruff: noqa: B905, F401
import binascii
import gc
import io
import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_gc: "Any" = gc
figures = {"empty": 0.0, "full": 0.0}
kept: list = []


class Hardware:
    """Stands for every hardware module and object: WiFi is up, and the broker says nothing."""

    def __getattr__(self, name: str) -> "Hardware":
        return self

    def __call__(self, *arguments: object, **options: object) -> "Hardware":
        return self

    def __getitem__(self, index: int) -> "Hardware":
        return self

    def active(self, on: bool = False) -> bool:
        return False

    def status(self, what: str) -> int:
        return -60

    def idf_heap_info(self, kind: object) -> list:
        return []

    def write(self, data: bytes) -> int:
        return len(data)

    def read(self, count: int) -> None:
        return None


for name in ("machine", "esp32", "network", "socket"):
    sys.modules[name] = Hardware()  # type: ignore[assignment]


def note(name: str) -> None:
    figures[name] = _gc.mem_alloc()


def fill_a_node() -> None:
    """Start the firmware, send it a model, and sample until its outbox holds all that RAM may."""
    firmware = __import__("motewise_node.start").start
    with open("node.json") as file:
        board = firmware.Board(json.load(file), firmware.FlashStore("data"))
    node = board.node
    board.link.step(0, True)
    node.connected(0)
    _send_model(node)
    with open("rows.json") as file:
        rows = json.load(file)
    most = 0
    for number, row in enumerate(rows * 2):
        causes = {name: "no answer" for name, value in zip(node.channels, row) if value is None}
        node.sample(row, number * 30_000, causes)
        node.poll(number * 30_000)
        held = sum(len(entry.frame) for entry in node.outbox.recent)
        if number >= len(rows) and held >= 0.95 * most:
            break
        most = max(most, held)
    assert node.mass and len(node.outbox.spool) and not board.link.failures
    kept.append(board)
    gc.collect()


def _send_model(node: "Any") -> None:
    with open("trained", "rb") as file:
        data = file.read()
    topic = "motewise/node/meeting-room/down/"
    message: dict = {"v": 1, "now": 1_800_000_000_000, "size": len(data)}
    message["model"] = binascii.crc32(data[:-4])
    node.receive(topic + "setup", json.dumps(message).encode(), 0)
    for offset in range(0, len(data), 1024):
        text = binascii.b2a_base64(data[offset : offset + 1024]).decode()
        message.update(offset=offset, data=text)
        node.receive(topic + "chunk", json.dumps(message).encode(), 0)
