"""From an empty folder to right answers in Home Assistant, by the commands that a user types."""

import json
import random
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import pytest
from playwright.sync_api import expect

from motewise_sink.config import logins
from motewise_sink.config.site_file import load_site
from motewise_sink.store import StoreReader
from motewise_tools.bench.ports import HOST, free_port
from motewise_tools.simulation.fleet import Fleet
from motewise_tools.simulation.live import LiveFleet
from motewise_tools.simulation.scene import Moment, Scene
from motewise_tools.simulation.target import clients_for
from support.browser import chromium, open_page, press
from support.home_assistant import Dashboard
from support.sink import Observer, wait_for
from support.sites import MOTEWISE, edit, motewise, site_mosquitto

DEVICES = ("desk", "lamp", "zigbee2mqtt")
TICK_S = 0.1
LABELLED_TICKS = 15
STRETCHES = 4  # of each class; with fewer, a zone may rightly keep both in its answer
STATE, LABEL = "Motewise hall State", "Motewise hall Label"


class Room:
    def __init__(self):
        self.state = "empty"
        self.dead = set()
        self._noise = random.Random(0)

    def sense(self, empty, busy):
        return round(self._noise.gauss(busy if self.state == "busy" else empty, (busy - empty) / 9))


def login(site, user):
    return user, logins.read_logins(site.broker.logins_file)[user].password


@contextmanager
def in_background(step):
    stop = threading.Event()

    def run():
        while not stop.is_set():
            step()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def outside_devices(site, room):
    """An ESPHome, a Tasmota and a Zigbee2MQTT device, which redial whenever the broker goes."""
    clients = {name: clients_for(site)(f"device.{name}") for name in DEVICES}

    def step():
        time.sleep(TICK_S)
        for client in clients.values():
            if client.loop(0):
                with suppress(ConnectionError):
                    client.connect(*site.broker.address)
        said = {
            "desk/status": "offline" if "desk" in room.dead else "online",
            "tele/lamp/SENSOR": json.dumps({"ENERGY": {"Power": room.sense(20, 90)}}),
            "zigbee2mqtt/pir": json.dumps({"occupancy": room.state == "busy", "battery": 97}),
        }
        if "desk" not in room.dead:
            said["desk/sensor/co2/state"] = room.sense(450, 900)
        for topic, payload in said.items():
            client = next(clients[name] for name in DEVICES if name in topic)
            client.publish(topic, payload, retain=topic.startswith("desk"))

    return in_background(step)


@contextmanager
def our_nodes(site, room):
    levels = {"desk": (450, 900), "lamp": (20, 90), "door": (30, 60)}
    moments = (
        Moment({name: [room.sense(*pair)] for name, pair in levels.items()}, None) for _ in count()
    )
    scene = Scene("hall", [], {name: ["level"] for name in levels}, moments)
    fleet = Fleet([scene], TICK_S, time.time())

    def step():
        fleet.switch("desk", "desk" not in room.dead)
        live.step()

    with LiveFleet(fleet, site.broker.address, clients_for(site)) as live, in_background(step):
        yield


@contextmanager
def sink_process(folder):
    with subprocess.Popen([*MOTEWISE, "sink"], cwd=folder, stderr=subprocess.PIPE) as sink:
        try:
            waiting_for = {b"connected to", b"http://"}
            while waiting_for:
                assert (line := sink.stderr.readline()), "the sink ended"
                waiting_for = {words for words in waiting_for if words not in line}
            yield
        finally:
            sink.terminate()
        assert b"Traceback" not in sink.stderr.read()
    assert sink.returncode == 0


def init(folder, *options):
    """Then the edits of a user who wants Home Assistant, and is in a hurry."""
    words = "--zone", "hall=empty,busy", "--listen", HOST, "--port", free_port(), *options
    assert motewise("init", *words, cwd=folder).returncode == 0
    file = folder / "site.toml"
    edit(file, "enabled = false", "enabled = true")
    edit(file, "port = 8480", f"port = {free_port()}")
    edit(file, "tick_s = 30", f"wait_s = 0.2\nhold_s = 0.5\ntick_s = {TICK_S}")
    return load_site(folder)


def wait_ticks(user, ticks):
    enough = len(user.answers("hall")) + ticks
    wait_for(lambda: len(user.answers("hall")) >= enough)


def label_in_browser(site, room, user, board):
    url = f"http://{HOST}:{site.web.port}/#token={site.web.token_file.read_text().strip()}"
    with chromium() as browser, open_page(browser, url) as page:
        for name in ("empty", "busy") * STRETCHES:
            room.state = name
            press(page.locator("#now-classes").get_by_text(name))
            wait_for(lambda name=name: board.state(LABEL) == name, "the selector to follow")
            wait_ticks(user, LABELLED_TICKS)
            press(page.get_by_text("End it"))
            expect(page.locator("#running")).to_be_hidden()
    wait_for(lambda: board.state(LABEL) == "No label")


def assert_follows(room, user, board):
    state_topic = board.entities()[STATE]["state_topic"]
    for name in ("empty", "busy"):
        room.state = name
        user.wait_answer("hall", lambda answer, name=name: answer["set"] == [name])
        wait_for(lambda name=name: board.state(STATE) == name, f"the state {name}")
        assert name in board.attributes(STATE)["set"]
        shown = len(user.payloads(state_topic))
        wait_ticks(user, 10)
        assert set(user.payloads(state_topic)[shown - 1 :]) == {name.encode()}


@pytest.mark.parametrize("sources", ["devices", "nodes"])
def test_first_deployment(tmp_path, sources):
    room = Room()
    with ExitStack() as stack:
        if sources == "devices":  # on the sink's own Mosquitto, which discover runs at first
            site = init(tmp_path, *(f"--device={name}" for name in DEVICES))
            stack.enter_context(outside_devices(site, room))
        else:
            site = init(tmp_path, "--broker", HOST, "--node=desk", "--node=lamp", "--node=door")
            stack.enter_context(site_mosquitto(tmp_path))
            stack.enter_context(our_nodes(site, room))

        found = motewise("discover", "--seconds", 2, "--zone", "hall", cwd=tmp_path)
        devices = [(d.name, d.kind) for d in load_site(tmp_path).zones["hall"].devices]
        expected = [("desk", "esphome"), ("lamp", "tasmota"), ("pir", "zigbee2mqtt")]
        assert devices == (expected if sources == "devices" else []), found.stderr
        if devices:  # five minutes would outlast all the states of this room
            edit(tmp_path / "site.toml", "lasts_s = 300", f"lasts_s = {TICK_S}")

        with (
            sink_process(tmp_path),
            Observer(*site.broker.address, login=login(site, logins.HOME_ASSISTANT)) as user,
            StoreReader(site.store.path) as history,
        ):
            board = Dashboard(user.heard)
            wait_for(lambda: board.state("Motewise hall desk problem") == "OFF")
            unlabelled = "empty" if sources == "devices" else "unknown"  # by the drafted hint
            wait_for(lambda: board.state(STATE) == unlabelled, "the state before any label")

            label_in_browser(site, room, user, board)
            last_label = history.label_log("hall")[0].action
            wait_for(lambda: history.learning("hall").action >= last_label, "the training")
            assert_follows(room, user, board)

            room.dead.add("desk")
            wait_for(lambda: board.state("Motewise hall desk problem") == "ON")
            assert_follows(room, user, board)
            assert "desk" in board.attributes(STATE)["reason"]
