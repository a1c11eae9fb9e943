"""A site of 0.1.0 runs with the rights that it had, and `doctor` leads it to today's."""

import shutil
from pathlib import Path

import pytest

from motewise_sink.config.logins import HOME_ASSISTANT, SHARED, SINK
from motewise_sink.config.site_file import load_site
from motewise_tools.bench.ports import HOST, free_port
from motewise_tools.site.exposure import exposure
from motewise_tools.site.setup.initialise import set_up
from support.sink import running_sink, wait_for
from support.sites import client, edit

SAMPLE = Path(__file__).parent / "released" / "0.1.0" / "site"
ANSWER = "farm/motes/zone/gone/answer"


@pytest.fixture
def folder(tmp_path):
    for name in ("secrets", "nodes"):
        shutil.copytree(SAMPLE / name, tmp_path / name)
    for secret in tmp_path.glob("*/*"):
        secret.chmod(0o600)
    file = Path(shutil.copy(SAMPLE / "site.toml", tmp_path))
    edit(file, 'port = 1884\nlisten = "127.0.0.2"', f'port = {free_port()}\nlisten = "{HOST}"')
    return tmp_path


def advice(folder):
    site = load_site(folder)
    site.broker.listen = "0.0.0.0"  # as with real boards; nothing listens here
    found = list(exposure(site, folder))
    assert False not in dict(found)
    return "\n".join(text for fine, text in found if fine is None)


def can_forge(site):
    with client(site, SINK) as owner, client(site, HOME_ASSISTANT) as home:
        home.publish(ANSWER, "forged")
        home.publish("ha/status", "end")
        wait_for(lambda: owner.payloads("ha/status"))
        return bool(owner.payloads(ANSWER))


def test_devices_that_share_a_login_run_on_until_the_steps_are_taken(folder):
    site = load_site(folder)
    set_up(folder)
    assert load_site(folder) == site
    with running_sink(site) as sink:
        with client(site, SHARED) as one, client(site, SHARED) as other:
            one.publish("any/topic", "1")
            other.publish("any/topic", "2")
            wait_for(lambda: one.payloads("any/topic") == [b"1", b"2"])
        assert can_forge(site)
        assert "init --device NAME" in advice(folder) and "init --tls-port" in advice(folder)

        topics = {c.topic for device in site.devices().values() for c in device.channels}
        set_up(folder, broker={"tls_port": free_port()}, devices=[f"all={','.join(topics)}"])
        edit(site.broker.logins_file, f'"{SHARED}"', "#")
        site = load_site(folder)
        sink.check(site)
        sink.reload(site)
        assert not can_forge(site)
    assert advice(folder).startswith("these boards can afford TLS: window.toml.")
    edit(folder / "nodes" / "window.toml", "[broker]", '[broker]\nca_file = "../ca.pem"')
    assert advice(folder) == ""
