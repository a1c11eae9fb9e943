"""The firmware on each real interpreter, with Mosquitto and the real sink."""

from functools import partial
from itertools import groupby

import pytest

from motewise_sink.config import ZoneConfig
from motewise_tools.bench.interpreters import start_ulab
from support.micropython import start_native
from support.node_rig import BOARD, BOARD_WASM, flash
from support.sink import Observer, make_site, running_sink, wait_for

start_oldest = partial(start_ulab, build=("micropython-oldest/micropython.mjs", "micropython.wasm"))

FRAMES = "motewise/node/desk/up/frame"
SENSORS = [
    {"driver": "bh1750", "sda": 21, "scl": 22},
    {"driver": "sht4x", "name": "air", "sda": 21, "scl": 22},
]
UNITS = {"bh1750_illuminance": "lx", "air_temperature": "°C", "air_humidity": "%"}
# The light goes on or off every 12 samples. The sink could form the same masses from the readings,
# so in the end the node sits in the dark and claims "busy", which only its own mass can explain.
SCRIPT = """
import json, random, sys, fake_sensors
if sys.platform == "webassembly":
    import idle
from motewise_node import start
lamp = fake_sensors.wire(json.load(open("node.json"))["sensors"])[0]
step = start.Board.step
last_without_model = 0
random.seed(0)
def step_in_a_room(board):
    global last_without_model
    seq, model = board.node.seq, board.node.models.running
    lamp.data = bytes([seq // 12 % 2 * 2, random.randrange(50)])
    if model is None:
        last_without_model = seq
    elif seq > last_without_model + 30:
        lamp.data = bytes(2)
        model.infer = lambda _: ([float(name == "busy") for name in model.classes] + [0], {})
    return step(board)
start.Board.step = step_in_a_room
start.run()
"""


def truth(frame):
    return "busy" if frame["r"]["bh1750_illuminance"] > 200 else "empty"


@pytest.mark.parametrize(
    ("release", "maths", "start", "paths"),
    [
        ("1.29", "plain", start_native, [BOARD]),
        ("1.29", "ulab", start_ulab, [BOARD, BOARD_WASM]),
        ("1.24", "plain", start_oldest, [BOARD, BOARD_WASM]),
    ],
)
def test_a_node_gets_a_model_and_its_masses_reach_an_answer(
    tmp_path, mosquitto, release, maths, start, paths
):
    board = tmp_path / "board"
    board.mkdir()
    flash(board, mosquitto.port, period_ms=200, sensors=SENSORS)
    zone = ZoneConfig(
        classes=["empty", "busy"], nodes=["desk"], tick_s=0.2, wait_s=0.5, rule="dempster"
    )
    with (
        running_sink(make_site(tmp_path, mosquitto, hall=zone)) as sink,
        Observer(*sink.address) as user,
        start(SCRIPT, cwd=board, paths=paths) as node,
    ):

        def frames_with(key):
            assert node.poll() is None, node.communicate()
            return [frame for frame in user.messages(FRAMES) if key in frame]

        wait_for(lambda: len(frames_with("t")) >= 48, "frames to label")
        assert not frames_with("m")
        for name, run in groupby(frames_with("t"), truth):
            times = [frame["t"] / 1000 for frame in run]
            user.label("hall", name, times[0] - 0.05, times[-1] + 0.05)
        wait_for(lambda: frames_with("m"), "a model", 200)
        wait_for(lambda: len(frames_with("m")) > 45, "the node's false claim")
        honest, dark_since_ms = frames_with("m")[:28], frames_with("m")[35]["t"]
        assert sum(max(f["m"], key=f["m"].get) == truth(f) for f in honest) >= 26
        span = range(honest[0]["t"], honest[-1]["t"])
        assert {a["best"] for a in user.answers("hall") if a["t"] in span} >= {"empty", "busy"}
        user.wait_answer("hall", lambda a: a["t"] > dark_since_ms and a["best"] == "busy")
        health = user.messages("motewise/node/desk/up/health")[-1]
        assert health["maths"] == maths and health["micropython"].startswith(release)
        assert sink.status().zones["hall"].sources[0].units == UNITS
