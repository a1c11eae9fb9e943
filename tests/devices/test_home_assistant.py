import json

import pytest

from motewise.stream.results import Answer
from motewise_sink.adapters.home_assistant.steady import SteadyState
from motewise_sink.config import ZoneConfig
from motewise_sink.labels.commands import LabelNow, Undo
from support.home_assistant import Dashboard
from support.sink import Observer, make_site, running_sink, wait_for

STATE, LABEL, PROBE = (f"Motewise hall {name}" for name in ("State", "Label", "probe problem"))
PROBE_TABLE = """
[[zones.hall.devices]]
name = "probe"
availability_topic = "probe/status"
channels = [{ name = "x", topic = "probe/x" }]
"""


def site(classes=("empty", "busy"), more="", enabled="true"):
    return (
        f"[home_assistant]\nenabled = {enabled}\n"
        f"[zones.hall]\nclasses = {json.dumps(classes)}\ntick_s = 10\nwait_s = 1\n{more}"
    )


def answer(best, **p):
    """`p` holds the set; with none, `best` is sure. With no `best` there is no evidence."""
    p = p or ({best: 1.0} if best else {"a": 0.5, "b": 0.5})
    return Answer(1, 0, best, tuple(p), p, p, 0.0, 0.0, "why", (), (), (), [])


def tell(rig, said):
    for adapter in rig.gateway._adapters:
        rig.published += adapter.answered("hall", said, rig.now)


def choose(rig, option, retained=False):
    rig.say(Dashboard(rig.published).entities()[LABEL]["command_topic"], option, retained)


ANSWERS = {
    **{name: answer(name) for name in "abc"},
    "~": answer("b", b=0.6, a=0.4),
    ">": answer("b", b=0.9, a=0.1),
    "/": answer("c", c=0.6, b=0.4),
    "-": answer(None),
}


@pytest.mark.parametrize(
    ("fallback", "answers", "states"),
    [
        (None, "aaabbabbabbb", "??aaaaaaaaab"),
        (None, "aaabcbcc", "??aaabbb"),
        (None, "aaa~~~~>>>", "??aaaaaaab"),
        (None, "aaa--a---", "??aaaaaa?"),
        ("a", "bbb~~~bbb---", "??bbbaaabbba"),
        ("a", "aaa///", "??aaac"),
    ],
)
def test_the_state_changes_only_when_a_change_has_lasted(fallback, answers, states):
    steady, shown = SteadyState(ZoneConfig(tick_s=10, hold_s=30, fallback=fallback)), ""
    for key in answers:
        steady.follow(ANSWERS[key], 0)
        shown += steady.state or "?"
    assert shown == states


def test_health_is_there_before_any_learning(start):
    rig = start(site(more=PROBE_TABLE))
    board = Dashboard(rig.published)
    assert [board.state(name) for name in (STATE, LABEL, PROBE)] == [
        *("unknown", "No label", "unknown")
    ]
    for topic, payload, seconds, problem in [
        ("probe/x", "1", 10, "OFF"),
        ("probe/x", "nan", 60, "OFF"),
        ("probe/x", "nan", 700, "ON"),
        ("probe/x", "1", 70, "OFF"),
        ("probe/status", "offline", 10, "ON"),
    ]:
        rig.say(topic, payload)
        rig.run(seconds)
        assert board.state(PROBE) == problem
    assert "probe is not heard from" in board.attributes(PROBE)["faults"][0]
    assert board.state(STATE) == "unknown" and board.attributes(STATE)["set"] == ["empty", "busy"]
    rig.gateway.alerts.set("store", "the disk is full", rig.now)
    rig.wait(1)
    assert board.attributes("Motewise sink main Problem") == {"faults": ["the disk is full"]}


@pytest.mark.parametrize(("rival", "most"), [("a", 7), ("b", 61)])
def test_an_hour_of_restless_answers_makes_few_rows(start, rival, most):
    rig = start(site(["a", "b"], "hold_s = 0\n"))
    rig.published.clear()
    for second in range(3600):
        rig.now += 1
        p = {rival: 0.01} if second % 7 < 3 else {}
        tell(rig, answer("a", **p | {"a": 0.9 + second / 1e5 * (second % 3)}))
    assert 1 < len(rig.published) <= most


def test_the_selector_labels_and_follows_labels_from_elsewhere(start):
    rig = start(site(more="label_s = 100\n"))
    board = Dashboard(rig.published)
    choose(rig, "busy", retained=True)
    choose(rig, "party")
    choose(rig, "No label")
    assert rig.store.label_log("hall") == [] and rig.counters["malformed"] == 2
    choose(rig, "busy")
    assert board.state(LABEL) == rig.status().label == "busy"
    choose(rig, "No label")
    assert (board.state(LABEL), rig.status().label) == ("No label", None)
    for command, seconds, shown in [
        (LabelNow("empty"), 10, "empty"),
        (Undo(), 10, "No label"),
        (LabelNow("busy"), 90, "busy"),
        (LabelNow("empty"), 110, "No label"),
    ]:
        rig.gateway.command("hall", command, rig.now)
        rig.run(seconds)
        assert board.state(LABEL) == shown


def test_awkward_classes_stay_text_and_stay_apart(start):
    names = ["None", '"None"', "unknown", "no label", "{{ 1 + 1 }}", "{% x", '{"v":1}', "1.0"]
    rig = start(site(names, "hold_s = 0\n"))
    board = Dashboard(rig.published)
    options = board.entities()[LABEL]["options"][1:]
    assert options[:4] == ['"None"', '""None""', '"unknown"', '"no label"']
    assert options[4:] == names[4:]
    for name, option in zip(names, options, strict=True):
        choose(rig, option)
        tell(rig, answer(name))
        assert rig.status().label == name and board.state(LABEL) == board.state(STATE) == option


def test_classes_that_labels_bring_become_options(start):
    rig = start(site(()))
    board = Dashboard(rig.published)
    assert board.entities()[LABEL]["options"] == ["No label"]
    rig.gateway.command("hall", LabelNow("party"), rig.now)
    rig.run(30)
    assert board.state(LABEL) == "party" and board.entities()[STATE]["options"] == ["party"]


def test_a_class_whose_label_is_undone_leaves_the_options_and_the_state(start):
    rig = start(site(()))
    board = Dashboard(rig.published)
    for command in LabelNow("party"), LabelNow(None), LabelNow("prty"), Undo():
        rig.gateway.command("hall", command, rig.now)
        rig.run(10)
    assert board.entities()[LABEL]["options"] == ["No label", "party"]
    assert board.entities()[STATE]["options"] == ["party"] and board.state(STATE) == "unknown"


@pytest.mark.parametrize("cause", ["birth", "reconnect"])
def test_all_is_sent_again_with_the_configs_first(start, cause):
    rig = start(site(more=PROBE_TABLE))
    rig.run(20)
    before = {m.topic: m.payload for m in rig.published if "motewise_main" in m.topic}
    before |= {m.topic: m.payload for m in rig.published if "/ha/" in m.topic}
    rig.published.clear()
    if cause == "birth":
        for _ in range(5):
            rig.say("homeassistant/status", "online")
    else:
        rig.gateway.connected(rig.now)
    rig.wait(2)
    again = [m for m in rig.published if m.topic in before]
    assert sorted(again) == sorted((*each, True) for each in before.items())
    assert all(m.topic.endswith("/config") for m in again[:4])


@pytest.mark.parametrize(("away_s", "shown"), [(30, "busy"), (3600, "unknown")])
def test_a_short_restart_does_not_make_the_state_flicker(start, away_s, shown):
    rig = start(site())
    for _ in range(6):
        tell(rig, answer("busy"))
    assert Dashboard(start(site(), away_s).published).state(STATE) == shown


def test_what_leaves_the_site_leaves_home_assistant(start):
    heard = start(site(more=PROBE_TABLE + "[zones.shed]\n")).published
    assert len(Dashboard(heard).entities()) == 6
    heard += start(site()).published
    assert Dashboard(heard).entities().keys() == {STATE, LABEL, "Motewise sink main Problem"}
    heard += start(site(enabled="false")).published
    left = [topic for topic, payload in Dashboard(heard).latest().items() if payload]
    assert not [topic for topic in left if "/ha/" in topic or topic.startswith("homeassistant")]


def test_on_mosquitto_entities_outlive_a_broker_crash_and_an_old_choice_is_no_label(
    tmp_path, mosquitto
):
    config = make_site(tmp_path, mosquitto, hall=ZoneConfig(classes=["empty", "busy"]))
    config.home_assistant.enabled = True
    address = mosquitto.host, mosquitto.port
    with Observer(*address) as careless:
        careless.publish("motewise/sink/main/ha/hall/label/set", "busy", retain=True)
    with running_sink(config) as sink:
        wait_for(lambda: sink.status().counters["malformed"])
        mosquitto.kill()
        mosquitto.start()
        with Observer(*address) as user:
            board = Dashboard(user.heard)
            wait_for(lambda: board.state(LABEL) == "No label")
            user.publish(board.entities()[LABEL]["command_topic"], "empty")
            wait_for(lambda: board.state(LABEL) == "empty")
            sink.stop()
            sink.wait()
    with Observer(*address) as user:
        wait_for(lambda: user.payloads("motewise/sink/main/status") == [b"offline"])
