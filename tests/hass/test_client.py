"""The client, against real Home Assistant and against servers that are something else."""

import logging
import socket
import ssl
import threading
import time
from contextlib import contextmanager

import pytest
from websockets.sync.server import serve

from motewise.core.errors import InputError
from motewise_sink.adapters.entities import client, history
from motewise_sink.adapters.entities.client import CommandFailed, HassError, TokenRefused, connected
from motewise_sink.config.home_assistant import HomeAssistantConfig
from motewise_tools.bench.ports import HOST, free_port
from motewise_tools.site.setup.authority import CA_FILE, plan_certificates
from motewise_tools.site.setup.files import Plan

DAY = 86400


def fetched(hass, entities, start, end, **options):
    with connected(hass.config()) as link:
        chunks = list(history.history(link, entities, start, end, **options))
    return chunks, [state for chunk in chunks for state in chunk.states]


def test_history_comes_whole_and_once_across_chunks(hass, monkeypatch):
    monkeypatch.setattr(history, "CHUNK_ROWS", 50)
    start = time.time() // 3600 * 3600 - 3 * DAY
    # Every 10 minutes, so that one falls on the very edge of the first chunk.
    rows = [(start + 600 * i, "sensor.steps", str(i)) for i in range(-2, 300)]
    hass.record([(start - DAY, "binary_sensor.still", "on"), *rows])
    entities = ["sensor.steps", "binary_sensor.still", "sensor.never_was"]
    chunks, states = fetched(hass, entities, start + 1, start + 600 * 299)
    assert len(chunks) > 4 and chunks[-1].end == start + 600 * 299
    standing = [(start + 1, "sensor.steps", "0"), (start + 1, "binary_sensor.still", "on")]
    assert [state[:3] for state in states] == standing + rows[3:-1]
    _, states = fetched(hass, ["sensor.steps"], start + 600, start + DAY)
    assert [state[:3] for state in states if state.at > start + 600] == rows[4:146]


def test_history_brings_changes_of_attributes_only_where_asked(hass):
    start = time.time() - 600
    hass.record(
        (start + i, entity, "playing", {"volume_level": i / 10})
        for i in (1, 2, 3)
        for entity in ("media_player.asked", "media_player.plain")
    )
    entities = ["media_player.asked", "media_player.plain"]
    _, states = fetched(hass, entities, start, start + 9, with_attributes=entities[:1])
    volumes = {
        e: [s.attributes.get("volume_level") for s in states if s.entity == e] for e in entities
    }
    assert volumes == {"media_player.asked": [0.1, 0.2, 0.3], "media_player.plain": [None]}


def test_the_token_is_in_no_log_and_no_error(hass, caplog):
    caplog.set_level(logging.DEBUG)
    token = hass.token_file.read_text().strip()
    with connected(hass.config()):
        pass
    with pytest.raises(TokenRefused, match="Security tab") as refusal:
        connected(hass.config(), token[:-3]).__enter__()
    assert token[-20:-3] not in caplog.text + str(refusal.value)
    assert token[:20] not in caplog.text


def test_a_token_that_others_can_read_is_refused(hass, tmp_path):
    (tmp_path / "open").write_text(hass.token_file.read_text())
    (tmp_path / "open").chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        connected(hass.config(token_file=tmp_path / "open")).__enter__()


def test_a_refused_command_and_an_oversized_reply_are_named(hass, monkeypatch):
    monkeypatch.setattr(client, "MAX_MESSAGE_BYTES", 300)
    with connected(hass.config()) as link:
        with pytest.raises(CommandFailed, match="refused no/such"):
            link.call("no/such")
        with pytest.raises(CommandFailed, match="sent a message over"):
            link.call("get_config")


@contextmanager
def other_server(handler=None, **options):
    with serve(handler, HOST, 0, **options) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server.socket.getsockname()[1]


def try_port(port, tmp_path, scheme="http"):
    config = HomeAssistantConfig(url=f"{scheme}://{HOST}:{port}", token_file=tmp_path / "unread")
    with connected(config, "secret"):
        pass


def test_neither_a_redirect_nor_a_proxy_takes_the_token_elsewhere(tmp_path, monkeypatch):
    with socket.create_server((HOST, 0)) as elsewhere:
        place = f"{HOST}:{elsewhere.getsockname()[1]}"
        for name in ("http_proxy", "https_proxy", "ws_proxy"):
            monkeypatch.setenv(name, f"http://{place}")
        monkeypatch.setenv("no_proxy", "")

        def redirect(connection, request):
            response = connection.respond(302, "")
            response.headers["Location"] = f"ws://{place}/api/websocket"
            return response

        with (
            other_server(process_request=redirect) as port,
            pytest.raises(HassError, match="does not answer as Home Assistant"),
        ):
            try_port(port, tmp_path)
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


@pytest.mark.parametrize("greeting", ['{"type":"hello"}', "<html>", "[" * 100_000])
def test_a_server_that_is_not_home_assistant_is_not_given_the_token(tmp_path, greeting):
    heard = []

    def greet(connection):
        connection.send(greeting)
        heard.extend(connection)

    with other_server(greet) as port, pytest.raises(HassError, match="does not answer as"):
        try_port(port, tmp_path)
    assert not heard


def test_a_wrong_port_or_scheme_is_named(hass, tmp_path):
    with pytest.raises(HassError, match="cannot reach Home Assistant at .*nothing answers"):
        try_port(free_port(), tmp_path)
    with pytest.raises(HassError, match="its http or https"):
        try_port(hass.port, tmp_path, "https")


def log_in(connection):
    connection.send('{"type":"auth_required","ha_version":"2026.12.4"}')
    connection.recv()
    connection.send('{"type":"auth_ok"}')


def test_a_connection_that_ends_or_stalls_in_a_command_is_named(tmp_path, monkeypatch):
    def answer_nothing(connection):
        log_in(connection)
        connection.recv()
        connection.recv()

    with other_server(answer_nothing) as port:
        config = HomeAssistantConfig(url=f"http://{HOST}:{port}", token_file=tmp_path / "unread")
        with connected(config, "secret") as link:
            with monkeypatch.context() as patch, pytest.raises(CommandFailed, match="took over"):
                patch.setattr(client, "REPLY_TIMEOUT_S", 0.1)
                link.call("get_config")
            for _ in range(2):
                with pytest.raises(HassError, match="connection was lost"):
                    link.call("get_config")


def test_https_needs_a_certificate_that_is_trusted(tmp_path):
    plan, pem = Plan(), tmp_path / "server.pem"
    plan_certificates(plan, tmp_path, pem, [HOST])
    plan.write()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with other_server(log_in, ssl=context) as port:
        with pytest.raises(HassError, match="not trusted"):
            try_port(port, tmp_path, "https")
        url, ca_file = f"https://{HOST}:{port}", tmp_path / CA_FILE
        with connected(HomeAssistantConfig(url=url, token_file=pem, ca_file=ca_file), "secret"):
            pass
