"""Runs on the board, where `Board.call` sends it. It works on a board that has no Motewise yet.

Passwords stay there: the network checks take them from /node.json.
"""

import binascii
import errno
import gc
import hashlib
import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_gc: "Any" = gc  # MicroPython's modules have more than CPython's
_time: "Any" = time
_FOLDER = 0x4000


def identify() -> tuple:
    system = os.uname()
    return system.machine, system.release, getattr(sys.implementation, "_mpy", 0) & 0xFF


def free_bytes() -> int:
    volume = os.statvfs("/")
    return volume[0] * volume[4]


def digests(paths: list) -> dict:
    """The SHA-256 of each file that is, or is under, one of `paths`."""
    found = {}
    for path in paths:
        if _mode(path) & _FOLDER:
            found.update(digests([path + "/" + name for name in os.listdir(path)]))
        elif _mode(path):
            digest = hashlib.sha256()
            with open(path, "rb") as file:
                while block := file.read(1024):
                    digest.update(block)
            found[path] = binascii.hexlify(digest.digest()).decode()
    return found


def read(path: str) -> "bytes | None":
    if not _mode(path):
        return None
    with open(path, "rb") as file:
        return file.read()


def mentions(path: str, word: bytes) -> bool:
    if not _mode(path):
        return False
    with open(path, "rb") as file:
        return word in file.read(4096)


def make_folders(paths: list) -> None:
    for path in paths:
        if not _mode(path):
            os.mkdir(path)


def switch(renames: list, stale: list) -> None:
    for path, new_path in renames:
        os.rename(path, new_path)
    for path in stale:
        os.remove(path)


def load(modules: list) -> tuple:
    """Import the firmware. Returns the maths back end, and the bytes of heap that this took."""
    gc.collect()
    before = _gc.mem_alloc()
    for module in modules:
        __import__(module)
    from motewise.core.arrays import BACKEND

    gc.collect()
    return BACKEND, _gc.mem_alloc() - before


def measure() -> list:
    """Each sensor's spec, channels, readings and causes and, if it failed, what is on its bus."""
    from motewise_node.sensors import Sensors

    specs = _config()["sensors"]
    each = [Sensors([spec]) for spec in specs]
    wait_ms = max(sensor.start(0) for sensor in each)
    _time.sleep_ms(wait_ms)
    found = []
    for spec, sensor in zip(specs, each):  # noqa: B905
        readings, causes = sensor.collect(wait_ms)
        found.append((spec, sensor.channels, readings, causes, _scan(spec) if causes else []))
    return found


def join_wifi(patience_ms: int) -> tuple:
    """The signal in dBm or, failing that, None and the networks in range."""
    import network

    wifi = _config()["wifi"]
    wlan = network.WLAN(network.STA_IF)
    if wlan.active():  # its state outlives a soft reset, and it cannot scan while it connects
        wlan.disconnect()
        _time.sleep_ms(1000)
    wlan.active(True)
    wlan.connect(wifi["ssid"], wifi["password"])
    began = _time.ticks_ms()
    while _time.ticks_diff(_time.ticks_ms(), began) < patience_ms:
        if wlan.isconnected():
            return wlan.status("rssi"), []
        _time.sleep_ms(100)
    wlan.disconnect()
    _time.sleep_ms(1000)
    return None, [entry[0] for entry in wlan.scan()]


def log_in(now_ms: int) -> tuple:
    """The step that failed ("name", "reach" or "login") and why, or two Nones."""
    import socket

    broker = _config()["broker"]
    step, stream = "name", socket.socket()
    try:
        address = socket.getaddrinfo(broker["host"], broker["port"], socket.AF_INET)[0][-1]
        step = "reach"
        stream.settimeout(10)
        stream.connect(address)
        step = "login"
        stream.setblocking(False)
        _converse(stream, now_ms)
    except (OSError, ValueError) as error:
        code = error.args[0] if error.args else 0
        return step, errno.errorcode.get(code) or str(error)
    finally:
        stream.close()
    return None, None


def _converse(stream: "Any", now_ms: int) -> None:
    from motewise.core.protocol import down_topic, up_topic
    from motewise_node.mqtt import Client
    from motewise_node.uptime import Uptime

    config = _config()
    broker, name = config["broker"], config["name"]
    if broker["tls"]:
        from motewise_node.start import DATA_FOLDER
        from motewise_node.store import Store
        from motewise_node.tls import Tls

        stream = Tls(Store(DATA_FOLDER), now_ms).wrap(stream, broker["host"], now_ms)
    login = (name + "-doctor", broker["user"], broker["password"])
    will = (up_topic(broker["root"], name, "status"), b"offline")
    client = Client(stream, login, will, down_topic(broker["root"], name, "+"), 0)
    clock = Uptime()
    while not client.ready:  # the client has its own deadline
        client.step(clock.now(), lambda *message: None)
        _time.sleep_ms(20)
    client.say_goodbye()  # or the will might mark the node offline once it is back
    try:
        while True:
            client.step(clock.now(), lambda *message: None)
            _time.sleep_ms(20)
    except OSError:
        pass  # the broker has hung up, as it was asked to


def _scan(spec: dict) -> list:
    from machine import Pin, SoftI2C

    if "sda" in spec:
        bus = SoftI2C(scl=Pin(spec["scl"]), sda=Pin(spec["sda"]), freq=100_000)
        return [hex(address) for address in bus.scan()]
    if spec["driver"] == "ds18b20":
        from onewire import OneWire

        return [binascii.hexlify(rom).decode() for rom in OneWire(Pin(spec["pin"])).scan()]
    return []


def _config() -> dict:
    with open("/node.json") as file:
        return json.load(file)


def _mode(path: str) -> int:
    try:
        return os.stat(path)[0]
    except OSError:
        return 0
