"""A running sink, with its own Mosquitto, while its files are edited."""

import gc
import socket
import threading
import weakref
from contextlib import contextmanager

import httpx
import pytest
from typer.testing import CliRunner

from motewise_sink.config import watched as watching
from motewise_sink.config.logins import HOME_ASSISTANT
from motewise_sink.config.site_file import load_site
from motewise_sink.labels.commands import LabelNow
from motewise_sink.runtime import mosquitto as child
from motewise_tools.bench.ports import free_port
from motewise_tools.cli.site import app
from motewise_tools.site.setup.initialise import set_up
from support.home_assistant import Dashboard
from support.sink import DEADLINE_S, running_sink, wait_for
from support.sites import client, edit, is_confirmed, new_site


@pytest.fixture
def file(tmp_path, monkeypatch):
    for wait in ("SETTLE_S", "SETTLE_REMOVAL_S"):
        monkeypatch.setattr(watching, wait, 0.2)
    new_site(tmp_path)
    edit(tmp_path / "site.toml", "enabled = false", "enabled = true")
    return tmp_path / "site.toml"


@contextmanager
def watching_sink(file):
    watched = watching.WatchedSite(file)
    with running_sink(watched.site, watched=watched) as sink:
        yield sink


def refusal(sink):
    return next((alert.text for alert in sink.status().alerts if alert.kind == "site"), "")


def test_a_new_node_is_let_in_and_a_withdrawn_one_is_dropped_while_the_rest_stay(file):
    with (
        watching_sink(file) as sink,
        client(sink.site, HOME_ASSISTANT) as home,
        client(sink.site, "b") as lost,
    ):
        dropped, dashboard = threading.Event(), Dashboard(home.heard)
        lost.client.on_disconnect = lambda *_: dropped.set()
        set_up(file, ["lab"], ["lab/c"])
        wait_for(lambda: "Motewise lab c problem" in dashboard.entities())
        with client(load_site(file), "c") as node:
            wait_for(lambda: is_confirmed(node, 0, "c"))
        assert not dropped.is_set()

        edit(sink.site.broker.logins_file, "\nb = ", "\n# b = ")
        assert dropped.wait(DEADLINE_S)
        file.write_text(file.read_text().partition("[zones.lab]")[0])
        wait_for(lambda: not any("lab" in name for name in dashboard.entities()))
        assert home.payloads("motewise/sink/main/status") == [b"online"]


def test_a_bad_file_is_refused_with_its_cause_and_the_old_site_runs_on(file):
    good, port = file.read_text(), load_site(file).broker.port
    with (
        watching_sink(file) as sink,
        client(sink.site, "a") as node,
        socket.create_server(("127.0.0.1", 0)) as other,
    ):
        taken, dropped = other.getsockname()[1], threading.Event()
        node.client.on_disconnect = lambda *_: dropped.set()
        sink.command("hall", LabelNow("busy"))
        for seq, (text, cause) in enumerate(
            [
                (good.replace("tick_s", "tik_s"), "did you mean tick_s?"),
                (good.replace('"busy"', '"Busy"'), "motewise rename"),
                (good[: good.index("[web]")], "half saved"),
                (good.replace("[store]", '[store]\npath = "new.db"'), "store.path"),
                (good.replace("logins.toml", "none.toml"), "none.toml, which is not a file"),
                (good.replace(f"port = {port}", f"port = {taken}"), f"port {taken} is taken"),
                (good.replace("port = 0", f"port = {taken}"), "cannot serve the page"),
            ]
        ):
            file.write_text(text)
            wait_for(lambda cause=cause: cause in refusal(sink), cause)
            wait_for(lambda seq=seq: is_confirmed(node, seq))
        assert httpx.get(sink.web.url + "health", trust_env=False).json()["troubles"] == ["site"]
        file.write_text(good)
        wait_for(lambda: not refusal(sink))
        assert not dropped.is_set()


def test_the_broker_and_the_page_move_and_the_sink_takes_a_new_name(file):
    with watching_sink(file) as sink:
        port, page = free_port(), free_port()
        text = file.read_text().replace(f"port = {sink.address[1]}", f"port = {port}")
        file.write_text('name = "attic"\n' + text.replace("port = 0", f"port = {page}"))
        wait_for(lambda: sink.site.name == "attic")
        with client(sink.site, "a") as node, client(sink.site, HOME_ASSISTANT) as home:
            wait_for(lambda: is_confirmed(node, 0))
            wait_for(lambda: home.payloads("motewise/sink/attic/status") == [b"online"])
        assert httpx.get(f"http://127.0.0.1:{page}/health", trust_env=False).json()["ok"]


def test_a_zone_that_an_edit_replaces_is_freed_though_it_was_set_aside(file):
    with watching_sink(file) as sink:
        zone = sink.call(lambda gateway, now: weakref.ref(gateway.zones["hall"].zone))
        gc.freeze()
        try:
            edit(file, "risk = 0.05", "risk = 0.2")
            wait_for(lambda: zone() is None, "the old zone to be freed")
        finally:
            gc.unfreeze()


def test_check_notices_that_a_needed_mosquitto_is_missing(file, monkeypatch):
    check = ["sink", str(file), "--check"]
    assert CliRunner().invoke(app, check).exit_code == 0
    monkeypatch.setenv("PATH", str(file.parent))
    monkeypatch.setattr(child, "USUAL_FOLDERS", ())
    assert "sudo apt install mosquitto" in str(CliRunner().invoke(app, check).exception)
