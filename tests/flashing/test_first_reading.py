"""From a blank board to readings in the sink's store, by the commands that a user types."""

import socket
import subprocess
import tomllib

import tomli_w

from motewise_sink.store.reader import StoreReader
from motewise_tools.bench.ports import free_port
from support.sink import wait_for

READINGS = {
    "bme280_temperature": 25.08,
    "bme280_humidity": 55,
    "bme280_pressure": 1006.53,
    "casing_temperature": 25.0625,
    "door": 0,
}


def motewise(*arguments):
    done = subprocess.run(["motewise", *map(str, arguments)], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_flashed_files_run_as_a_node_and_reach_the_sink(desk):
    site, port = desk.folder / "site", free_port()
    loopback = ["--listen", "127.0.0.1", "--gateway", "127.0.0.1", "--port", port]
    motewise("init", site, "--node", "study/desk", *loopback)
    settings = tomllib.loads((site / "site.toml").read_text("utf-8"))
    (site / "site.toml").write_text(tomli_w.dumps(settings | {"web": {"enabled": False}}), "utf-8")
    written = tomllib.loads((site / "nodes/desk.toml").read_text("utf-8"))
    desk.tables |= {"broker": (broker := written["broker"]), "key": written["key"]}
    desk.tables["sensors"] += [
        {"driver": "ds18b20", "name": "casing", "pin": 4},
        {"driver": "digital", "name": "door", "pin": 27},
    ]
    board = desk.plug_in()

    def stored():
        with StoreReader(site / "motewise.db") as history:
            frames, health = list(history.frames("study")), history.health("desk")
        return len(frames) >= 3 and health and (frames, health[1])

    with subprocess.Popen(["motewise", "sink", site]) as sink, socket.socket() as probe:
        try:
            wait_for(lambda: probe.connect_ex(("127.0.0.1", port)) == 0, "the sink's broker")
            said = motewise("flash", desk.save(), "--port", board.port)
            frames, health = wait_for(stored, "three frames in the store")
        finally:
            sink.terminate()

    assert "maths back end: plain" in said and "bme280_pressure = 1006.53" in said
    assert "takes the login" in said and "it fits: with its largest model and the broker" in said
    assert "secret" not in said and broker["password"] not in said
    assert all(frame.body.r == READINGS for frame in frames)
    assert (health.maths, health.channels) == ("plain", list(READINGS))
