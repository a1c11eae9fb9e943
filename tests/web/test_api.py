from contextlib import contextmanager

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from motewise.core.errors import InputError
from motewise_sink.sink import Sink
from motewise_tools.bench.mosquitto import Mosquitto
from support.lived_site import Past, write_site
from support.sink import Observer, running_sink, wait_for
from support.sites import new_site

COMMAND = "api/zones/hall/command"
BUSY = {"do": "now", "class": "busy"}


@contextmanager
def serving(site):
    with (
        running_sink(site) as sink,
        httpx.Client(base_url=sink.web.url, trust_env=False, timeout=60) as client,
    ):
        client.sink = sink
        yield client


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture(scope="module")
def web(tmp_path_factory, broker):
    with serving(write_site(tmp_path_factory.mktemp("site"), broker)) as client:
        yield client


def log(web):
    return web.get("api/zones/hall/labels").json()["labels"]


def test_a_label_sent_twice_is_given_once_and_can_be_undone(web):
    order = {"do": "label", "class": "busy", "start": 1000, "end": 61_000, "id": "once"}
    first, second = (web.post(COMMAND, json=order).json() for _ in range(2))
    assert first == second and first["ok"]
    assert web.post(COMMAND, json={"do": "undo", "action": first["action"]}).json()["ok"]
    [entry] = [entry for entry in log(web) if entry["start"] == 1000]
    assert (entry["end"], entry["origin"], entry["undone"]) == (61_000, "web", True)


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"json": BUSY, "headers": {"Origin": "http://elsewhere.example"}}, 403),
        ({"json": BUSY, "headers": {"Origin": "null"}}, 403),
        ({"json": BUSY, "headers": {"Sec-Fetch-Site": "same-site"}}, 403),
        ({"json": BUSY, "headers": {"X-Forwarded-For": "192.0.2.1"}}, 403),
        ({"json": BUSY, "headers": {"Host": "elsewhere.example"}}, 421),
        ({"json": BUSY, "headers": {"Host": "localhost.elsewhere.example:80"}}, 421),
        (
            {"content": '{"do":"now","class":"busy"}', "headers": {"Content-Type": "text/plain"}},
            415,
        ),
        ({"json": BUSY | {"id": "x" * 20_000}}, 413),
        (
            {"content": iter([b" " * 9000] * 3), "headers": {"Content-Type": "application/json"}},
            413,
        ),
        ({"content": "[" * 5000, "headers": {"Content-Type": "application/json"}}, 400),
        ({"json": {"do": "undo", "acton": 1}}, 400),
        ({"json": {"do": "now", "class": "party"}}, 400),
        ({"json": {"do": "label", "class": "busy", "start": 2, "end": 1}}, 400),
    ],
)
def test_a_refused_write_changes_nothing(web, request_, status):
    before = log(web)
    assert web.post(COMMAND, **request_).status_code == status
    assert log(web) == before


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("api/zones/attic", 404),
        ("api/zones/attic/report", 404),
        ("api/zones/hall/timeline", 400),
        ("api/zones/hall/timeline?start=5&end=5", 400),
        ("api/zones/hall/timeline?start=0&end=9&columns=601", 400),
        ("api/zones/hall/timeline?start=0&end=99999999999999", 400),
        ("api/zones/hall/timeline?start=99999999990000&end=99999999999999", 200),
        ("api/zones/hall/timeline?start=0&end=1", 200),
        ("api/zones/hall/stretch?start=0&end=1700000000000", 200),
        ("api/zones/hall/stretch?start=9&end=1", 400),
        ("api/zones/hall/report", 200),
        ("api/zones/hall/suggestions", 200),
        ("api/zones/hall/models", 200),
        ("api/zones/hall/rules", 200),
    ],
)
def test_reads_of_an_empty_site(web, path, status):
    reply = web.get(path)
    assert (reply.status_code, reply.json()["v"]) == (status, 1)


@pytest.mark.parametrize("route", ["stretch", "timeline"])
@pytest.mark.parametrize("start", [-61_315_000_000_000, 253_402_000_000_000])
def test_a_wrong_year_in_a_query_is_refused_in_plain_words(web, route, start):
    reply = web.get(f"api/zones/hall/{route}?start={start}&end={start + 1000}").json()
    assert reply["text"].endswith("check its unit and its year")


def test_a_window_in_the_future_is_empty_but_for_its_whole_labels(web):
    start = web.get("api/status").json()["now"] + 86_400_000
    label = {"start": start, "end": start + 9_000_000}
    web.post(COMMAND, json={"do": "label", "class": "busy"} | label)
    shown = web.get(f"api/zones/hall/timeline?start={start + 9}&end={start + 3_600_000}").json()
    assert (shown["answers"], shown["labels"]) == ([], [label | {"name": "busy"}])


def test_the_page_may_load_nothing_from_elsewhere_nor_be_framed(web):
    policy = web.get("", headers={"Host": "localhost:1"}).headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy


def test_metrics_and_status_agree_with_what_a_node_sent(web):
    with Observer(*web.sink.address) as node:
        frame = {"v": 1, "boot": 1, "seq": 0, "up": 0, "r": {"x": 1.5, "y": None}}
        node.publish("motewise/node/a/up/frame", frame)
        node.publish("motewise/node/a/up/frame", "nonsense")
        wait_for(lambda: web.sink.status().counters["malformed"])
    samples = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(web.get("metrics").text)
        for sample in family.samples
    }
    assert samples["motewise_frames_total",] == samples["motewise_dropped_total", "malformed"] == 1
    assert samples["motewise_source_gaps", "a", "hall"] == 1
    assert samples["motewise_source_up", "b", "hall"] == 0
    status = web.get("api/status").json()
    source = status["zones"]["hall"]["sources"][0]
    assert source["readings"] == frame["r"]
    assert status["started"] <= source["last_seen"] <= status["now"]


def test_health_follows_the_broker_and_the_gateway(tmp_path):
    with Mosquitto(tmp_path) as broker, serving(write_site(tmp_path, broker)) as web:
        assert web.get("health").json() == {"v": 1, "ok": True, "troubles": []}
        broker.__exit__(None, None, None)
        wait_for(lambda: web.get("health").json()["troubles"] == ["broker"])
        web.sink.stop()
        web.sink.wait()
        reply = web.get("health")
        assert (reply.status_code, reply.json()["troubles"]) == (503, ["gateway"])


def test_a_token_guards_all_but_the_page_itself_and_health(tmp_path, broker):
    site = write_site(tmp_path, broker, 'port = 0, token_file = "token", names = ["Pi.example"]')
    with serving(site) as web:
        assert site.web.token_file.stat().st_mode & 0o777 == 0o600
        token = site.web.token_file.read_text().strip()
        for given in ({}, {"Authorization": "Bearer " + token[:-1]}, {"Authorization": b"\xe9"}):
            for path in ("metrics", "api/status", "api/zones/hall/labels"):
                assert web.get(path, headers=given).status_code == 401
            assert web.post(COMMAND, json=BUSY, headers=given).status_code == 401
        assert web.get("").status_code == web.get("health").status_code == 200
        web.headers["Authorization"] = "Bearer " + token
        for host, status in {"pi.example": 200, "192.0.2.7:8480": 200, "x.example": 421}.items():
            assert web.get("api/status", headers={"Host": host}).status_code == status


def test_a_new_site_is_read_freely_on_loopback_and_written_only_with_its_token(tmp_path):
    site = new_site(tmp_path)
    with serving(site) as web:
        assert web.get("api/status").status_code == web.get("metrics").status_code == 200
        assert web.post(COMMAND, json=BUSY).status_code == 401
        assert web.get("api/status", headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 401
        assert web.get("api/status", headers={"Host": "192.0.2.7"}).status_code == 421
        assert web.get("api/zones/hall").json()["label"] is None
        bearer = {"Authorization": f"Bearer {site.web.token_file.read_text().strip()}"}
        assert web.post(COMMAND, json=BUSY, headers=bearer).json()["ok"]
    site.web.names = ["pi.example"]
    with serving(site) as web:
        assert web.get("api/status").status_code == 401


@pytest.mark.parametrize("settings", ['host = "0.0.0.0"', 'host = ""', 'names = ["pi.example"]'])
def test_beyond_loopback_a_site_needs_a_token(tmp_path, settings):
    with pytest.raises(InputError, match="needs a token"):
        write_site(tmp_path, web=settings)


def test_a_weak_token_and_a_taken_port_are_named(tmp_path, broker, web):
    (tmp_path / "token").touch(0o600)
    with pytest.raises(InputError, match="16 or more"):
        Sink(write_site(tmp_path, broker, 'port = 0, token_file = "token"')).__enter__()
    with pytest.raises(InputError, match="change web.host or web.port"):
        Sink(write_site(tmp_path, broker, f"port = {web.base_url.port}")).__enter__()


def test_the_timeline_has_the_units_that_only_the_running_sink_knows(tmp_path, mosquitto):
    with serving(write_site(tmp_path, mosquitto)) as web, Observer(*web.sink.address) as node:
        frame = {"v": 1, "boot": 1, "seq": 0, "up": 0, "r": {"scd4x_co2": 400}}
        node.publish("motewise/node/a/up/frame", frame)
        now = web.get("api/status").json()["now"]
        path = f"api/zones/hall/timeline?start={now - 60_000}&end={now + 60_000}"
        [channel] = wait_for(lambda: web.get(path).json()["channels"])
    assert channel["unit"] == "ppm"


def test_the_timeline_marks_gaps_repairs_and_labels(tmp_path, mosquitto):
    site = write_site(tmp_path, mosquitto)
    with Past(site, 100) as past:
        for x, repairs in ((1, ()), (99, [("a", "x", "outlier", 1.5)]), (None, ()), (2, ())):
            past.frame("a", {"x": x}, est={"x": [1.75, 0.1]} if x is None else None)
            past.answer("busy", repairs=repairs)
            past.tick += 1
        past.label((past.at(1), past.at(2), "empty"))
    start, end = round(past.at(0) * 1000), round(past.at(6) * 1000)
    with serving(site) as web:
        shown = web.get(f"api/zones/hall/timeline?start={start}&end={end}").json()
    assert (shown["start"], shown["step"]) == (start, 10_000)
    assert shown["answers"] == [["busy"]] * 4 + [None] * 2
    assert shown["labels"] == [{"start": start + 10_000, "end": start + 20_000, "name": "empty"}]
    [channel] = shown["channels"]
    assert channel["values"] == [1, 99, None, 2, None, None]
    assert sorted(channel["repairs"]) == [[1, "outlier", 1.5], [2, "filled", 1.75]]
