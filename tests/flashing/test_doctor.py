import re
import subprocess

from typer.testing import CliRunner

from motewise_tools import cli
from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.bench.ports import free_port
from support.sink import wait_for


def problems(said):
    return [line.removeprefix("PROBLEM  ") for line in said.splitlines() if "PROBLEM" in line]


def broker_with_login(folder, more=""):
    logins = folder / "logins"
    subprocess.run(["mosquitto_passwd", "-c", "-b", logins, "desk", "broker-secret"], check=True)
    return Mosquitto(folder, f"password_file {logins}\n{more}")


def make_certificate(folder, name):
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost".split()  # noqa: SIM905
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return f"certfile {certificate}\nkeyfile {key}"


def test_healthy_node_over_tls_then_with_the_wrong_ca(desk):
    with broker_with_login(desk.folder, make_certificate(desk.folder, "ours")) as broker:
        desk.tables["broker"] |= {"host": "localhost", "port": broker.port, "ca_file": "ours.pem"}
        desk.preload()
        board = desk.plug_in()
        wait_for(lambda: b"motewise: connected" in board.console, "the node to log in")
        code, said = desk.run("doctor")
        assert code == 0, said
        assert "takes the login, over verified TLS" in said

        make_certificate(desk.folder, "other")
        desk.tables["broker"]["ca_file"] = "other.pem"
        code, said = desk.run("flash")
        (problem,) = problems(said)
        assert "check ca_file" in problem


def test_board_that_was_never_flashed(desk):
    desk.plug_in()
    code, said = desk.run("doctor")
    assert code == 1
    assert problems(said)[0] == "the board has no node.json; run `motewise flash`"


def test_damaged_firmware_and_a_setting_that_was_never_flashed(desk):
    desk.preload()
    desk.put({"/lib/motewise_node/start.mpy": b"junk"})
    desk.plug_in()
    desk.tables["wifi"]["password"] = "a newer secret"
    wait_for((desk.root / "data/crash").exists, "the crash note")
    settings, files, crash, firmware = problems(desk.run("doctor")[1])
    assert "crashed" in crash and "incompatible .mpy" in crash
    assert "differ in wifi.password" in settings
    assert "/lib/motewise_node/start.mpy" in files
    assert "does not load" in firmware and "incompatible .mpy" in firmware


def test_crash_that_keeps_the_node_from_starting(desk):
    source = "BUS = 'input'\nCHANNELS = [('x', 0, 1)]\nclass Driver:\n    size = 1 / 0\n"
    (desk.folder / "own.py").write_text(source)
    desk.tables["sensors"] = [{"driver": "own", "pin": 4}]
    desk.preload()
    desk.plug_in()
    wait_for((desk.root / "data/crash").exists, "the crash note")
    crash, sensors, _ = problems(desk.run("doctor")[1])
    assert "crashed" in crash and "ZeroDivisionError" in crash
    assert "ZeroDivisionError" in sensors and 'own.py", line 4' in sensors


def test_outbox_of_a_newer_firmware(desk):
    desk.preload()
    desk.put({"/data/format": b"99"})
    desk.plug_in()
    (problem,) = problems(desk.run("doctor")[1])
    assert "flash a newer Motewise" in problem


def test_wiring_and_a_misspelt_network(desk):
    desk.tables["sensors"].append({"driver": "ds18b20", "pin": 4})
    desk.preload()
    probes = [{"driver": "ds18b20", "pin": 4, "address": "28" + digit * 14} for digit in "ab"]
    desk.plug_in(parts=probes, networks={"CAFÉ 🙂": "", "next door": ""})
    silent, several, wifi = problems(desk.run("doctor")[1])
    assert "nothing answers on sda = 21, scl = 22" in silent
    assert "28aaaaaaaaaaaaaa, 28bbbbbbbbbbbbbb" in several
    assert "not in range" in wifi and "did you mean 'CAFÉ 🙂'?" in wifi


def test_wrong_wifi_password(desk):
    desk.tables["wifi"]["password"] = "wrong secret"
    desk.preload()
    desk.plug_in()
    (problem,) = problems(desk.run("doctor")[1])
    assert "check wifi.password" in problem


def test_one_network_of_several_is_enough(desk):
    desk.tables["wifi"] = [{"ssid": "barn", "password": ""}, desk.tables["wifi"]]
    desk.preload()
    desk.plug_in()
    said = desk.run("doctor")[1]
    assert "advice   the WiFi 'barn' is not in range" in said and "joined the WiFi 'Caf" in said


def test_wrong_login(desk):
    with broker_with_login(desk.folder) as broker:
        desk.tables["broker"] |= {"port": broker.port, "password": "wrong secret"}
        desk.preload()
        desk.plug_in()
        (problem,) = problems(desk.run("doctor")[1])
    assert "check the user and the password" in problem


def test_loopback_address_with_no_broker(desk):
    desk.tables["broker"]["port"] = free_port()
    desk.preload()
    desk.plug_in()
    (problem,) = problems(desk.run("doctor")[1])
    assert "ECONNREFUSED" in problem and "is the board itself" in problem


def test_site_that_init_wrote_and_its_node_file(tmp_path):
    def motewise(*arguments):
        return CliRunner().invoke(cli.build(), list(map(str, arguments)))

    options = ["--listen", "127.0.0.1", "--gateway", "127.0.0.1", "--port", free_port()]
    assert motewise("init", tmp_path, "--node", "study/desk", *options).exit_code == 0
    assert "ok       config: zones: 1, sources: 1" in motewise("doctor", tmp_path).output

    node = tmp_path / "nodes/desk.toml"
    assert "wifi: set ssid" in str(motewise("doctor", node).exception)
    filled_in = node.read_text().replace('ssid = ""', 'ssid = "home"')
    node.write_text(re.sub(r"(?m)^# (\[\[|driver|sda|scl)", r"\1", filled_in))
    assert "PROBLEM  no board is plugged in" in motewise("doctor", node).output

    (tmp_path / "site.toml").write_text("zones = 3")
    result = motewise("doctor", tmp_path / "site.toml")
    assert result.exit_code == 1 and "PROBLEM  config:" in result.output
