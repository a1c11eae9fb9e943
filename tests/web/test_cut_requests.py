"""A request whose body never ends."""

import socket

import httpx
import pytest

from motewise_sink.config.schema import WebConfig
from motewise_sink.web import server
from support.gateway import hall
from support.sink import DEADLINE_S, make_site, running_sink

HEAD = (
    b"POST /api/zones/hall/command HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
    b"Content-Type: application/json\r\nContent-Length: 40\r\n\r\n"
)


@pytest.fixture
def site(tmp_path, mosquitto, monkeypatch):
    monkeypatch.setattr(server, "STOP_S", 0.2)
    site = make_site(tmp_path, mosquitto, hall=hall())
    site.web = WebConfig(port=0)
    return site


def half_sent(sink):
    url = httpx.URL(sink.web.url)
    client = socket.create_connection((url.host, url.port), DEADLINE_S)
    client.sendall(HEAD)
    assert b" 100 " in client.recv(1000)  # the route is waiting for the body
    client.sendall(b'{"do": "now", ')
    return client


def tracebacks(caplog):
    return [record.exc_info[1] for record in caplog.records if record.exc_info]


def test_a_sink_that_stops_refuses_it_and_logs_no_traceback(site, caplog):
    with running_sink(site) as sink:
        client = half_sent(sink)
    with client, client.makefile("rb") as reply:
        assert reply.readline().startswith(b"HTTP/1.1 503")
    assert tracebacks(caplog) == []


def test_a_client_that_hangs_up_leaves_no_traceback(site, caplog):
    with running_sink(site) as sink:
        half_sent(sink).close()
    assert tracebacks(caplog) == []
