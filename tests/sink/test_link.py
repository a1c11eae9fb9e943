"""The link to a real Mosquitto, which hands messages on in runs."""

from contextlib import closing

from motewise_sink.config import BrokerConfig
from motewise_sink.messages import Message
from motewise_sink.runtime.mqtt_client import make_client
from motewise_sink.runtime.mqtt_link import BrokerLink
from support.sink import Observer, wait_for


def test_messages_keep_their_order_and_none_is_acknowledged_before_it_is_handled(mosquitto):
    client, events = make_client(BrokerConfig()), []
    client.on_log = lambda _, __, level, text: "Sending PUBACK" in text and events.append("ack")
    address = mosquitto.host, mosquitto.port
    link = BrokerLink(client, address, Message("will", b""), {"frame": 0, "command": 1})
    link.on_ready, link.on_trouble = lambda: events.append("ready"), events.append
    link.on_message = lambda topic, payload, retained: events.append(int(payload))
    with closing(link), Observer(*address) as user:
        wait_for(lambda: link.wait(0.01) or events)
        for number, topic in enumerate(["frame", "frame", "command", "frame", "command", "frame"]):
            user.client.publish(topic, number, qos=1).wait_for_publish()
        wait_for(lambda: link.wait(0.01) or 5 in events)
    assert events == ["ready", 0, 1, 2, "ack", 3, 4, "ack", 5]
