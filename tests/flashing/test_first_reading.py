"""From a blank board to readings in the sink's store, by the commands that a user types."""

import subprocess

import tomli_w

from motewise_sink.store.history import History
from support.sink import Observer, wait_for

READINGS = {
    "bme280_temperature": 25.08,
    "bme280_humidity": 55,
    "bme280_pressure": 1006.53,
    "casing_temperature": 25.0625,
    "door": 0,
}


def test_flashed_files_run_as_a_node_and_reach_the_sink(desk, mosquitto):
    desk.tables["broker"]["port"] = mosquitto.port
    desk.tables["sensors"] += [
        {"driver": "ds18b20", "name": "casing", "pin": 4},
        {"driver": "digital", "name": "door", "pin": 27},
    ]
    site = {
        "broker": {"host": mosquitto.host, "port": mosquitto.port},
        "store": {"commit_s": 0.1},
        "web": {"enabled": False},
        "zones": {"study": {"classes": ["empty", "busy"], "nodes": ["desk"], "tick_s": 1}},
    }
    (desk.folder / "site.toml").write_text(tomli_w.dumps(site))
    board = desk.plug_in()
    with (
        Observer(mosquitto.host, mosquitto.port) as user,
        subprocess.Popen(["motewise", "sink", desk.folder]) as sink,
    ):
        try:
            command = ["motewise", "flash", desk.save(), "--port", board.port]
            flash = subprocess.run(command, capture_output=True, encoding="utf-8")
            assert flash.returncode == 0, flash.stdout + flash.stderr
            wait_for(lambda: len(user.messages("motewise/node/desk/down/ack")) >= 3, "three acks")
        finally:
            sink.terminate()
        assert user.payloads("motewise/node/desk/up/status") == [b"online"]

    assert "maths back end: plain" in flash.stdout and "bme280_pressure = 1006.53" in flash.stdout
    assert "secret" not in flash.stdout + flash.stderr
    with History(desk.folder / "motewise.db") as history:
        frames = list(history.frames("study"))
        _, health = history.health("desk")
    assert len(frames) >= 3 and all(frame.body.r == READINGS for frame in frames)
    assert (health.maths, health.channels) == ("plain", list(READINGS))
