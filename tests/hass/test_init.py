"""`init` for a home that has Home Assistant."""

import io
import shutil

import pytest

from motewise.core.errors import InputError
from motewise_sink.config.mosquitto import password_line
from motewise_sink.config.site_file import load_site
from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.bench.ports import HOST, free_port
from motewise_tools.site.setup.initialise import set_up
from motewise_tools.site.setup.joining import BrokerLogin, HomeAssistant


@pytest.fixture
def their_broker(tmp_path):
    (tmp_path / "passwords").write_text(password_line("mqtt", " pass word"))
    with Mosquitto(tmp_path, f"password_file {tmp_path / 'passwords'}") as broker:
        yield {"host": broker.host, "port": broker.port}


def test_the_token_is_kept_private_and_in_one_file(hass, tmp_path):
    home = HomeAssistant(hass.url + "/lovelace/0", hass.token_file)
    told = "\n".join(set_up(tmp_path, broker={"port": 1999}, home_assistant=home))
    site, token = load_site(tmp_path), hass.token_file.read_text().strip()
    assert (site.home_assistant.enabled, site.home_assistant.url) == (True, hass.url)
    [holder] = (p for p in tmp_path.rglob("*") if p.is_file() and token in p.read_text())
    assert holder == site.home_assistant.token_file and holder.stat().st_mode & 0o077 == 0
    assert token not in told and site.broker.listen == HOST
    assert f"broker {HOST}, port 1999, user motewise.home-assistant" in told
    assert "motewise discover" in told
    assert "has all that already" in set_up(tmp_path, home_assistant=home)[0]


def test_typed_secrets_join_an_existing_broker(hass, tmp_path, their_broker, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f" {hass.token_file.read_text()} pass word\r\n"))
    told = set_up(
        tmp_path / "home",
        broker=their_broker,
        home_assistant=HomeAssistant(hass.url),
        login=BrokerLogin("mqtt"),
    )
    broker = load_site(tmp_path / "home").broker
    assert (broker.username, broker.password_file.read_text()) == ("mqtt", " pass word\n")
    assert not [line for line in told if "Mosquitto:" in line or "the logins" in line]


def test_a_new_token_replaces_the_old(hass, tmp_path):
    set_up(tmp_path, home_assistant=HomeAssistant(hass.url, hass.token_file))
    told = set_up(tmp_path, home_assistant=HomeAssistant(hass.url, hass.folder / "owner.token"))
    kept = load_site(tmp_path).home_assistant.token_file
    assert told[0] == f"Replaced {kept}"
    assert kept.read_text() == (hass.folder / "owner.token").read_text()


def test_a_slip_is_named_and_writes_nothing(hass, tmp_path, their_broker):
    wrong, empty, home = tmp_path / "wrong", tmp_path / "empty", tmp_path / "home"
    wrong.write_text("not it")
    empty.touch()
    right = shutil.copy(hass.token_file, tmp_path / "right")
    for cause, options in {
        "refuses the token": {"home_assistant": HomeAssistant(hass.url, wrong)},
        "is empty": {"home_assistant": HomeAssistant(hass.url, empty)},
        "url must be like": {"home_assistant": HomeAssistant(f"{HOST}:{hass.port}", right)},
        "cannot reach": {"home_assistant": HomeAssistant(f"http://{HOST}:{free_port()}", right)},
        "refuses mqtt": {"broker": their_broker, "login": BrokerLogin("mqtt", wrong)},
        "add --broker": {"login": BrokerLogin("mqtt", wrong)},
    }.items():
        with pytest.raises(InputError, match=cause):
            set_up(home, **options)
        assert not home.exists()
