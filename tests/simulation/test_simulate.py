import re
import signal
import subprocess

import pytest

from motewise.core.protocol import ROOT, up_topic
from motewise_sink.config.logins import read_logins
from motewise_sink.config.site_file import load_site
from motewise_tools.bench.ports import free_port
from support.sink import Observer, running_sink, wait_for
from support.sites import MOTEWISE, motewise, new_site


def count(what, result):
    assert result.returncode == 0, result.stderr
    return int(re.search(rf"([\d,]+) {what}", result.stdout)[1].replace(",", ""))


def test_a_table_reaches_a_site_under_its_logins_with_true_labels(tmp_path):
    site, table = new_site(tmp_path), tmp_path / "rows.csv"
    rows = [f"{n}.5,{n}.25,{'busy' if n % 6 < 3 else 'empty'}\n" for n in range(12)]
    table.write_text("left,right,state\n" + "".join(rows))
    with running_sink(site) as sink:
        result = motewise(
            *("simulate", tmp_path, "--table", table, "--label", "state", "--labels"),
            *("--node", "a=left", "--node", "b=right", "--period", 0.1, "--duplicates", 0.3),
        )
        assert count("frames made", result) == count("confirmed", result) == 24
        with sink.history() as history:
            left = [frame.body.r["left"] for frame in history.frames("hall") if frame.source == "a"]
            labels = history.labels("hall")
    assert sorted(left) == [n + 0.5 for n in range(12)]
    assert [label.name for label in labels] == ["busy", "empty", "busy", "empty"]
    assert [round(label.end - label.start, 2) for label in labels] == [0.3] * 4


def test_a_thousand_nodes_each_connect_and_leave_a_will(tmp_path, mosquitto):
    options = ["--nodes", 1000, "--host", mosquitto.host, "--port", mosquitto.port]
    assert motewise("simulate", *options, "--write-site", tmp_path).returncode == 0
    assert "there already" in motewise("simulate", "--write-site", tmp_path).stderr
    nodes = [node for zone in load_site(tmp_path).zones.values() for node in zone.nodes]
    with Observer(mosquitto.host, mosquitto.port, ["motewise/node/+/up/status"]) as observer:

        def all_are(status):
            return {(up_topic(ROOT, node, "status"), status) for node in nodes} <= {*observer.heard}

        command = [*MOTEWISE, "simulate", tmp_path, "--period", "60"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            try:
                wait_for(lambda: all_are(b"online"))
            finally:
                run.send_signal(signal.SIGINT)
            assert "No sink answered 1,000" in run.stdout.read()
        assert run.returncode == 0 and len(nodes) == 1000
        wait_for(lambda: all_are(b"offline"))


def test_a_zone_with_a_real_board_is_left_alone(tmp_path):
    site = new_site(tmp_path)
    login = "a", read_logins(site.broker.logins_file)["a"].password
    with running_sink(site) as sink, Observer(*sink.address, login=login) as board:
        board.publish("motewise/node/a/up/health", {"v": 1, "boot": 1, "up": 0, "maths": "ulab"})
        wait_for(lambda: board.heard)
    assert "real readings from a" in motewise("simulate", tmp_path).stderr


def test_no_site_is_written_that_a_sink_would_refuse(tmp_path):
    table = tmp_path / "rows.csv"
    table.write_text("x,state\n" + "".join(f"{n}.5,s{n}\n" for n in range(33)))
    result = motewise("simulate", "--table", table, "--label", "state", "--write-site", tmp_path)
    assert "33 classes; a zone takes 32" in result.stderr
    assert not (tmp_path / "site.toml").exists()


def test_a_refused_login_is_named(tmp_path):
    with running_sink(new_site(tmp_path)) as sink:
        assert "check the login" in motewise("simulate", "--port", sink.address[1]).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--loss", 10], "--loss takes a share"),
        (["--period", 0], "--period"),
        (["--node", "a=x"], "--table"),
        (["--password-file", __file__], "needs --user"),
        ([], "cannot reach"),
    ],
)
def test_bad_options_are_named(words, cause):
    result = motewise("simulate", "--port", free_port(), *words)
    assert result.returncode == 1 and cause in result.stderr and "Traceback" not in result.stderr
