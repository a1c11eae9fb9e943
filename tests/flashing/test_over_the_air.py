"""`motewise flash --ota`, through the real sink and Mosquitto, to real MicroPython."""

import json
import subprocess
import tomllib

import tomli_w
from typer.testing import CliRunner

from motewise_sink.config.keys import key_id
from motewise_sink.config.site_file import load_site
from motewise_sink.store import Store
from motewise_tools import cli
from motewise_tools.bench.ports import free_port
from motewise_tools.site.status import read_status
from support.sink import wait_for


def motewise(*arguments):
    result = CliRunner().invoke(cli.build(), list(map(str, arguments)))
    return result.exit_code, result.output + (str(result.exception) if result.exit_code else "")


def make_site(desk):
    site = desk.folder / "site"
    loopback = ["--listen", "127.0.0.1", "--gateway", "127.0.0.1", "--port", free_port()]
    assert motewise("init", site, "--node", "study/desk", *loopback)[0] == 0
    settings = tomllib.loads((site / "site.toml").read_text("utf-8"))
    settings["web"]["port"] = free_port()
    settings["zones"]["study"].pop("period_s", None)
    (site / "site.toml").write_text(tomli_w.dumps(settings), "utf-8")
    written = tomllib.loads((site / "nodes/desk.toml").read_text("utf-8"))
    desk.tables |= {"broker": written["broker"], "key": written["key"]}
    return site


def test_a_new_sensor_goes_over_the_air_and_usb_takes_over_again(desk):
    site, light = make_site(desk), {"driver": "bh1750", "sda": 21, "scl": 22}
    desk.preload()

    def node():
        return read_status(load_site(site))["zones"]["study"]["sources"][0]

    with subprocess.Popen(["motewise", "sink", site]) as sink:
        try:
            wait_for(lambda: read_status(load_site(site))["live"], "the sink")
            board = desk.plug_in(parts=[*desk.tables["sensors"], light])
            wait_for(lambda: node()["health"], "the node")
            desk.tables["sensors"].append(light)
            code, said = motewise("flash", desk.save(), "--ota", "--site", site)
            assert code == 0 and "desk runs the update" in said, said
            wait_for(lambda: "bh1750_illuminance" in node()["readings"], "the new sensor")
            assert node()["update"]["state"] == "done"
            code, said = desk.run("doctor")
            assert code == 0 and "settings are those of the node file" in said, said

            boot, desk.tables["period_s"] = node()["health"]["boot"], 2
            assert desk.run("flash", "--offline")[0] == 0
            wait_for(lambda: node()["health"]["period_ms"] == 2000, "the node to start from USB")
            assert node()["update"] is None and node()["health"]["boot"] != boot
        finally:
            sink.terminate()
    assert not [path for path in board.files() if "slot" in path or "staged" in path]
    assert b"secret" not in (site / "motewise.db-updates/desk").read_bytes()


def test_a_node_that_cannot_take_an_update_is_told_what_it_needs(desk):
    site = make_site(desk)

    def send(**health):
        if health:
            with Store(site / "motewise.db") as store:
                store.add_health(
                    "desk", 1, json.dumps({"v": 1, "boot": 1, "up": 0} | health).encode()
                )
                store.commit(1)
        return motewise("flash", desk.save(), "--ota", "--site", site)

    assert "has never heard from desk" in send()[1]
    assert (
        "by Motewise 0.1.0. It works on as it is; flash it over USB once"
        in send(firmware="0.1.0")[1]
    )
    assert "has another key" in send(key_id="00000000", flashed_ms=1)[1]
    known = key_id(bytes.fromhex(desk.tables["key"]))
    assert "days ahead of this machine's clock" in send(key_id=known, flashed_ms=1 << 46)[1]
    assert not (site / "motewise.db-updates").exists()

    assert "the sink is not running, so the update stays" in send(key_id=known, flashed_ms=1)[1]
    code, said = send(key_id=known, flashed_ms=1, batch_ms=1_800_000)
    assert code == 0 and "at its next call, within 30 min" in said
    assert "update waiting" in motewise("status", site)[1]
    desk.tables["sensors"].append({"driver": "half_written"})
    assert "is withdrawn" in motewise("flash", desk.save(), "--cancel", "--site", site)[1]
    desk.tables["sensors"].pop()
    assert "update waiting" not in motewise("status", site)[1]
    del desk.tables["key"]
    assert "`motewise init` in the site's folder adds one" in send()[1]


def test_init_gives_an_older_node_a_key_and_rename_keeps_it(desk):
    site = make_site(desk)
    logins, node = site / "secrets/logins.toml", site / "nodes/desk.toml"
    logins.write_text(logins.read_text().partition("[keys]")[0])
    node.write_text("".join(x for x in node.read_text().splitlines(True) if x[:3] != "key"))
    assert "advice   keys: none for desk" in motewise("doctor", site)[1]
    assert (
        motewise("init", site)[0]
        == motewise("rename", "source", "desk", "door", "--site", site)[0]
        == 0
    )
    keys = tomllib.loads(logins.read_text())["keys"]
    files = [tomllib.loads((site / f"nodes/{name}.toml").read_text()) for name in ("desk", "door")]
    assert len({desk.tables["key"], keys["desk"]}) == 2
    assert {keys["desk"]} == {keys["door"], *(file["key"] for file in files)}
    (site / "nodes/door.toml").write_text(f'key = "{"0" * 64}"')
    assert "so door will refuse its models" in motewise("doctor", site)[1]
