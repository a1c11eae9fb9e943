import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motewise.core.errors import InputError
from motewise_sink.adapters.label_topics import Requests, TopicLabels
from motewise_sink.config import Site
from motewise_sink.config.devices import LabelTopicConfig
from motewise_sink.labels.commands import LabelNow, LabelSpans, Redo, Undo, execute
from motewise_sink.store import Store
from support.gateway import T0, Rig, hall

SITE = Site(zones={"hall": hall(), "open": hall(classes=[], nodes=[])})
SPAN = st.tuples(st.integers(0, 19), st.integers(1, 8), st.sampled_from(["empty", "busy", None]))


@given(st.lists(SPAN | st.none(), max_size=12), st.integers(0, 25))
def test_the_labels_in_force_are_those_painted_last(steps, first):
    store, given_ = Store(), []
    for step in steps:
        if step:
            given_.append((step[0], step[0] + step[1], step[2]))
            execute(store, SITE, "hall", LabelSpans(given_[-1:]), T0)
        elif given_:
            given_.pop()
            execute(store, SITE, "hall", Undo(), T0)
    expected = {t: name for start, end, name in given_ for t in range(start, end)}
    labels = store.labels("hall", first, first + 9)
    found = [(t, name) for start, end, name in labels for t in range(int(start), int(end))]
    assert found == [(t, expected[t]) for t in range(first, first + 9) if expected.get(t)]


def test_a_label_for_now_ends_the_running_one_and_undo_brings_it_back():
    store = Store()
    execute(store, SITE, "hall", LabelNow("busy"), T0)
    execute(store, SITE, "hall", LabelNow("EMPTY ", 60), T0 + 100)
    assert store.labels("hall") == [(T0, T0 + 100, "busy"), (T0 + 100, T0 + 160, "empty")]
    assert execute(store, SITE, "hall", Undo(), T0 + 110).text == (
        "took back 1 min as empty; the earlier label busy is running again, for 28 min 10 s more"
    )
    assert store.labels("hall") == [(T0, T0 + 1800, "busy")]
    execute(store, SITE, "hall", LabelNow(None), T0 + 120)
    assert store.labels("hall") == [(T0, T0 + 120, "busy")]


def test_an_ending_spares_a_label_that_its_sender_has_not_seen():
    store = Store()
    execute(store, SITE, "hall", LabelNow("empty"), T0)
    with pytest.raises(InputError, match="the running label is now empty"):
        execute(store, SITE, "hall", LabelNow(None, running="busy"), T0 + 1)
    execute(store, SITE, "hall", LabelNow(None, running="empty"), T0 + 2)
    assert store.labels("hall") == [(T0, T0 + 2, "empty")]


@pytest.mark.parametrize(
    ("later", "left"),
    [
        (LabelNow(None), "4 s"),
        (LabelSpans([(T0 + 600, T0 + 2400, "busy")]), "1 h 30 min"),
        (LabelSpans([(T0 - 1, T0 + 9000, "empty")]), "none"),
    ],
)
def test_undo_and_redo_say_how_much_later_actions_left_of_a_label(later, left):
    store = Store()
    action = execute(store, SITE, "hall", LabelNow("busy", 7200), T0).action
    execute(store, SITE, "hall", later, T0 + 4)
    said = [execute(store, SITE, "hall", do(action), T0 + 9).text for do in (Undo, Redo)]
    assert said == [
        f"took back 2 h as busy, of which {left} stood",
        f"put back 2 h as busy, of which {left} stands",
    ]


def test_a_repeated_request_acts_once():
    store = Store()
    for start in (0, 10):
        execute(store, SITE, "hall", LabelSpans([(start, start + 5, "busy")]), T0)
    replies = [execute(store, SITE, "hall", Undo(), T0, request="r") for _ in range(2)]
    assert (replies[0], store.labels("hall")) == (replies[1], [(0, 5, "busy")])


@pytest.mark.parametrize(
    ("zone", "command", "words"),
    [
        ("attic", LabelNow("busy"), "no zone 'attic'"),
        ("hall", LabelNow("bussy"), "choose among empty, busy"),
        ("hall", LabelNow("busy", 0), "more than 0"),
        ("hall", LabelNow("busy", math.inf), "a year from now"),
        ("hall", LabelNow(None), "no label is running"),
        ("hall", LabelSpans([(1, 2, "busy"), (5, 5, "busy")]), "end after it starts"),
        ("hall", LabelSpans([(math.nan, 5, "busy")]), "end after it starts"),
        ("hall", LabelSpans([(T0 * 1000, T0 * 1000 + 5, "busy")]), "check its unit"),
        ("hall", Undo(), "no such label"),
        ("open", LabelNow("a|b"), "no |"),
        ("open", LabelSpans([(n, n + 1, f"c{n}") for n in range(33)]), "at most 32"),
    ],
)
def test_a_bad_command_says_why_and_changes_nothing(zone, command, words):
    store = Store()
    with pytest.raises(InputError) as error:
        execute(store, SITE, zone, command, T0)
    assert words in str(error.value)
    assert store.label_log(zone) == []


def test_a_zone_with_no_classes_takes_them_from_labels():
    store = Store()
    execute(store, SITE, "open", LabelSpans([(0, 1, "Wet"), (1, 2, "dry")]), T0)
    execute(store, SITE, "open", LabelSpans([(2, 3, "wet")]), T0)
    assert store.labelled_classes("open") == ["Wet", "dry"]


def test_one_zone_cannot_undo_the_labels_of_another():
    store = Store()
    reply = execute(store, SITE, "hall", LabelNow("busy"), T0)
    with pytest.raises(InputError):
        execute(store, SITE, "open", Undo(reply.action), T0)


def listening(label_topic=None):
    rig = Rig()
    rig.gateway.attach(Requests(rig.gateway, "label"))
    rig.gateway.attach(Requests(rig.gateway, "command"))
    if label_topic:
        rig.gateway.attach(TopicLabels(rig.gateway, "hall", label_topic))
    return rig


def send(rig, topic, payload, retained=False, then_s=0):
    payload = payload if isinstance(payload, str) else json.dumps(payload)
    rig.gateway.receive(topic, payload.encode(), rig.now, retained)
    rig.wait(then_s)


def test_labels_and_undo_over_mqtt():
    rig = listening()
    send(rig, "motewise/zone/hall/label", "busy\n")
    label = {"v": 1, "id": "1", "do": "label", "class": "empty", "start": 1000, "end": 61000}
    send(rig, "motewise/zone/hall/command", label)
    assert rig.store.labels("hall") == [(1, 61, "empty"), (T0, T0 + 1800, "busy")]
    send(rig, "motewise/zone/hall/command", {"v": 1, "id": "2", "do": "undo", "action": 1})
    assert rig.store.labels("hall") == [(1, 61, "empty")]
    assert rig.sent("/reply")[1] == {
        "v": 1,
        "ok": True,
        "text": "labelled 1 min as empty; no readings are stored for that time,"
        " so it teaches nothing yet",
        "action": 2,
        "id": "1",
    }


def test_a_bad_request_gets_a_reply_and_a_retained_one_is_ignored():
    rig = listening()
    send(rig, "motewise/zone/hall/command", {"v": 1, "id": "7", "do": "label", "class": "busy"})
    send(rig, "motewise/zone/hall/label", "busy", retained=True)
    [reply] = rig.sent("/reply")
    assert (reply["id"], reply["ok"], "start" in reply["text"]) == ("7", False, True)
    assert (rig.store.labels("hall"), rig.counters["malformed"]) == ([], 2)


PRESENCE = LabelTopicConfig(
    topic="mmwave", path="a.seen", classes={"true": "busy", "false": "empty"}, for_s=100
)


def test_a_topic_labels_while_it_speaks():
    rig = listening(PRESENCE)
    send(rig, "mmwave", {"a": {"seen": False}}, retained=True, then_s=10)
    for _ in range(12):
        send(rig, "mmwave", {"a": {"seen": True}}, then_s=10)
    send(rig, "mmwave", {"a": {"seen": False}}, then_s=10)
    send(rig, "mmwave", {"a": {"seen": None}}, then_s=10)
    assert rig.store.labels("hall") == [(T0 + 10, T0 + 130, "busy"), (T0 + 130, T0 + 140, "empty")]
    assert len(rig.store.label_log("hall")) == 5  # renewed at half time, not at each message


def test_a_person_outranks_the_topic():
    rig = listening(PRESENCE)
    send(rig, "motewise/zone/hall/label", {"v": 1, "class": "empty", "for_ms": 20_000}, then_s=10)
    send(rig, "mmwave", {"a": {"seen": True}}, then_s=20)
    send(rig, "mmwave", {"a": {"seen": True}})
    assert rig.store.labels("hall") == [(T0, T0 + 20, "empty"), (T0 + 30, T0 + 130, "busy")]
    rig.gateway.command("hall", Undo(), rig.now)
    assert rig.store.labels("hall") == [(T0 + 30, T0 + 130, "busy")]


@pytest.mark.parametrize(
    ("path", "payload"),
    [("PM2.5.seen", b'{"PM2.5":{"seen":true}}'), ("seen.1", b'{"seen":[false,true],"x":nan}')],
)
def test_a_label_topic_reads_paths_as_a_channel_does(path, payload):
    rig = listening(LabelTopicConfig(topic="radar", path=path, classes={"true": "busy"}))
    rig.gateway.receive("radar", payload, T0)
    assert [label.name for label in rig.gateway.store.labels("hall")] == ["busy"]


@pytest.mark.parametrize(
    ("command", "done", "undone"),
    [
        (LabelNow("busy", 5), "labelled 5 s as busy", "took back 5 s as busy"),
        (LabelNow("busy", 90), "labelled 1 min 30 s as busy", "took back 1 min 30 s as busy"),
        (LabelNow("busy", 9010), "labelled 2 h 30 min as busy", "took back 2 h 30 min as busy"),
        (LabelNow(None), "ended the label", "took back the ending of a label"),
        (
            LabelSpans([(T0, T0 + 600, None)]),
            "cleared 10 min, taking off 10 min of empty",
            "took back the clearing of 10 min",
        ),
    ],
)
def test_a_reply_says_what_was_done(command, done, undone):
    store = Store()
    execute(store, SITE, "hall", LabelNow("empty"), T0)
    assert execute(store, SITE, "hall", command, T0 + 1).text == done
    assert execute(store, SITE, "hall", Undo(), T0 + 2).text == (
        f"{undone}; the earlier label empty is running again, for 29 min 58 s more"
    )
    assert execute(store, SITE, "hall", Redo(), T0 + 3).text == undone.replace("took", "put")
