"""The whole firmware on MicroPython, against Mosquitto, through the faults of WiFi and brokers."""

import socket
import subprocess
from itertools import pairwise

import pytest

from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.bench.ports import free_port
from support.board.fake_sink import FakeSink
from support.node_rig import CHANNELS, flash, last_json, run_board, serving, wait_for

UNTIL_CONFIRMED = """
def each_step(board):
    faults(board)
    if time.now > %d and fake_board.is_idle(board):
        raise Done
run_firmware(each_step)
"""


def run_with_sink(folder, broker, faults, until_ms, **changes):
    flash(folder, broker.port, **changes)
    sink = FakeSink()
    with serving(sink, broker.port):
        printed = run_board(folder, faults + UNTIL_CONFIRMED % until_ms)
        wait_for(lambda: sink.messages("status")[-1] == "offline")
    return sink, printed


def beats(sink):
    """The times between frames, which must all be there."""
    frames = [frame for _, frame in sorted(sink.frames.items())]
    assert [frame["seq"] for frame in frames] == list(range(len(frames)))
    return {later["up"] - earlier["up"] for earlier, later in pairwise(frames)}


def test_a_node_reports_readings_health_and_its_last_will(tmp_path, mosquitto):
    sink, _ = run_with_sink(tmp_path, mosquitto, "faults = id", 70_000)
    assert sink.messages("status") == ["online", "offline"]
    frame, health = sink.messages("frame")[-1], sink.messages("health")[0]
    assert frame["r"]["bme280_temperature"] == pytest.approx(25.08, abs=0.01)
    assert health["channels"] == list(frame["r"]) == CHANNELS
    assert (health["rssi"], health["system_heap"], health["maths"]) == (-61, 61204, "plain")
    assert health["heap"] > 0 and health["micropython"].startswith("1.")
    assert health["reset"] == "power on or brownout"
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["format"]  # flash is spared


def test_an_outage_of_the_router_keeps_the_beat_and_loses_nothing(tmp_path, mosquitto):
    """The fake driver raises on a second connect, and claims a wrong password until reset."""
    faults = """
def faults(board):
    no_present_yet = board.sampler.measuring and not board.link.online
    network.router_up = time.now <= 50_000 or (time.now >= 3_600_000 and not no_present_yet)
    time.hurry = not network.router_up
    if not network.router_up and fake_board.sockets.is_open():
        fake_board.sockets.last.close()
"""
    sink, printed = run_with_sink(tmp_path, mosquitto, faults, 3_700_000)
    assert "status 202" in printed and "Internal" not in printed
    assert beats(sink) == {30_000} and len(sink.frames) > 120
    # It backs off to a try every 80 to 110 s, after 7 quicker ones at first and at its restart.
    assert 30 < printed.count("link down") < 3550 / 80 + 2 * 7
    after = sink.heard[sink.heard.index(("status", "online"), 1) :]
    before_backlog = after[: [kind for kind, _ in after].index("backlog")]
    newest = [message for kind, message in before_backlog if kind == "frame"][-1]
    assert newest["seq"] > max(frame["seq"] for frame in sink.messages("backlog"))


def test_slow_name_lookups_keep_the_beat(tmp_path, mosquitto):
    faults = """
def faults(board):
    fake_board.sockets.lookup_fails_after_ms = 14_000 if time.now < 900_000 else None
"""
    sink, printed = run_with_sink(tmp_path, mosquitto, faults, 900_000)
    assert "no address found" in printed and beats(sink) == {30_000}


def test_wifi_that_outlived_a_soft_reset_is_joined_afresh(tmp_path, mosquitto):
    faults = (
        "network.WLAN.on = network.WLAN.joining = True\nfaults = lambda board: print(network.joins)"
    )
    _, printed = run_with_sink(tmp_path, mosquitto, faults, 0)
    assert last_json(printed) == 1


def test_a_server_that_never_answers_is_given_up_on(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        flash(tmp_path, silent.getsockname()[1])
        printed = run_board(
            tmp_path,
            """
time.hurry = True
def each_step(board):
    if time.now > 100_000:
        print([fake_board.sockets.opened, board.node.seq, fake_board.resets])
        raise Done
run_firmware(each_step)
""",
        )
    assert "does not answer" in printed
    assert last_json(printed) in ([4, 4, []], [5, 4, []])


def test_a_wrong_password_is_named_and_the_right_one_gets_in(tmp_path):
    logins = tmp_path / "logins"
    subprocess.run(["mosquitto_passwd", "-c", "-b", logins, "desk", "pässword"], check=True)
    script = """
def each_step(board):
    if board.link.online or board.link.failures:
        raise Done
run_firmware(each_step)
"""
    with Mosquitto(tmp_path, f"password_file {logins}") as broker:
        flash(tmp_path, broker.port)
        assert "connected" in run_board(tmp_path, script)
        flash(tmp_path, broker.port, {"password": "guess"})
        printed = run_board(tmp_path, script)
    assert "check the user and the password" in printed and "guess" not in printed


def test_a_crash_saves_the_outbox_resets_and_is_reported(tmp_path, mosquitto):
    faults = """
def faults(board):
    network.router_up = bool(fake_board.resets)
    if board.node.seq == 3 and not fake_board.resets:
        board.node.sample = lambda *_: 1 / 0
"""
    sink, _ = run_with_sink(tmp_path, mosquitto, faults, 100_000)
    health = sink.messages("health")[0]
    assert health["reset"] == "crash"
    assert health["crash"].startswith("ZeroDivisionError") and " step " in health["crash"]
    assert sorted(seq for boot, seq in sink.frames if boot != health["boot"]) == [0, 1, 2]
    assert not (tmp_path / "data/crash").exists()


def test_the_watchdog_ends_a_hang_and_is_reported(tmp_path, mosquitto):
    faults = """
def faults(board):
    time.hurry = time.now > 40_000 and not fake_board.resets
    while time.hurry:
        time.sleep_ms(1000)
"""
    sink, _ = run_with_sink(tmp_path, mosquitto, faults, 60_000)
    assert sink.messages("health")[-1]["reset"] == "watchdog"


@pytest.mark.parametrize(("at_ms", "timeout_ms"), [(1000, None), (40_000, 3_600_000)])
def test_ctrl_c_reaches_the_repl_with_time_to_upload(tmp_path, at_ms, timeout_ms):
    flash(tmp_path, free_port())
    script = f"""
network.router_up = False
def each_step(board):
    if time.now > {at_ms}:
        raise KeyboardInterrupt
try:
    run_firmware(each_step)
except KeyboardInterrupt:
    print(json.dumps(machine.WDT.timeout_ms))
"""
    assert last_json(run_board(tmp_path, script)) == timeout_ms
    assert (tmp_path / "data/outbox-0").exists()


@pytest.mark.parametrize(
    ("name", "text", "advice"),
    [
        ("node.json", '{"version":2,"sensors":[]}', "another firmware"),
        ("data/format", "2", "newer"),
    ],
)
def test_files_of_a_newer_format_stop_the_node_with_advice(tmp_path, name, text, advice):
    flash(tmp_path, free_port())
    (tmp_path / "data").mkdir()
    (tmp_path / name).write_text(text)
    printed = run_board(tmp_path, "run_firmware(id)")
    assert advice in printed and "Traceback" not in printed
    assert (tmp_path / name).read_text() == text
