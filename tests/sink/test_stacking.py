"""A sink that feeds a higher sink."""

import random
import time

from motewise_sink.adapters.uplink import Uplink
from motewise_sink.config import Site, ZoneConfig
from motewise_sink.store import Store
from motewise_tools.bench.mosquitto import Mosquitto
from support.gateway import T0, Rig, frame, hall
from support.sink import Observer, make_site, running_sink, wait_for

LOWER = Site(zones={"hall": hall(feeds="east")})
UPPER = Site(zones={"hall": hall(nodes=[], relays=["east"])})


def lower_sink(path, now):
    rig = Rig(LOWER, Store(path), now)
    rig.gateway.attach(Uplink(rig.gateway, "hall", "east"))
    return rig


def run(lower, upper, seconds, loss):
    rng = random.Random(0)
    for _ in range(seconds // 2):
        for sender, receiver in ((lower, upper), (upper, lower)):
            before = len(sender.published)
            sender.wait(2)
            for topic, payload, _ in sender.published[before:]:
                if "/node/east/" in topic and rng.random() >= loss:
                    receiver.gateway.receive(topic, payload, sender.now)


def test_every_answer_arrives_once_through_loss_an_outage_and_a_restart(tmp_path):
    lower, upper = lower_sink(tmp_path / "s.db", T0), Rig(UPPER)
    run(lower, upper, 100, loss=0.3)
    run(lower, upper, 3600, loss=1)
    assert len(lower.sent("/backlog")) < 1000  # a probe now and then, never the whole backlog
    lower.gateway.commit(lower.now)
    lower = lower_sink(tmp_path / "s.db", lower.now)
    run(lower, upper, 400, loss=0.3)
    run(lower, upper, 60, loss=0)

    answered = [answer.at + 10 for answer in lower.store.answers("hall", end=lower.now - 30)]
    arrived = [f.at for f in upper.store.frames("hall", end=lower.now - 20)]
    assert len(answered) > 400
    assert [at // 10 * 10 for at in arrived] == answered
    assert lower.store.value("SELECT count(*) FROM outbox") <= 1


BRIDGE = """allow_anonymous true
connection up
address {host}:{port}
restart_timeout 1
topic motewise/node/east/up/+ out 0
topic motewise/node/east/down/+ in 0
"""


def test_a_higher_sink_across_a_bridge_that_goes_down(tmp_path, mosquitto, monkeypatch):
    monkeypatch.setattr("motewise_sink.adapters.uplink.RETRY_S", 0.5)
    quick = {"tick_s": 0.25, "wait_s": 0.1, "classes": ["empty", "busy"]}
    with Mosquitto(tmp_path, BRIDGE.format(host=mosquitto.host, port=mosquitto.port)) as local:
        east = make_site(tmp_path / "a", local, hall=ZoneConfig(nodes=["a"], feeds="east", **quick))
        top = make_site(tmp_path / "b", mosquitto, all=ZoneConfig(relays=["east"], **quick))
        with (
            running_sink(east) as lower,
            running_sink(top) as upper,
            Observer(*lower.address) as node,
        ):
            began = time.monotonic()

            def believed():
                up = round((time.monotonic() - began) * 1000)
                node.publish("motewise/node/a/up/frame", frame(up, up=up, m={"busy": 0.9}))
                answer = upper.status().zones["all"].answer
                return answer and answer.classes == ("busy",)

            wait_for(believed)
            mosquitto.kill()
            before = lower.status().counters["answers"]
            wait_for(lambda: lower.status().counters["answers"] >= before + 5)
            mosquitto.start()
            with upper.history() as history:
                seqs = lambda: sorted(f.seq for f in history.frames("all"))  # noqa: E731
                wait_for(lambda: seqs()[: before + 5] == list(range(before + 5)), "the backlog")
