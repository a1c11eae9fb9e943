"""No message stops a trained gateway, or keeps it from hearing an honest node."""

import json

import pytest

from motewise.core import protocol
from motewise_sink.adapters.label_topics import Requests
from motewise_sink.config import Site
from motewise_sink.labels.commands import LabelSpans
from support.fuzzing import ODD_TEXT, fuzz, mutated
from support.gateway import T0, Rig, hall

MS = round(T0 * 1000)
ODD_VALUES = [
    *(None, True, "", "busy", "é\0", "x" * 65, "a|b", [], [[0, 0, 0]], [1, "x"], {}),
    *(0, 1, -1, 0.5, 2**32 - 1, 2**47 - 1, 2**53 - 1, 2**64, MS, MS + 10**9),
    *({"x": 3.4e38}, {"x": -3.4e38}, {"x": None}, {"y": 1e-320}, {"busy": 1, "empty": 1}),
    *({"x": [1e308, -1]}, [[7, 9, 0]], [[7, 0, 2**53 - 1]], ["x", "x"]),
]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def valid(number, model):
    frame = {"boot": 9, "seq": number, "up": number * 1000, "t": MS, "r": {"x": 21.0}}
    frame |= {"why": {}, "est": {}, "model": model, "m": {"busy": 0.5}}
    health = {"boot": 9, "up": 0, "period_ms": 10_000, "batch_ms": 0, "channels": ["x"]}
    health |= {"model": model, "max_model": 9000, "refused": [1, "big"], "lost": [[7, 0, 1]]}
    order = {"id": str(number), "do": ["label", "undo", "rollback"][number % 3], "class": "busy"}
    order |= {"start": MS - 9000, "end": MS, "action": None, "version": None}
    return {
        "node/a/up/frame": frame,
        "node/a/up/backlog": frame,
        "node/a/up/health": health | {"outbox": 0, "dropped": 0, "rssi": -60, "crash": "no"},
        "node/a/up/fetch": {"model": model, "offset": 0},
        "node/a/up/status": {},
        "zone/hall/label": {"class": "busy", "for_ms": 1, "id": str(number)},
        "zone/hall/command": order,
    }


def test_messages_from_nodes_and_people():
    rig = Rig(Site(zones={"hall": hall()}))
    for adapter in (Requests(rig.gateway, "label"), Requests(rig.gateway, "command")):
        rig.gateway.attach(adapter)
    spans = [(*rig.live(name, 20), name) for name in ("empty", "busy") * 2]
    rig.gateway.command("hall", LabelSpans(spans), rig.now)
    rig.live("busy", 20)
    model = next(setup["model"] for setup in rig.sent("a/down/setup") if "model" in setup)

    def make(rng):
        topic, fields = rng.choice(list(valid(rng.randrange(10**5), model).items()))
        fields = {"v": 1} | fields
        for _ in range(rng.choice([1, 1, 2])):
            fields[rng.choice(list(fields))] = rng.choice(ODD_VALUES)
        payload = json.dumps(fields).encode()
        return topic, mutated(payload, rng, ODD_TEXT) if rng.random() < 0.3 else payload

    def read(message):
        rig.gateway.receive(f"{protocol.ROOT}/{message[0]}", message[1], rig.now)
        rig.wait(0.5)
        rig.gateway.status(rig.now)

    before = rig.counters["frames"]
    fuzz(read, make, 2000)
    assert rig.counters["frames"] > before + 20 and rig.counters["malformed"] > 500
    rig.wait(10 - rig.now % 10)
    rig.live("empty", 5, nodes="b")
    assert "b" not in rig.sent("hall/answer")[-1]["dead"]
    for answer in rig.sent("hall/answer"):
        assert sum(answer["p"].values()) == pytest.approx(1, abs=0.01)
