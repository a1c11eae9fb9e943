"""The same rights hold on the sink's own Mosquitto and on one run from the files of `init`."""

import time
import uuid
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from paho.mqtt import client as mqtt

from motewise_sink.config.rights import DEVICES, HOME_ASSISTANT, SINK, read_logins
from motewise_sink.runtime.mosquitto import ChildMosquitto
from support.sink import DEADLINE_S, Observer, wait_for
from support.sites import new_site, site_mosquitto

OWN_FRAME, OTHERS_FRAME = "motewise/node/a/up/frame", "motewise/node/b/up/frame"
OWN_CHUNK, OTHERS_CHUNK = "motewise/node/a/down/chunk", "motewise/node/b/down/chunk"
LABEL, COMMAND, ANSWER = (f"motewise/zone/hall/{kind}" for kind in ("label", "command", "answer"))
OUTSIDE = "zigbee2mqtt/lamp"
TOPICS = [OTHERS_FRAME, OWN_CHUNK, OTHERS_CHUNK, LABEL, COMMAND, ANSWER, OUTSIDE, OWN_FRAME]


@pytest.fixture(scope="module", params=["own", "apart"])
def broker(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a site")
    site = new_site(folder)
    logins = read_logins(site.broker.logins_file)
    own = ChildMosquitto(folder / "own", *site.broker.address, logins)
    with own if request.param == "own" else site_mosquitto(folder):

        def observer(user, filters=("#",)):
            return Observer(*site.broker.address, filters, login=(user, logins[user].password))

        yield SimpleNamespace(port=site.broker.port, logins=logins, observer=observer)


@contextmanager
def connection(broker, user, password=None, client_id="", will=None):
    """Yields whether the broker let it in. It ends with no goodbye."""
    client, reasons = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, client_id), []
    if user:
        client.username_pw_set(user, password or broker.logins[user].password)
    if will:
        client.will_set(*will)
    client.on_connect = lambda _, __, ___, reason, ____: reasons.append(reason)
    client.connect("127.0.0.1", broker.port)
    end = time.monotonic() + DEADLINE_S
    while not reasons and time.monotonic() < end and not client.loop(0.1):
        pass
    yield bool(reasons) and not reasons[0].is_failure
    if client.socket():
        client.socket().close()


def delivered(sender, hearer, last, retain=False):
    """The topics that get through. Order is kept, so nothing comes after `last`."""
    word = uuid.uuid4().hex.encode()
    for topic in TOPICS:
        sender.publish(topic, word, retain)
    sender.publish(last, b"end" + word)
    wait_for(lambda: (last, b"end" + word) in hearer.heard)
    return {topic for topic, payload in hearer.heard if payload == word}


@pytest.mark.parametrize(
    ("user", "allowed"),
    [("a", [OWN_FRAME]), (DEVICES, [OUTSIDE]), (HOME_ASSISTANT, [OUTSIDE, LABEL, COMMAND, ANSWER])],
)
def test_each_login_writes_only_its_own_topics(broker, user, allowed):
    with broker.observer(SINK) as sink, broker.observer(user) as sender:
        assert delivered(sender, sink, allowed[0]) == set(allowed)


@pytest.mark.parametrize(
    ("user", "allowed"),
    [("a", [OWN_CHUNK]), (DEVICES, [OUTSIDE]), (HOME_ASSISTANT, [OUTSIDE, LABEL, COMMAND, ANSWER])],
)
def test_each_login_reads_only_its_own_topics_live_or_retained(broker, user, allowed):
    with broker.observer(SINK) as sink:
        with broker.observer(user) as early:
            assert delivered(sink, early, allowed[0], retain=True) == set(allowed)
        with broker.observer(user) as late:
            sink.publish(allowed[0], "end")
            wait_for(lambda: (allowed[0], b"end") in late.heard)
            assert {topic for topic, payload in late.heard if payload != b"end"} == set(allowed)


@pytest.mark.parametrize("topic", ["motewise/node/b/up/status", LABEL, OTHERS_CHUNK])
def test_a_last_will_has_no_more_rights_than_its_node(broker, topic):
    own = "motewise/node/a/up/status"
    with broker.observer(SINK) as sink:
        for will in (topic, own):
            with connection(broker, "a", client_id="a", will=(will, "will")):
                pass
        wait_for(lambda: (own, b"will") in sink.heard)
        assert (topic, b"will") not in sink.heard


def test_a_wrong_or_missing_login_is_refused_and_pushes_nobody_out(broker):
    will = ("motewise/node/b/up/status", "pushed out")
    with broker.observer(SINK) as sink, connection(broker, "b", client_id="b", will=will) as node:
        assert node
        others = broker.logins["a"].password
        for user, password in ((None, None), ("b", "wröng"), ("b", others), ("nobody", others)):
            with connection(broker, user, password, client_id="b") as admitted:
                assert not admitted
        delivered(sink, sink, OUTSIDE)
        assert not sink.payloads(will[0])
