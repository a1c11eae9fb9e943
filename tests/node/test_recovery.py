"""A network stack that sticks, and networks that come and go, on MicroPython."""

import pytest

from motewise_tools.bench.ports import free_port
from support.board.fake_sink import NOW_MS, FakeSink
from support.node_rig import flash, last_json, run_board, serving

STICKS_UNTIL = """
cycles = None
def is_stuck():
    return cycles is not None and not (%s)
fake_board.sockets.is_stuck = is_stuck
def each_step(board):
    global cycles
    if cycles is None and fake_board.is_idle(board) and board.node.seq > 1:
        cycles = network.switched_on
        fake_board.sockets.last.close()
    elif cycles is not None and not is_stuck() and fake_board.is_idle(board):
        print(json.dumps([time.now, len(fake_board.resets), board.node.seq]))
        raise Done
run_firmware(each_step)
"""
FOR_HOURS = """
time.hurry = True
def each_step(board):
    if time.now > %d * 3_600_000:
        print(json.dumps([len(fake_board.resets), network.switched_on]))
        raise Done
run_firmware(each_step)
"""


@pytest.mark.parametrize(
    ("cure", "resets", "within_ms"),
    [("network.switched_on > cycles", 0, 600_000), ("fake_board.resets", 1, 2_400_000)],
)
def test_a_stuck_stack_is_freed_and_every_frame_keeps_its_time(
    tmp_path, mosquitto, cure, resets, within_ms
):
    flash(tmp_path, mosquitto.port)
    sink = FakeSink()
    with serving(sink, mosquitto.port):
        took_ms, reset_count, samples = last_json(run_board(tmp_path, STICKS_UNTIL % cure))
    assert reset_count == resets and took_ms < within_ms
    frames = [frame for _, frame in sorted(sink.frames.items())]
    assert [frame["seq"] for frame in frames] == list(range(samples))  # so there is one boot
    late_ms = [frame["t"] - NOW_MS - 30_000 * frame["seq"] for frame in frames[1:-1]]
    assert max(map(abs, late_ms)) < 2000
    assert sink.messages("health")[-1]["reset"] == ["power on or brownout", "no network"][resets]


@pytest.mark.parametrize("before_beat_ms", [500, 3000, 14_000, 16_000])
def test_a_restart_delays_no_sample_whenever_it_falls_due(tmp_path, before_beat_ms):
    flash(tmp_path, free_port())
    script = f"""
network.router_up, time.hurry, sampled = False, True, []
def each_step(board):
    def sample(readings, up_ms, causes):
        sampled.append(up_ms)
        type(board.node).sample(board.node, readings, up_ms, causes)
    board.node.sample = sample
    if board.node.seq == 2 and time.now < 60_000 - {before_beat_ms}:
        time.now = 60_000 - {before_beat_ms}
        board.link.unanswered = 24
    if time.now > 100_000:
        print(json.dumps([len(fake_board.resets), sampled]))
        raise Done
def sleep_and_boot(ms):
    raise machine.Reboot(machine.DEEPSLEEP_RESET, ms + 4000)
machine.deepsleep = sleep_and_boot
run_firmware(each_step)
"""
    assert last_json(run_board(tmp_path, script)) == [1, [0, 30_000, 60_000, 90_000]]


def test_a_node_whose_sensors_leave_no_time_to_spare_still_restarts(tmp_path):
    flash(tmp_path, free_port(), period_ms=100)
    script = """
network.router_up = False
def each_step(board):
    board.link.unanswered = 24
    if fake_board.resets or time.now > 5000:
        print(len(fake_board.resets))
        raise Done
run_firmware(each_step)
"""
    assert last_json(run_board(tmp_path, script)) == 1


@pytest.mark.parametrize("battery", [None, {"batch_ms": 60_000}], ids=["mains", "battery"])
def test_deep_sleep_loses_none_of_the_time_spent_on_lookups_and_flash(tmp_path, battery):
    flash(tmp_path, free_port(), battery=battery, flashed_ms=NOW_MS)
    (tmp_path / "node.key").write_bytes(bytes(32))
    script = """
import builtins
fake_board.sockets.lookup_fails_after_ms, time.hurry, behind_ms = 14_000, True, []
def slow_open(*arguments, open=open):
    time.now += 50
    return open(*arguments)
builtins.open = slow_open
def each_step(board):
    if not behind_ms:
        behind_ms.append(time.now - board.clock.now())
    if len(fake_board.resets) >= %d:
        print(time.now - board.clock.now() - behind_ms[0])
        raise Done
run_firmware(each_step)
"""
    assert last_json(run_board(tmp_path, script % (20 if battery else 1))) == 0


def test_a_broker_that_is_merely_down_costs_no_reset(tmp_path):
    flash(tmp_path, free_port(), period_ms=600_000)
    assert last_json(run_board(tmp_path, FOR_HOURS % 3)) == [0, 1]


def test_restarts_that_do_not_help_grow_rarer(tmp_path):
    flash(tmp_path, 1, period_ms=600_000)
    resets, _ = last_json(run_board(tmp_path, "network.router_up = False" + FOR_HOURS % 6))
    assert resets == 3  # after 24, 48 and 96 attempts of about 95 s; the next takes 192


def test_the_networks_are_tried_in_turn_under_the_hostname(tmp_path, mosquitto):
    wifi = [{"ssid": ssid, "password": ""} for ssid in ("barn", "house", "shed")]
    flash(tmp_path, mosquitto.port, wifi=wifi, hostname="pump-1")
    script = """
network.in_range, joined = ["house", "shed"], []
def each_step(board):
    if fake_board.is_idle(board) and network.asked_for[0] not in joined:
        joined.append(network.asked_for[0])
        network.in_range = ["barn"]
        fake_board.sockets.last.close()
        if len(joined) == 2:
            print(json.dumps([network.name] + joined))
            raise Done
run_firmware(each_step)
"""
    with serving(FakeSink(), mosquitto.port):
        assert last_json(run_board(tmp_path, script)) == ["pump-1", "house", "barn"]
