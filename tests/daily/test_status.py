import json

from motewise_tools.bench.ports import free_port
from support.lived_site import Past, write_site
from support.sink import Observer, running_sink, wait_for


def test_a_stopped_sink_shows_what_it_last_stored(motewise, tmp_path):
    with Past(write_site(tmp_path), 363) as past:
        past.live("busy", 3, "busy", chosen=("busy", "empty"))
    said = motewise("status")
    assert "not running" in said and "hall: busy or empty, 60 min ago" in said
    assert "a  heard 60 min ago" in said
    assert json.loads(motewise("status", "--json"))["running"] is False
    motewise("status", "--check", fails=True)


def test_a_running_sink_gives_readings_and_alerts(motewise, tmp_path, mosquitto):
    web = f'port = {free_port()}, token_file = "web.token"'
    site = write_site(tmp_path, mosquitto, web, tick_s=60, more="alert_after_s = 0.2")
    with running_sink(site) as sink, Observer(*sink.address) as node:
        frame = {"v": 1, "boot": 1, "seq": 0, "up": 0, "r": {"x\x1b[2J": 21.5, "y": None}}
        frame["r"]["lux"] = 1234567
        node.publish("motewise/node/a/up/frame", frame)
        wait_for(lambda: sink.status().zones["hall"].alerts)
        said = motewise("status", "--check", fails=True)
    assert "x?[2J=21.5" in said and "ALERT a has no reading of" in said
    assert "lux=1234567" in said


def test_a_sink_with_no_page_still_counts_as_running(motewise, tmp_path, mosquitto):
    with running_sink(write_site(tmp_path, mosquitto, "enabled = false")):
        assert "sink main: running" in motewise("status", "--check")


def test_a_site_whose_sink_has_not_run_can_be_looked_at(motewise, tmp_path):
    motewise("init", "--zone", "hall=empty,busy")
    assert "`motewise sink` starts it" in motewise("status")
    motewise("status", "--check", fails=True)
    for verb in ("list", "models", "suggest"):
        assert motewise("label", verb).startswith("hall has no ")
    assert not list(tmp_path.glob("*.db*"))


def test_hints_show_while_the_sink_is_stopped(motewise, tmp_path):
    write_site(tmp_path, more='hints = [{source = "a", channel = "x", above = 23, means = "busy"}]')
    assert "hint: a x above 23 means busy; 90% reliable, as stated" in motewise("status")


def test_a_broken_site_file_is_not_taken_for_a_stopped_sink(motewise, tmp_path):
    (tmp_path / "site.toml").write_text("[zones.hall")
    said = motewise("status", fails=True)
    assert "not valid TOML" in said and "goes on with the last good file" in said
