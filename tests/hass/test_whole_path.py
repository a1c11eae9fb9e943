"""The README's commands, from an empty folder to states in real Home Assistant."""

import random
import shlex
import subprocess
import time
from contextlib import contextmanager

import pytest
import tomlkit

from motewise_sink.config.mosquitto import password_line
from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.bench.ports import HOST, free_port
from support.hass import Hass
from support.manual import CHECKOUT, Page
from support.manual_reader import commands_in
from support.sink import wait_for
from support.sites import MOTEWISE, motewise

HOUR = 3600
MOTION, POWER, CYCLE = "binary_sensor.hall_motion", "sensor.washer_power", "sensor.washer_cycle"
HALL, LAUNDRY = "sensor.motewise_hall_state", "sensor.motewise_laundry_state"
HALL_LABEL = "select.motewise_hall_label"
LOGIN = "mqtt", "their password"


def readme_commands():
    [block] = (b for b in Page(CHECKOUT / "README.md").blocks("sh") if "--area" in b.content)
    return [shlex.split(command.replace("\\\n", ""), True)[1:] for command in commands_in(block)]


def automations():
    """The manual's example, and a twin with no guard, to show what the guard holds back."""
    [example] = (b.content for b in Page(CHECKOUT / "docs/home-assistant.md").blocks("yaml"))
    lines = example.replace("Hall light", "Unguarded").splitlines(keepends=True)
    twin = "".join(line for line in lines if "not_from" not in line)
    return f"light:\nautomation:\n{example}{twin}"


class Home:
    """A user's Home Assistant, and the folder in which they type."""

    def __init__(self, hass, folder):
        self.hass, self.folder = hass, folder
        self.init, self.discover, self.bring, self.sink = readme_commands()
        self.init[self.init.index("--home-assistant") + 1] = hass.url
        self.site = folder / self.init[1]
        self.log = folder / "sink.log"

    def type(self, *words, typed=""):
        ended = motewise(*words, cwd=self.folder, input=typed)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout + ended.stderr

    def set_up(self, *options, password=""):
        """With `options` in place of the README's broker."""
        words = self.init[: self.init.index("--broker")]
        told = self.type(*words, *options, typed=self.hass.token_file.read_text() + password)
        with self.editing() as site:
            site["web"]["port"] = 0
            site["trust_clock"] = True
            if "tls_port" in site["broker"]:
                site["broker"]["tls_port"] = 0
        return told

    @contextmanager
    def editing(self):
        site = tomlkit.parse((self.site / "site.toml").read_text())
        yield site
        (self.site / "site.toml").write_text(tomlkit.dumps(site))

    @contextmanager
    def running(self):
        with self.log.open("a") as log:
            sink = subprocess.Popen([*MOTEWISE, *self.sink], cwd=self.folder, stderr=log)
        try:
            yield
        finally:
            sink.terminate()
            sink.wait()
        assert sink.returncode == 0 and "Traceback" not in self.log.read_text()

    def entity(self, name):
        return next(s for s in self.hass.call("get_states") if s["entity_id"] == name)

    def fired(self, automation="hall_light"):
        return self.entity(f"automation.{automation}")["attributes"]["last_triggered"]

    def wait_until_back(self):
        self.hass.wait_state(HALL_LABEL, "No label")
        self.hass.wait_state(HALL, "occupied")

    @contextmanager
    def not_firing(self):
        """Around a restart that makes the state come back, which an unguarded trigger shows."""
        guarded, unguarded = self.fired(), self.fired("unguarded")
        yield
        self.wait_until_back()
        wait_for(lambda: self.fired("unguarded") != unguarded, "the unguarded automation")
        assert self.fired() == guarded


@pytest.fixture
def home(tmp_path):
    """Two days of history. The washer ran now and then, as its own sensor tells."""
    with Hass(tmp_path / "hass", yaml=automations()) as hass:
        start = time.time() - 48 * HOUR
        hass.add(MOTION, "off", "Hall", "PIR", at=start, device_class="motion")
        hass.add("sensor.hall_battery", "90", "Hall", "PIR", "diagnostic", at=start)
        hass.add(POWER, "1", "Laundry", at=start, unit_of_measurement="W")
        rows, dice = [], random.Random(0)
        for at in range(int(start) + 1, int(start) + 47 * HOUR, HOUR // 2):
            runs = dice.random() < 0.3 and at < start + 46 * HOUR
            rows += [(at, MOTION, "on"), (at + 60, MOTION, "off")]
            rows += [(at, CYCLE, "running" if runs else "idle")]
            for later_s in range(0, HOUR // 2, 300):
                watts = dice.randint(400, 600) if runs else dice.randint(1, 2)
                rows.append((at + later_s, POWER, str(watts)))
        hass.record(rows)
        (tmp_path / "empty").mkdir()
        yield Home(hass, tmp_path / "empty")
        assert not hass.errors()


def test_the_readme_takes_at_most_five_commands_with_the_install():
    assert [words[0] for words in readme_commands()] == ["init", "discover", "import", "sink"]


def test_on_the_broker_that_home_assistant_has(home, tmp_path):
    hass = home.hass
    (tmp_path / "passwords").write_text(password_line(*LOGIN))
    with Mosquitto(tmp_path, f"password_file {tmp_path / 'passwords'}") as broker:
        hass.add_mqtt(broker.port, LOGIN)
        home.set_up("--broker", HOST, "--port", broker.port, "--user", LOGIN[0], password=LOGIN[1])
        assert "entities: 1, hints: 1" in home.type(*home.discover)
        home.type("discover", home.site, "--area", "Laundry")
        with home.editing() as site:
            site["zones"]["laundry"]["classes"] = ["idle", "running"]
        home.type(*home.bring, "--zone", "laundry", "--label", CYCLE)
        assert "hall" in home.type(*home.bring)

        with home.running():
            hass.wait_state(HALL, "empty")
            hass.wait_state(LAUNDRY, "idle")
            hass.set(MOTION, "on")
            hass.set(POWER, "520")
            hass.wait_state(HALL, "occupied")
            hass.wait_state(LAUNDRY, "running")
            wait_for(home.fired, "the example automation")
            hass.wait_state("binary_sensor.motewise_hall_binary_sensor_hall_motion_problem", "off")
            before, fired = home.entity(HALL)["last_changed"], home.fired()
        hass.wait_state(HALL_LABEL, "unavailable")

        with home.running():
            home.wait_until_back()
            assert (home.entity(HALL)["last_changed"], home.fired()) == (before, fired)
            with home.not_firing():
                hass.wait_births(1)
                broker.kill()
                hass.wait_state(HALL, "unavailable")
                broker.start()
            with home.not_firing():
                hass.wait_births(2)
                hass.stop()
                hass.start()
                hass.set(MOTION, "on")

            listed = home.type("discover", home.site).splitlines()
            assert [line for line in listed if HALL in line and "Motewise's own" in line]
            with home.editing() as site:
                del site["zones"]["laundry"]
                site["zones"]["hall"]["hints"][0]["lasts_s"] = 1
                site["zones"]["hall"].update(tick_s=1, wait_s=0.1, hold_s=1)
            wait_for(lambda: not [e for e in hass.states() if "motewise_laundry" in e])
            hass.set(MOTION, "off")
            hass.wait_state(HALL, "empty")
            assert home.fired() == fired

            hass.wait_births(3)
            home.type("backup", home.site, "--out", tmp_path / "backup.tar.gz")
            said = home.type("status", home.site, "--json") + home.log.read_text()
    token = hass.token_file.read_bytes().strip()
    files = [path for path in home.site.rglob("*") if path.is_file() and token in path.read_bytes()]
    assert token.decode() not in said and [path.name for path in files] == ["home-assistant.token"]
    assert (tmp_path / "backup.tar.gz").stat().st_mode & 0o077 == 0


def test_on_the_sinks_own_mosquitto(home):
    hass, port, user = home.hass, free_port(), "motewise.home-assistant"
    assert f"port {port}, user {user}" in home.set_up("--port", port)
    home.type(*home.discover)
    password = tomlkit.parse((home.site / "secrets/logins.toml").read_text())["passwords"][user]
    with home.running():
        wait_for(lambda: "connected to" in home.log.read_text(), "the sink's broker")
        hass.add_mqtt(port, (user, str(password)))
        hass.wait_state(HALL, "empty")
        hass.set(MOTION, "on")
        home.wait_until_back()
        fired = wait_for(home.fired, "the example automation")
        hass.wait_births(1)
    hass.wait_state(HALL, "unavailable")
    with home.running():
        home.wait_until_back()
        wait_for(lambda: home.fired("unguarded") > fired, "the unguarded automation")
        assert home.fired() == fired
        hass.wait_births(2)
