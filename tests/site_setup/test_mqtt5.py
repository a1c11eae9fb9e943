"""MQTT 5 clients, such as Home Assistant, on the sink's own broker and on Mosquitto alike."""

import asyncio
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt import client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from motewise_sink.config.rights import DEVICES, Login, rights_of
from motewise_sink.runtime.broker import EmbeddedBroker
from motewise_sink.runtime.mqtt5 import Interpreter
from support.sink import Observer, wait_for


def properties(kind, **values):
    made = Properties(kind)
    for name, value in values.items():
        setattr(made, name, value)
    return made


class Client:
    def __init__(self, address, login=None):
        self.heard, self.replies = [], []
        self.paho = paho = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5)
        paho.on_connect = paho.on_subscribe = paho.on_unsubscribe = self._reply
        paho.on_message = self._message
        paho.will_set(
            "will", "gone", properties=properties(PacketTypes.WILLMESSAGE, ContentType="x")
        )
        if login:
            paho.username_pw_set(*login)
        paho.connect(*address, properties=properties(PacketTypes.CONNECT, UserProperty=("a", "b")))
        self.verdict = self.reply()

    def _reply(self, client, _, flags, reasons, __):
        self.replies.append(reasons)

    def _message(self, client, _, message):
        for identifier in getattr(message.properties, "SubscriptionIdentifier", [None]):
            self.heard.append((message.topic, message.payload, message.retain, identifier))

    def until(self, condition):
        wait_for(lambda: (self.paho.loop(0.05), condition())[1])

    def reply(self):
        self.until(lambda: self.replies)
        return self.replies.pop()

    def subscribe(self, pattern, **values):
        self.paho.subscribe(pattern, properties=properties(PacketTypes.SUBSCRIBE, **values))
        return self.reply()

    def so_far(self):
        """All that it was sent before a message of its own comes back."""
        self.subscribe("end")
        self.paho.publish("end", "1")
        self.until(lambda: self.heard and self.heard[-1][0] == "end")
        heard, self.heard = set(self.heard[:-1]), []
        return heard


@pytest.fixture(params=["embedded", "mosquitto"])
def address(request):
    if request.param == "mosquitto":
        yield "127.0.0.1", request.getfixturevalue("mosquitto").port
        return
    with EmbeddedBroker() as broker:
        yield broker.host, broker.port


def test_messages_carry_the_identifiers_of_their_subscriptions(address):
    client, big = Client(address), b"x" * 20_000
    client.paho.publish("old", big, retain=True)
    client.so_far()
    assert client.subscribe("old", SubscriptionIdentifier=300, UserProperty=("a", "b")) == [0]
    client.subscribe("a/+", SubscriptionIdentifier=1)
    client.subscribe("b", SubscriptionIdentifier=2)
    client.subscribe("b")
    for topic in ("a/1", "b"):
        client.paho.publish(topic, "", properties=properties(PacketTypes.PUBLISH, ContentType="x"))
    assert client.so_far() == {
        ("old", big, True, 300),
        ("a/1", b"", False, 1),
        ("b", b"", False, None),
    }
    client.paho.unsubscribe(["a/+", "old"])
    assert client.reply() == [0, 0]
    client.subscribe("a/#", SubscriptionIdentifier=3)
    client.paho.publish("a/1", "2")
    assert client.so_far() == {("a/1", b"2", False, 3)}


def test_only_a_plain_goodbye_leaves_no_will(address):
    with Observer(*address) as observer:
        for reason in (0, 4):
            client = Client(address)
            client.paho.publish("will", str(reason))
            client.paho.disconnect(ReasonCode(PacketTypes.DISCONNECT, identifier=reason))
        wait_for(lambda: b"gone" in observer.payloads("will"))
        observer.publish("will", "end")
        wait_for(lambda: b"end" in observer.payloads("will"))
        assert sorted(observer.payloads("will")) == [b"0", b"4", b"end", b"gone"]


def test_logins_and_rights_hold():
    with EmbeddedBroker(logins={DEVICES: Login("secret", rights_of(DEVICES))}) as broker:
        address = broker.host, broker.port
        assert Client(address, (DEVICES, "wrong")).verdict == "Not authorized"
        client = Client(address, (DEVICES, "secret"))
        client.subscribe("+/x")
        for topic in ("motewise/x", "other/x"):
            client.paho.publish(topic, "1")
        assert client.so_far() == {("other/x", b"1", False, None)}


@given(st.lists(st.tuples(st.integers(0, 255), st.binary(max_size=12)), max_size=4))
def test_any_packets_are_read_or_end_the_connection(packets):
    async def read():
        source, passed = asyncio.StreamReader(), b""
        source.feed_data(b"\x10\x0e\0\4MQTT\5\2\0\0\0\0\1a")
        source.feed_data(b"".join(bytes([first, len(body)]) + body for first, body in packets))
        source.feed_eof()
        interpreter = Interpreter(source, 1000, 1)
        with suppress(EOFError):
            while True:
                passed += await interpreter.readexactly(1)
        return passed

    assert asyncio.run(read()).startswith(b"\x10\x0d\0\4MQTT\4\2\0\0\0\1a")
