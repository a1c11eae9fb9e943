"""Hints and prompt answers, from a device's message to Home Assistant's state, at the defaults."""

import random
from itertools import pairwise

import pytest

from motewise_sink.labels.commands import FROM_TOPIC, LabelNow
from support.home_assistant import Dashboard

STATE = "Motewise hall State"
ROOM = """
[home_assistant]
enabled = true
[zones.hall]
classes = ["empty", "occupied"]
[[zones.hall.devices]]
name = "pir"
on_change = true
availability_topic = "pir/status"
channels = [{ name = "motion", topic = "pir" }]
"""
HINT = """
[[zones.hall.hints]]
source = "pir"
state = "on"
lasts_s = 300
rules_out = "empty"
"""


def state(rig):
    return Dashboard(rig.published).state(STATE)


def states(rig):
    said = [m.payload.decode() for m in rig.published if m.topic.endswith("ha/hall/state")]
    return [b for a, b in pairwise([None, *said]) if a != b]


def pulse(rig):
    rig.say("pir", "ON")
    rig.wait(2)
    rig.say("pir", "OFF")


@pytest.fixture
def quiet(start):
    rig = start(ROOM + HINT)
    rig.say("pir", "OFF")
    rig.run(100)
    return rig


def test_on_the_first_day_motion_is_answered_at_once_and_quiet_only_after_the_hold(quiet):
    rig = quiet
    assert rig.status().answer.classes == ("empty",) and state(rig) == "empty"
    rig.say("pir", "ON")
    assert state(rig) == "occupied"
    reason = "occupied, as hinted by pir motion on in the last 5 min (90% reliable)"
    assert rig.status().answer.reason == rig.sent("hall/prompt")[-1]["reason"] == reason
    assert Dashboard(rig.published).attributes(STATE)["reason"] == reason
    rig.say("pir", "OFF")
    rig.run(330)
    assert rig.status().answer.best == "empty" and state(rig) == "occupied"
    rig.run(40)
    assert states(rig) == ["None", "empty", "occupied", "empty"]
    assert {b["t"] - a["t"] for a, b in pairwise(rig.sent("hall/answer"))} == {30_000}


def test_a_dead_sensor_says_nothing(quiet):
    quiet.say("pir/status", "offline")
    quiet.run(120)
    assert quiet.status().answer.best is None and state(quiet) == "unknown"


def test_motion_during_the_wait_starts_it_again(quiet):
    for _ in range(5):
        pulse(quiet)
        quiet.run(320)
    assert states(quiet) == ["None", "empty", "occupied"]


def test_a_trained_zone_with_no_hints_answers_motion_at_once(start):
    rig, chance = start(ROOM), random.Random(0)
    rig.say("pir", "OFF")
    for name in ["empty", "occupied"] * 6:
        rig.gateway.command("hall", LabelNow(name), rig.now)
        for _ in range(20):
            if name == "occupied" and chance.random() < 0.8:
                pulse(rig)
            rig.wait(30)
    rig.gateway.command("hall", LabelNow(None), rig.now)
    rig.run(900, 30)
    assert rig.status().model_version and state(rig) == "empty"
    rig.published.clear()
    rig.say("pir", "ON")
    assert states(rig) == ["occupied"]
    rig.say("pir", "OFF")
    rig.run(50, 1)
    assert states(rig) == ["occupied"]


def test_a_chattering_sensor_costs_four_answers_a_second_and_does_not_flicker(start, monkeypatch):
    rig = start(ROOM + HINT.replace("300", "0"))
    zone, calls = rig.gateway.zones["hall"].zone, []
    prompt = zone.prompt
    monkeypatch.setattr(zone, "prompt", lambda now: calls.append(now) or prompt(now))
    for i in range(6000):  # 100 a second, for a minute
        rig.say("pir", ("OFF", "ON")[i % 2])
    assert 200 < len(calls) <= 241
    assert states(rig) == ["None", "empty", "occupied"] and len(rig.sent("hall/prompt")) == 2


def test_a_change_that_comes_too_soon_is_due_within_the_second(quiet):
    quiet.say("pir", "0.2")
    quiet.say("pir", "ON")
    began = quiet.now
    while state(quiet) == "empty":
        quiet.wait(quiet.gateway.due - quiet.now)
    assert quiet.now - began <= 0.25


def test_onsets_that_contradict_one_another_do_not_flicker(start):
    door = '[[zones.hall.devices]]\nname = "door"\non_change = true\n'
    door += 'channels = [{ name = "open", topic = "door" }]\n'
    door += '[[zones.hall.hints]]\nsource = "door"\nstate = 1\nmeans = "empty"\n'
    rig = start(ROOM + HINT.replace("300", "0") + door + "reliability = 0.999\n")
    rig.say("pir", "OFF")
    for _ in range(12):
        for topic, payload in [("pir", 1), ("pir", 0), ("door", 1), ("door", 0)]:
            rig.wait(1)
            rig.say(topic, payload)
    assert states(rig) == ["None", "empty", "occupied"]


@pytest.mark.parametrize("lasts_s", [300, 7200])
def test_a_hint_lasts_through_a_restart(start, lasts_s):
    text = ROOM + HINT.replace("300", str(lasts_s))
    rig = start(text)
    pulse(rig)
    rig.run(lasts_s - 180, 30)
    rig = start(text, away_s=20)
    rig.say("pir", "OFF", retained=True)
    rig.run(150)
    assert states(rig) == ["occupied"] and {a["best"] for a in rig.sent("answer")} == {"occupied"}
    rig.run(100)
    assert state(rig) == "empty"


@pytest.mark.parametrize("tick_s", [30, 60, 300])
@pytest.mark.parametrize("into_tick_s", [0.5, 2, 10, 28])
def test_a_restart_soon_after_an_onset_keeps_its_state(start, tick_s, into_tick_s):
    """The new sink answers again the last ticks, which came before the motion."""
    text = ROOM.replace("classes", f"tick_s = {tick_s}\nclasses") + HINT.replace("300", "900")
    rig = start(text)
    rig.say("pir", "OFF")
    rig.run(3 * tick_s)
    rig.wait(tick_s - rig.now % tick_s + into_tick_s)
    rig.say("pir", "ON")
    assert states(rig)[-2:] == ["empty", "occupied"]
    rig = start(text, away_s=1)
    rig.run(10, 1)
    rig.say("pir", "OFF")
    rig.run(600)
    assert states(rig) == ["occupied"]
    rig.run(1200)
    assert states(rig) == ["occupied", "empty"]


def test_a_persons_label_is_the_state_while_it_runs_but_not_the_answer(start):
    text = ROOM + HINT.replace("rules_out", "reliability = 0.999\nrules_out")
    rig = start(text)
    rig.say("pir", "ON")
    rig.gateway.command("hall", LabelNow("empty"), rig.now)
    rig.wait(1)
    assert state(rig) == "empty"
    rig.run(100)
    rig = start(text, away_s=5)
    rig.say("pir", "OFF")
    pulse(rig)
    rig.run(100)
    assert states(rig) == ["empty"] and rig.status().answer.best == "occupied"
    rig.gateway.command("hall", LabelNow(None), rig.now)
    rig.run(70)
    assert states(rig) == ["empty", "occupied"]


def test_a_label_that_no_person_gave_leaves_the_state_alone(quiet):
    quiet.gateway.command("hall", LabelNow("occupied"), quiet.now, FROM_TOPIC)
    quiet.run(100)
    assert quiet.status().label == "occupied" and state(quiet) == "empty"


def test_the_state_outlives_the_sinks_status_and_is_repeated_before_it_expires(quiet):
    config = Dashboard(quiet.published).entities()[STATE]
    assert "availability_topic" not in config
    for _ in range(2):
        quiet.published.clear()
        quiet.run(config["expire_after"] / 4, 1)
        assert states(quiet) == ["empty"]
