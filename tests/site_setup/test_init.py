import shlex
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motewise.core.errors import InputError
from motewise_sink.config.logins import HOME_ASSISTANT, SINK, read_logins
from motewise_sink.config.site_file import load_site
from motewise_tools.bench.ports import free_port
from motewise_tools.cli.site import init
from motewise_tools.flashing.node_file import load_node
from motewise_tools.site.setup.files import template
from motewise_tools.site.setup.initialise import set_up
from motewise_tools.site.setup.site_text import add_to_site
from support.sink import Observer
from support.sites import MOTEWISE, edit, motewise, new_site, site_mosquitto


def contents(folder):
    return {path: path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_plain_site_runs_by_its_units_command_and_stays_on_loopback(tmp_path):
    assert motewise("init", cwd=tmp_path).returncode == 0
    edit(tmp_path / "site.toml", "port = 1883", f"port = {free_port()}")
    for port in (8480, 8883):
        edit(tmp_path / "site.toml", f"port = {port}", "port = 0")
    site = load_site(tmp_path)
    assert (site.broker.listen, site.web.host) == ("127.0.0.1", "127.0.0.1")
    unit = (tmp_path / "systemd" / "motewise.service").read_text()
    command = shlex.split(unit.partition("ExecStart=")[2].splitlines()[0])
    assert command[1:] == [*MOTEWISE[1:], "sink", str(tmp_path / "site.toml")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sink:
        try:
            assert any("connected to the broker" in line for line in sink.stderr)
        finally:
            sink.terminate()


def test_secrets_are_private_distinct_and_never_printed(tmp_path):
    result = motewise("init", tmp_path, "--node", "a", "--node", "b", umask=0)
    logins = read_logins(load_site(tmp_path).broker.logins_file)
    passwords = {login.password for login in logins.values()}
    assert list(logins) == [SINK, HOME_ASSISTANT, "a", "b"] and len(passwords) == 4
    assert not any(word in result.stdout + result.stderr for word in passwords)
    holders = [p for p, text in contents(tmp_path).items() if any(w in text for w in passwords)]
    assert {path.name for path in holders} == {"logins.toml", "sink.password", "a.toml", "b.toml"}
    for path in (*holders, tmp_path / "mosquitto" / "passwords", *tmp_path.glob("secrets/*")):
        assert path.stat().st_mode & 0o777 == 0o600


def test_flash_reads_a_node_file_once_it_is_filled_in(tmp_path):
    set_up(tmp_path, nodes=["a"], gateway="192.0.2.7", board="esp32s3")
    set_up(tmp_path, nodes=["b"])
    file = tmp_path / "nodes" / "b.toml"
    with pytest.raises(InputError, match="set ssid"):
        load_node(file)
    edit(file, 'ssid = ""', 'ssid = "home"')
    for line in ("[[sensors]]", "driver", "sda", "scl"):
        edit(file, f"# {line}", line)
    broker = load_node(file).for_board(0)["broker"]
    password = read_logins(tmp_path / "secrets" / "logins.toml")["b"].password
    assert (broker["host"], broker["port"]) == ("192.0.2.7", 1883)
    assert (broker["user"], broker["password"]) == ("b", password)


def test_running_again_adds_and_keeps_every_edit(tmp_path):
    new_site(tmp_path, host="127.0.0.1")
    edit(tmp_path / "site.toml", "tick_s = 30", "# my note\ntick_s = 10")
    for name in (
        "nodes/a.toml",
        "mosquitto/acl",
        "mosquitto/mosquitto.conf",
        "secrets/logins.toml",
    ):
        with (tmp_path / name).open("a") as file:
            file.write("# mine, with no line end")
    before = contents(tmp_path)
    assert "already" in set_up(tmp_path, ["hall=busy"], ["a"])[0]
    assert contents(tmp_path) == before

    set_up(tmp_path, ["lab", "hall=party"], ["lab/c", "hall/d"])
    site = load_site(tmp_path)
    assert (site.zones["hall"].nodes, site.zones["lab"].nodes) == (["a", "b", "d"], ["c"])
    assert (site.zones["hall"].classes, site.zones["hall"].tick_s) == (
        ["empty", "busy", "party"],
        10,
    )
    for path, text in before.items():
        lost = set(text.splitlines()) - set(path.read_text().splitlines())
        assert all(line.startswith(("nodes =", "classes =")) for line in lost)
    logins = read_logins(site.broker.logins_file)
    with site_mosquitto(tmp_path):
        for user in (SINK, "a", "c"):
            with Observer(*site.broker.address, login=(user, logins[user].password)):
                pass


@pytest.mark.parametrize(
    "zones",
    [
        'zones.hall.nodes = ["a"]',
        'zones = { hall = { nodes = ["a"] } }',
        '[zones]\nhall = { nodes = ["a"] }',
        '[zones.hall]\r\nnodes = [\r\n  "a",  # door\r\n]\r\n[web]\r\nport = 0',
        '[zones.hall]\nnodes = ["a"]\n[web]\nport = 0\n[[zones.hall.devices]]\nname = "d"\n'
        'channels = [{ name = "x", topic = "t" }]',
    ],
)
def test_it_adds_to_a_site_written_by_hand(tmp_path, zones):
    (tmp_path / "site.toml").write_text(zones, "utf-8-sig")
    set_up(tmp_path, ["lab=on,off"], ["lab/c", "hall/b"])
    site = load_site(tmp_path)
    assert {name: zone.nodes for name, zone in site.zones.items()} == {
        "hall": ["a", "b"],
        "lab": ["c"],
    }
    assert site.zones["lab"].classes == ["on", "off"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"nodes": ["hall/../x"]}, "letters, digits"),
        ({"nodes": [SINK]}, "letters, digits"),
        ({"zones": ["x", "y"], "nodes": ["c"]}, "--node x/c"),
        ({"zones": ["x=on|off"]}, r"no \|"),
        ({"nodes": ["c"], "gateway": "http://pi"}, "bare name"),
        ({"nodes": ["c"], "board": "uno"}, "choose among"),
        ({"broker": {"listen": "x\nallow_anonymous true"}}, "--listen"),
    ],
)
def test_a_refusal_changes_nothing(tmp_path, options, cause):
    new_site(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=cause):
        set_up(tmp_path, **options)
    assert contents(tmp_path) == before


@given(st.lists(st.tuples(st.sampled_from("xyz"), st.text("ab\"'\\#$é ", min_size=1)), max_size=5))
def test_classes_added_one_by_one_are_read_back_as_given(additions):
    text, expected = template("site.toml"), {}
    for zone, name in additions:
        text = add_to_site(text, [f"{zone}={name}"], [], {})
        known = expected.setdefault(zone, [])
        known += [name.strip()] if name.strip() not in (*known, "") else []
    zones = tomllib.loads(text).get("zones", {})
    assert {name: zone["classes"] for name, zone in zones.items()} == expected


def test_a_folder_with_odd_characters_stays_one_word_for_systemd(tmp_path):
    set_up(tmp_path / '50% "off" $HOME')
    unit = (tmp_path / '50% "off" $HOME' / "systemd" / "motewise.service").read_text()
    assert f'"{tmp_path}/50%% \\"off\\" $$HOME/site.toml"' in unit


def test_the_next_steps_can_be_pasted_and_name_only_the_new_nodes(tmp_path):
    home = tmp_path / "my home"
    set_up(home, ["hall"], ["desk"], {"host": "127.0.0.1"})
    assert "# host" not in (home / "site.toml").read_text()
    [flash] = [line for line in set_up(home, nodes=["door"]) if "motewise flash" in line]
    assert shlex.split(flash.partition("then: ")[2])[2:] == [str(home / "nodes/door.toml")]


@pytest.mark.parametrize(
    "typed, address",
    [("pi:1884", ("pi", 1884)), ("[::1]:1884", ("::1", 1884)), ("fe80::1", ("fe80::1", 1883))],
)
def test_a_broker_may_be_given_with_its_port(tmp_path, typed, address):
    init(tmp_path, broker=typed)
    assert load_site(tmp_path).broker.address == address


@pytest.mark.parametrize("typed, port", [("pi:1884", 1885), ("pi:0", None), ("pi:70000", None)])
def test_a_brokers_port_that_cannot_be_meant_is_refused(tmp_path, typed, port):
    with pytest.raises(InputError, match="port"):
        init(tmp_path, broker=typed, port=port)
