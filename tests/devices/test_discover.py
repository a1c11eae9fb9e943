import json
import signal
import subprocess
import tomllib
from contextlib import ExitStack

import pytest

from motewise.core.errors import InputError
from motewise_sink.config import Site
from motewise_sink.config.logins import read_logins
from motewise_sink.config.site_file import load_site
from motewise_tools.bench.ports import HOST, free_port
from motewise_tools.cli.site import discover
from motewise_tools.site.discovery.draft_hints import ROOM_CLASSES, PersonSensor, draft_hints
from motewise_tools.site.discovery.draft_text import add_to_zone
from motewise_tools.site.discovery.drafting import find_devices
from motewise_tools.site.discovery.showing import table
from motewise_tools.site.discovery.survey import Survey
from motewise_tools.site.setup.initialise import set_up
from support.sink import Observer, running_sink, wait_for
from support.sites import MOTEWISE, motewise, new_site, site_mosquitto

TEMPERATURE = "office/sensor/temperature/state"
PLANT = {"Time": "2026-01-05T09:30:00", "TempUnit": "F", "ENERGY": {"Total": 3.2, "Power": 9}}
PLANT["DS18B20"] = {"Id": "000001234567", "Temperature": 54.1}
EXPOSES = [
    {"type": "binary", "property": "contact", "access": 1},
    {"type": "numeric", "property": "illuminance", "access": 5, "unit": "lx"},
    {"type": "numeric", "property": "sensitivity", "access": 7, "category": "config"},
    {"type": "enum", "property": "action", "access": 1},
    {"type": "switch", "features": [{"type": "binary", "property": "state", "access": 7}]},
]
RETAINED = {
    TEMPERATURE: "21.4",
    "office/binary_sensor/motion/state": "OFF",
    "office/sensor/signal/state": "-60",
    "office/status": "online",
    "office/debug": "1",
    "homeassistant/sensor/office/t/config": {"stat_t": TEMPERATURE, "unit_of_meas": "°C"},
    "homeassistant/sensor/office/s/config": {
        "~": "office/sensor",
        "stat_t": "~/signal/state",
        "ent_cat": "diagnostic",
    },
    "homeassistant/sensor/shed/config": {
        "state_topic": "shed/air",
        "value_template": "{{ value_json['PM2.5'] | int }}",
        "unit_of_measurement": "µg/m³",
    },
    "zb/bridge/devices": [
        {"friendly_name": "Coordinator", "definition": None},
        {"friendly_name": "Küche/Tür", "definition": {"exposes": EXPOSES}},
    ],
    "zb/bridge/info": {"port": 8080},
    "tasmota/discovery/AB12/config": {
        "t": "plant",
        "ft": "%topic%/%prefix%/",
        "tp": [*"cs", "tele"],
    },
    "tasmota/discovery/AB12/sensors": {"sn": PLANT, "ver": 1},
    "plant/tele/LWT": "Offline",
    "plant/tele/STATE": {"Heap": 25, "Sleep": 50},
    "shed/status": "online",
    "motewise/zone/hall/answer": {"v": 1},
}
PROBE = {"name": "probe", "kind": "mqtt", "channels": [{"name": "x", "topic": 'a"b\\c'}]}


@pytest.fixture
def found():
    survey = Survey(Site())
    for topic, said in RETAINED.items():
        survey.hear(topic, (said if isinstance(said, str) else json.dumps(said)).encode(), 0, True)
    for now in (10, 40, 70, 100):
        survey.hear(TEMPERATURE, b"21.5", now, False)
        survey.hear("shed/air", b'{"PM2.5":7,"rssi":-70,"note":"hi"}', now * 2, False)
    survey.hear("shed/gate", b"OPEN", 5, False)
    survey.hear("shed/people_count", b"0", 5, False)
    return find_devices(survey, Site())


def test_devices_are_drafted_with_their_units_even_if_they_are_silent(found):
    drafted = {
        d.name: (d.kind, {c["name"]: c.get("unit") for c in d.settings["channels"]}) for d in found
    }
    assert drafted == {
        "office": ("esphome", {"motion": None, "temperature": "°C"}),
        "plant": ("tasmota", {"DS18B20.Temperature": "°F", "ENERGY.Power": "W"}),
        "Kuche_Tur": ("zigbee2mqtt", {"contact": None, "illuminance": "lx", "state": None}),
        "shed_air": ("mqtt", {"PM2.5": "µg/m³"}),
        "shed": ("mqtt", {"gate": None, "people_count": None}),
    }
    settings = {device.name: device.settings for device in found}
    assert (settings["office"]["max_age_s"], settings["shed_air"]["max_age_s"]) == (90, 180)
    assert settings["shed"]["availability_topic"] == "shed/status"
    assert settings["shed"]["channels"] == [
        {"name": "gate", "topic": "shed/gate", "on_change": True},
        {"name": "people_count", "topic": "shed/people_count"},
    ]


def test_the_table_gives_unit_rhythm_and_age(found):
    assert {
        "office (esphome, online)",
        f"{TEMPERATURE} 21.5 °C every 30 s 3 min",
        "office/binary_sensor/motion/state OFF on change retained",
        "plant (tasmota, offline)",
        "plant/tele/SENSOR ENERGY.Total unknown not heard housekeeping",
    } <= {" ".join(line.split()) for line in table(found, 280)}


@pytest.mark.parametrize(
    "zones",
    [
        "[zones.hall]  # mine\nnodes = []\n[zones.shed]\n[store]\nmax_mb = 5",
        "[zones.hall]  # mine\r\nnodes = []\r\n",
        "\ufeff[zones.hall]  # mine\ndevices = []\n",
        "zones.hall.tick_s = 5  # mine\n",
        "zones = { hall = { tick_s = 5 } }  # mine\n",
        '[zones.hall]\ndevices = [\n{ name = "old", channels = [{ name = "x", topic = "x" }] }'
        "  # mine\n]\n",
        '[zones.hall]\n[[zones.hall.devices]]\nname = "old"  # mine\n'
        '[[zones.hall.devices.channels]]\nname = "x"\ntopic = "x"\n[zones.shed]\n',
    ],
)
def test_a_draft_joins_a_site_however_it_is_written(tmp_path, zones):
    file = tmp_path / "site.toml"
    file.write_bytes(zones.encode())
    hints = draft_hints([PersonSensor("probe", "x", "motion")], ROOM_CLASSES)
    add_to_zone(file, "hall", {"classes": ROOM_CLASSES, "devices": [PROBE], "hints": hints})
    add_to_zone(file, "loft", {"classes": ROOM_CLASSES})
    assert load_site(file).zones["hall"].hints[0].rules_out == "empty"
    assert load_site(file).zones["loft"].classes == ROOM_CLASSES
    assert load_site(file).zones["hall"].devices[-1].channels[0].topic == 'a"b\\c'
    saved = file.read_bytes()
    assert b"# mine" in saved and saved.count(b"\r") == saved.count(b"\n") * ("\r" in zones)
    with pytest.raises(InputError, match="'probe' is named 2 times"):
        add_to_zone(file, "hall", {"devices": [PROBE]})
    assert file.read_bytes() == saved


def test_init_can_still_add_to_a_site_with_a_draft_in_it(tmp_path):
    new_site(tmp_path, ["hall=empty,busy", "shed"], [])
    add_to_zone(tmp_path / "site.toml", "hall", {"devices": [PROBE]})
    set_up(tmp_path, ["hall=party", "loft"], ["hall/desk"])
    hall = load_site(tmp_path).zones["hall"]
    assert (hall.classes[-1], hall.nodes, hall.devices[0].name) == ("party", ["desk"], "probe")


@pytest.mark.parametrize("broker", [{}, {"host": HOST}], ids=["own", "apart"])
def test_under_the_rights_of_init_devices_are_found_added_once_and_read(tmp_path, broker):
    site = new_site(tmp_path, nodes=[], devices=["hub=office,homeassistant"], **broker)
    login = "device.hub", read_logins(site.broker.logins_file)["device.hub"].password
    with ExitStack() as stack:
        if broker:
            stack.enter_context(site_mosquitto(tmp_path))
        with running_sink(site) as sink, Observer(*sink.address, login=login) as device:
            for topic, payload in RETAINED.items():
                device.publish(topic, payload, retain=True)
            words = "discover", tmp_path, "--seconds", 1, "--zone", "hall", "--only", "office*"
            assert "Added to hall" in motewise(*words).stdout
            assert "nothing new" in motewise(*words).stderr
        site = load_site(tmp_path)
        assert [device.name for device in site.zones["hall"].devices] == ["office"]
        with running_sink(site) as sink, Observer(*sink.address, login=login) as device:
            device.publish(TEMPERATURE, "19")
            wait_for(lambda: sink.status().zones["hall"].sources[0].readings.get("temperature"))


def test_a_named_broker_needs_no_site_and_ctrl_c_still_drafts(tmp_path, mosquitto):
    words = ["discover", "--host", HOST, "--port", str(mosquitto.port), "--seconds", "200"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        Observer(HOST, mosquitto.port) as device,
        subprocess.Popen([*MOTEWISE, *words], cwd=tmp_path, **pipes) as run,
    ):
        try:
            assert "listening to" in run.stderr.readline()
            for _ in range(20):  # each waits for the broker, so that discover hears one
                device.publish("shed/x", "5")
        finally:
            run.send_signal(signal.SIGINT)
        drafted = tomllib.loads(run.stdout.read())
    assert run.returncode == 0 and drafted["zones"]["room"]["devices"][0]["name"] == "shed"


def test_what_stands_in_the_way_is_named(tmp_path, monkeypatch):
    def complaint(**options):
        with pytest.raises(InputError) as refusal:
            discover(seconds=0, **options)
        return str(refusal.value)

    monkeypatch.chdir(tmp_path)
    assert "motewise init" in complaint()
    assert "add --host" in complaint(user="me")
    assert "cannot reach" in complaint(host=HOST, port=free_port())
    site = new_site(tmp_path, nodes=[])
    assert "'ha l'" in complaint(zone="ha l")
    assert "--listen 0.0.0.0" in complaint()
    assert "not a topic filter" in complaint(topic="a#")
    with running_sink(site) as sink:
        assert "refuses us" in complaint(host=HOST, port=sink.address[1])


def test_a_draft_makes_its_zone(tmp_path, monkeypatch):
    def listen(site, survey, *_):
        survey.hear(TEMPERATURE, b"21.5", 0, False)

    monkeypatch.setattr("motewise_tools.site.discovery.listening.listen", listen)
    set_up(tmp_path)
    discover(tmp_path, zone="loft")
    assert [device.name for device in load_site(tmp_path).zones["loft"].devices] == ["office"]
    with pytest.raises(InputError, match="zone"):
        discover(tmp_path, zone="a/b")
