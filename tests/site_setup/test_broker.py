import socket
import subprocess
import threading

import pytest
from paho.mqtt import client as mqtt

from motewise.core.errors import InputError
from motewise_sink.config.rights import read_logins
from motewise_sink.runtime import broker as module
from motewise_sink.runtime.broker import EmbeddedBroker
from support.sink import DEADLINE_S, Observer, wait_for


@pytest.fixture
def broker():
    with EmbeddedBroker() as running:
        yield running


@pytest.fixture
def observer(broker):
    with Observer(broker.host, broker.port) as connected:
        yield connected


def quiet_client(broker, client_id="", keepalive=60):
    """It connects with a last will, and then says nothing."""
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, client_id)
    client.will_set("will", "gone")
    client.connect(broker.host, broker.port, keepalive)
    wait_for(lambda: client.loop(0.1) or client.is_connected())
    return client


@pytest.mark.parametrize("host", ["0.0.0.0", "", "::", "gateway.example"])
def test_it_needs_logins_beyond_loopback(host):
    with pytest.raises(InputError, match="only with logins"):
        EmbeddedBroker(host)  # nothing is opened before the `with`


def test_a_taken_port_is_named(broker):
    with pytest.raises(InputError, match=f"{broker.port}.*broker.host"):
        EmbeddedBroker(port=broker.port).__enter__()


@pytest.mark.parametrize("version", ["311", "5"])
@pytest.mark.parametrize("qos", "012")
def test_all_that_comes_just_before_a_goodbye_arrives_in_order(broker, observer, qos, version):
    lines = [str(number) for number in range(300)]
    command = [
        "mosquitto_pub",
        "-h",
        broker.host,
        "-p",
        str(broker.port),
        "-t",
        "t",
        "-l",
        "-q",
        qos,
    ]
    command += ["-V", version, "--will-topic", "will", "--will-payload", "gone"]
    subprocess.run(
        command, input="\n".join(lines) + "\n", text=True, check=True, timeout=DEADLINE_S
    )
    wait_for(lambda: len(observer.heard) >= len(lines))
    observer.publish("t", "end")
    wait_for(lambda: ("t", b"end") in observer.heard)
    assert observer.heard == [("t", line.encode()) for line in [*lines, "end"]]


def test_a_client_that_goes_quiet_leaves_its_will(broker, observer):
    client = quiet_client(broker, keepalive=1)
    assert wait_for(lambda: observer.heard) == [("will", b"gone")]
    client.socket().close()


def test_the_will_of_an_old_connection_comes_before_the_new_one_speaks(broker, observer):
    old, new = quiet_client(broker, "node"), quiet_client(broker, "node")
    new.publish("will", "back")
    wait_for(lambda: len(observer.heard) == 2)
    assert observer.payloads("will") == [b"gone", b"back"]
    old.socket().close()


def test_retained_messages_are_replaced_cleared_and_bounded(broker, observer, monkeypatch):
    monkeypatch.setattr(module, "MAX_RETAINED_BYTES", 2000)
    for topic, payload in [("a", "1"), ("a", "2"), ("b", "1"), ("b", ""), ("c", "x" * 2000)]:
        observer.publish(topic, payload, retain=True)
    with Observer(broker.host, broker.port, ["#", "+"]) as late:
        late.publish("end", "1")
        wait_for(lambda: late.payloads("end"))
        assert late.heard == [("a", b"2"), ("end", b"1")]


@pytest.mark.parametrize("kind", ["publish", "subscribe"])
def test_an_oversized_packet_ends_only_its_own_connection(broker, observer, monkeypatch, kind):
    monkeypatch.setattr(module, "MAX_PACKET_BYTES", 1000)
    client = quiet_client(broker)
    if kind == "publish":
        client.publish("big", b"x" * 1001)
    else:
        client.subscribe([(f"topic/{number}", 0) for number in range(200)])
    assert wait_for(lambda: observer.heard) == [("will", b"gone")]


def test_a_client_that_speaks_no_mqtt_is_hung_up_on(broker, observer, monkeypatch):
    monkeypatch.setattr(module, "CONNECT_TIMEOUT_S", 0.2)
    with socket.create_connection((broker.host, broker.port), DEADLINE_S) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n" + b"Accept: */*\r\n" * 9)
        assert browser.recv(100) == b""
    observer.publish("still", "here")
    assert wait_for(lambda: observer.heard) == [("still", b"here")]


def test_it_ends_with_clients_connected_and_leaves_no_thread():
    before = set(threading.enumerate())
    with EmbeddedBroker() as broker:
        client = quiet_client(broker)
    assert set(threading.enumerate()) <= before
    wait_for(lambda: client.loop(0.1) != mqtt.MQTT_ERR_SUCCESS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('version = 2\n[passwords]\na = "hush"', "version = 1"),
        ('version = 1\n[passwords]\na = ""', "a is empty"),
        ('version = 1\n[passwords]\n"+" = "hush"', "letters, digits"),
        ("version = 1\n[passwords]\na = hush", "line 3"),
    ],
)
def test_a_bad_logins_file_is_explained_without_its_secrets(tmp_path, text, cause):
    path = tmp_path / "logins.toml"
    path.touch(0o600)
    path.write_text(text)
    with pytest.raises(InputError, match=cause) as caught:
        read_logins(path)
    assert "hush" not in str(caught.value)
