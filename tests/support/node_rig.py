"""The firmware on real MicroPython, with a real broker and a scripted sink at the other end."""

import json
import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import paho.mqtt.client as paho
import pandas as pd

from motewise_tools.flashing import linker
from support.micropython import run_native

BOARD = Path(__file__).with_name("board")
BOARD_WASM = Path(__file__).with_name("board_wasm")
SENSORS = [
    *({"driver": name, "sda": 21, "scl": 22} for name in ("bme280", "bh1750", "sht4x")),
    {"driver": "analog", "pin": 34},
]
CHANNELS = [
    *("bme280_temperature", "bme280_humidity", "bme280_pressure", "bh1750_illuminance"),
    *("sht4x_temperature", "sht4x_humidity", "analog_mean", "analog_spread"),
]
USUAL = [25.08, 55.0, 1006.5, 28066.7, 25.0, 56.5, 1.25, 0.0]  # what the fake parts read
PREAMBLE = """
import fake_board, fake_buses, json, machine, network, random
from fake_board import Done, run_firmware, time
parts = fake_board.wire_sensors()
random.seed(%d)
"""
_runs = Counter()


@cache
def trained_model(seed=0, names=tuple(CHANNELS)):
    """The fake parts' usual readings are "busy"; in the dark it is "empty"."""
    from motewise.learn import CredalClassifier

    random = np.random.default_rng(seed)
    labels = np.repeat(["busy", "empty", "hot", "damp"], 50)
    readings = pd.DataFrame(USUAL + random.normal(0, 0.3, (200, 8)), columns=CHANNELS)
    readings.loc[labels == "empty", "bh1750_illuminance"] -= 28066
    readings.loc[labels == "hot", ["bme280_temperature", "sht4x_temperature"]] += 9
    readings.loc[labels == "damp", ["bme280_humidity", "sht4x_humidity"]] += 20
    return CredalClassifier().fit(readings.set_axis(names, axis="columns"), labels).to_bytes()


def flash(folder, port, broker=None, **changes):
    config = {
        "version": 1,
        "name": "desk",
        "period_ms": 30_000,
        "wifi": {"ssid": "home", "password": "secret"},
        "broker": {"host": "127.0.0.1", "port": port, "root": "motewise", "tls": False}
        | {"user": "desk", "password": "pässword"}
        | (broker or {}),
        "battery": None,
        "sensors": SENSORS,
    } | changes
    (folder / "node.json").write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
    linker.install(config, folder)


def run_board(folder, script):
    """Run `script` beside the fake hardware. Returns what it printed."""
    _runs[folder] += 1  # pauses repeat from test to test, yet each run has a boot of its own
    return run_native(PREAMBLE % _runs[folder] + script, cwd=folder, paths=[BOARD])


def last_json(printed):
    return json.loads(printed.splitlines()[-1])


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the wait was in vain"
        time.sleep(0.01)


@contextmanager
def serving(sink, port, login=None):
    """Connect a FakeSink to the broker. Gives an event that is set while it is subscribed."""
    subscribed = threading.Event()
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)

    def on_connect(*_):
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.subscribe("motewise/node/desk/up/+")

    def on_message(_client, _data, message):
        for kind, reply in sink.answer(message.topic, message.payload):
            client.publish(f"motewise/node/desk/down/{kind}", reply)

    client.on_connect, client.on_message = on_connect, on_message
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_disconnect = lambda *_: subscribed.clear()
    client.reconnect_delay_set(0.05, 0.05)
    if login:
        client.username_pw_set(*login)
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        wait_for(subscribed.is_set)
        yield subscribed
    finally:
        client.disconnect()
        client.loop_stop()
