from itertools import pairwise

import pytest

from motewise_node.radio import Radio
from motewise_tools.bench.ports import free_port
from support.board.fake_sink import FakeSink
from support.node_rig import SENSORS, flash, last_json, run_board, serving, trained_model, wait_for

BATTERY = {"batch_ms": 1_800_000}
UNTIL = """
calls = []
def each_step(board):
    world(board)
    if network.switched_on > len(calls):
        calls.append(board.clock.now() // 30_000 * 30)
    if time.now > %d:
        print(json.dumps(calls))
        raise Done
run_firmware(each_step)
"""


def run_on_battery(folder, broker, sink, world, minutes):
    flash(folder, broker.port, battery=BATTERY)
    with serving(sink, broker.port):
        calls = last_json(run_board(folder, world + UNTIL % (minutes * 60_000)))
        wait_for(lambda: sink.messages("status")[-1] != "online")
    return calls


def test_the_radio_wakes_for_a_batch_or_a_changed_belief(tmp_path, mosquitto):
    sink = FakeSink(trained_model())
    lights_out = """
def world(board):
    if time.now > 2_395_000:
        parts[1].data = bytes([0, 1])
"""
    calls = run_on_battery(tmp_path, mosquitto, sink, lights_out, 75)
    assert calls == [0, 60, 1890, 2400, 4230]  # the second call brings its first belief
    assert sink.messages("status") == ["online", "asleep"] * 5
    frames = [frame for _, frame in sorted(sink.frames.items())]
    assert len({frame["boot"] for frame in frames}) == 1
    assert [frame["seq"] for frame in frames] == list(range(142))
    assert all(abs(b["up"] - a["up"] - 30_000) < 100 for a, b in pairwise(frames))
    assert len(sink.messages("frame") + sink.messages("backlog")) == len(frames)
    beliefs = [max(frame["m"], key=frame["m"].get) for frame in sink.messages("frame")[-3:]]
    assert beliefs == ["busy", "empty", "empty"]
    assert sink.messages("health")[-1]["batch_ms"] == 1_800_000


def test_a_dead_network_is_tried_less_and_less_and_costs_no_frame(tmp_path, mosquitto):
    sink = FakeSink()
    outage = "def world(board):\n    network.router_up = time.now > 1_200_000\n"
    calls = run_on_battery(tmp_path, mosquitto, sink, outage, 40)
    assert [round((b - a) / 60) for a, b in pairwise(calls)] == pytest.approx(
        [1, 2, 4, 8, 16], abs=1
    )
    assert sorted(seq for _, seq in sink.frames) == list(range(calls[-1] // 30 + 1))


def test_a_reset_while_awake_starts_a_new_boot_and_keeps_the_frames(tmp_path, mosquitto):
    sink = FakeSink()
    hang = """
def world(board):
    if board.node.seq == 5 and machine.WDT_RESET not in fake_board.resets:
        raise machine.Reboot(machine.WDT_RESET, 0)
"""
    run_on_battery(tmp_path, mosquitto, sink, hang, 4)
    first, second = (health["boot"] for health in sink.messages("health"))
    assert first != second
    assert sorted(seq for boot, seq in sink.frames if boot == first) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("chip", ["", "del esp32.wake_on_ext0"], ids=["ext0", "gpio"])
def test_an_input_wakes_the_node_and_the_beat_goes_on(tmp_path, chip):
    sensors = [SENSORS[0], {"driver": "digital", "pin": 27}]
    flash(tmp_path, free_port(), battery=BATTERY, sensors=sensors)
    script = """
import esp32
network.router_up = False
def sleep_until_motion(ms):
    assert esp32.wake_levels.pop(27) == 1
    if len(fake_board.resets) == 2:
        frames = [json.loads(entry.frame) for entry in fake_board.board.node.outbox.recent]
        print(json.dumps([[frame["up"] // 1000, frame["r"]["digital"]] for frame in frames]))
        raise Done
    raise machine.Reboot(machine.DEEPSLEEP_RESET, ms if fake_board.resets else 10_000)
machine.deepsleep = sleep_until_motion
machine.wake_reason = lambda: [0, machine.EXT0_WAKE, machine.TIMER_WAKE][len(fake_board.resets)]
"""
    script += chip + "\nrun_firmware(id)"
    assert last_json(run_board(tmp_path, script)) == [[0, 0], [30, 0], [40, 1], [60, 0]]


def test_a_belief_that_drifts_wakes_the_radio_in_the_end():
    radio = Radio(1_800_000)
    radio.succeeded([0.9, 0.1, 0.0], 0)
    assert not radio.is_due([0.7, 0.3, 0.0], 30_000)
    assert radio.is_due([0.55, 0.45, 0.0], 60_000)
    assert radio.is_due([0.0, 0.0, 1.0], 60_000)  # its sensors have died


def test_the_network_that_worked_is_remembered_through_sleep(tmp_path, mosquitto):
    wifi = [{"ssid": ssid, "password": ""} for ssid in ("barn", "house", "shed")]
    flash(tmp_path, mosquitto.port, battery={"batch_ms": 60_000}, wifi=wifi)
    script = """
network.in_range, joins_by_call = ["shed"], {}
def each_step(board):
    if board.link.online:
        joins_by_call[network.switched_on] = network.joins
        if len(joins_by_call) == 3:
            print(sorted(joins_by_call.values()))
            raise Done
    assert time.now < 900_000
run_firmware(each_step)
"""
    with serving(FakeSink(), mosquitto.port):
        first, second, third = last_json(run_board(tmp_path, script))
    assert (second - first, third - second) == (1, 1)
