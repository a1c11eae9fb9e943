"""`discover` and `doctor` on a site that reads real Home Assistant."""

import pytest

from motewise.core.errors import InputError
from motewise_sink.config.site_file import load_site
from motewise_tools.bench.ports import free_port
from motewise_tools.site.diagnosis import diagnose
from motewise_tools.site.setup.initialise import set_up
from motewise_tools.site.setup.joining import HomeAssistant
from support.importing import command
from support.sites import edit

ROOM = "Living Room"


@pytest.fixture(scope="module", autouse=True)
def home(hass):
    def on_sensor(entity, state, **more):
        hass.add(entity, state, area=ROOM, device="Multisensor", **more)

    on_sensor("binary_sensor.multi_motion", "off", device_class="motion")
    on_sensor("sensor.multi_temperature", "20.5", unit_of_measurement="°C")
    on_sensor("sensor.multi_battery", "80", device_class="battery")
    on_sensor("sensor.multi_chip", "40", category="diagnostic")
    on_sensor("binary_sensor.multi_motion_led", "on", category="config")
    on_sensor("sensor.multi_wifi_signal", "-60", unit_of_measurement="dBm")
    hass.add("binary_sensor.radar", "on", area=ROOM, device_class="occupancy")
    hass.add("binary_sensor.terrace_door", "off", area=ROOM, device_class="door")
    hass.add("climate.stove", "heat", area=ROOM, current_temperature=19, temperature=21)
    hass.add("media_player.tv", "playing", area=ROOM)
    hass.add("light.ceiling", "on", area=ROOM)
    hass.add("event.remote", "2027-01-01T10:00:00", area=ROOM)
    hass.add("sensor.meter", "12", area=ROOM, state_class="total_increasing")
    hass.add("input_boolean.guests", "off", area=ROOM)
    hass.add("sensor.washer_power", "0", area="Кладовая", unit_of_measurement="W")
    hass.add("sensor.odd", "\x1b[2Jwiped", area="\x1b[31mShed")
    hass.set("sensor.nowhere", "1")


@pytest.fixture
def site(hass, tmp_path):
    home = HomeAssistant(hass.url, hass.token_file)
    set_up(tmp_path, broker={"port": free_port()}, home_assistant=home)
    return tmp_path


def test_entities_are_listed_by_area_with_why_each_is_left_out(site):
    before = (site / "site.toml").read_text()
    lines = [" ".join(line.split()) for line in command("discover", site).splitlines()]
    places = [lines.index(line) for line in (ROOM, "sensor.meter 12 counter", "Кладовая")]
    assert places == sorted(places) and lines.index("(no area)") < lines.index("sensor.nowhere 1")
    assert {
        "sensor.multi_temperature 20.5 °C",
        "sensor.multi_chip 40 diagnostic",
        "binary_sensor.multi_motion_led on config",
        "light.ceiling on an automation may switch it",
        "input_boolean.guests off a helper; it can give labels",
    } <= set(lines)
    assert "\x1b" not in "".join(lines) and (site / "site.toml").read_text() == before


def test_an_area_becomes_a_zone_with_hints_and_a_second_run_adds_nothing(site):
    command("discover", site, "--area", "living room")
    zone = load_site(site).zones["living_room"]
    assert zone.entities == [
        "binary_sensor.multi_motion",
        "binary_sensor.radar",
        "binary_sensor.terrace_door",
        "climate.stove.current_temperature",
        "media_player.tv",
        "sensor.multi_temperature",
    ]
    assert zone.classes == ["empty", "occupied"]
    assert [(hint.source, hint.lasts_s, hint.rules_out) for hint in zone.hints] == [
        ("binary_sensor.multi_motion", 300, "empty"),
        ("binary_sensor.radar", 30, "empty"),
    ]
    told = command("discover", site, "--area", ROOM)
    assert "nothing new" in told and "living_room" in told.partition("radar")[2].splitlines()[0]
    assert load_site(site).zones["living_room"] == zone


def test_every_area_and_chosen_entities_can_be_drafted(site):
    told = command("discover", site, "--area", "*")
    assert {"living_room", "kladovaia"} < load_site(site).zones.keys()
    assert "kladovaia has no hints" in told
    set_up(site, ["sofa=vacant,reading"])
    command("discover", site, "--zone", "sofa", "--only", "light.ceiling", "--only", "*.multi_m*")
    sofa = load_site(site).zones["sofa"]
    assert sofa.entities == ["binary_sensor.multi_motion", "light.ceiling"]
    assert (sofa.classes, sofa.hints[0].rules_out) == (["vacant", "reading"], "vacant")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--area", "Attic"], "there are: .*'Living Room'"),
        (["--only", "sensor.no*thing"], "matches --only"),
        (["--zone", "den"], "--area NAME or --only"),
        (["--zone", "my den", "--area", ROOM], "letters, digits"),
        (["--area", ROOM, "--mqtt"], "does not go with"),
    ],
)
def test_a_slip_is_named_and_changes_nothing(site, words, cause):
    before = (site / "site.toml").read_text()
    with pytest.raises(InputError, match=cause):
        command("discover", site, *words)
    assert (site / "site.toml").read_text() == before


def test_areas_need_a_site_that_has_home_assistant(tmp_path):
    set_up(tmp_path)
    with pytest.raises(InputError, match="init --home-assistant"):
        command("discover", tmp_path, "--area", ROOM)


def test_doctor_checks_the_token_and_each_entity(site, hass):
    def problems():
        return [text for fine, text in diagnose(site) if not fine and "Home Assistant:" in text]

    command("discover", site, "--area", ROOM)
    [no_mqtt] = problems()
    assert "add its MQTT integration" in no_mqtt
    edit(site / "site.toml", "enabled = true", "enabled = false")
    assert not problems()
    text = (site / "site.toml").read_text()
    labels = (
        'label_entity = { entity = "input_select.den", classes = { bussy = "a", Empty = "b" } }'
    )
    (site / "site.toml").write_text(f"{text}\n[zones.other]\n{labels}\n")
    assert "has no state bussy; it has: unsure, empty, busy" in problems()[0]
    (site / "site.toml").write_text(text)
    edit(site / "site.toml", "media_player.tv", "media_player.telly")
    edit(site / "site.toml", "current_temperature", "warmth")
    unknown, attribute = problems()
    assert "no entity media_player.telly;" in unknown and "no attribute warmth" in attribute
    token = load_site(site).home_assistant.token_file
    token.write_text("revoked")
    assert "refuses the token" in problems()[0]
    token.chmod(0o644)
    assert "chmod 600" in problems()[0]
