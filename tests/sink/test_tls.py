"""TLS and logins, against real Mosquitto."""

import subprocess

import pytest

from motewise.core.errors import InputError
from motewise_sink.config import BrokerConfig
from motewise_sink.runtime.mqtt_client import make_client
from motewise_sink.sink import Sink
from motewise_tools.bench.mosquitto import Mosquitto
from support.gateway import frame, hall
from support.sink import make_site, running_sink, wait_for


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A broker with a certificate for 127.0.0.1 alone, and the settings that reach it."""
    folder = tmp_path_factory.mktemp("tls")
    for command in (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
        " -addext subjectAltName=IP:127.0.0.1",
        "mosquitto_passwd -b -c logins sink secret",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    for name, text in (("password", "secret\n"), ("wrong", "guess\n")):
        (folder / name).write_text(text)
        (folder / name).chmod(0o600)
    settings = f"certfile {folder}/ca.pem\nkeyfile {folder}/key.pem\npassword_file {folder}/logins"
    with Mosquitto(folder, settings) as broker:
        login = {"username": "sink", "password_file": folder / "password"}
        yield login | {
            "host": broker.host,
            "port": broker.port,
            "tls": True,
            "ca_file": folder / "ca.pem",
        }


def test_frames_come_over_tls(tmp_path, secure):
    site = make_site(tmp_path, hall=hall())
    site.broker = BrokerConfig(**secure)
    with running_sink(site) as sink:
        node = make_client(site.broker)
        node.connect(*sink.address)
        node.loop_start()
        for seq in range(300):
            sent = node.publish("motewise/node/a/up/frame", frame(seq), qos=1)
        sent.wait_for_publish(60)
        node.disconnect()
        node.loop_stop()
        wait_for(lambda: sink.status().counters["frames"] == 300)


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("ca_file", "certificate verify failed"),
        ("host", "mismatch"),
        ("password_file", "check username"),
    ],
)
def test_a_broker_that_is_not_proven_or_refuses_us_is_reported(tmp_path, secure, field, words):
    wrong = {
        "ca_file": None,
        "host": "localhost",
        "password_file": secure["ca_file"].with_name("wrong"),
    }
    site = make_site(tmp_path, hall=hall())
    site.broker = BrokerConfig(**secure | {field: wrong[field]})
    with Sink(site) as sink:
        [alert] = wait_for(lambda: sink.status().alerts)
        assert (words in alert.text, sink.connected.is_set()) == (True, False), alert.text


def test_a_missing_certificate_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot load .*absent.pem"):
        make_client(BrokerConfig(host="pi", tls=True, ca_file=tmp_path / "absent.pem"))
