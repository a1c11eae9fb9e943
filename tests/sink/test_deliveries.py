"""The sink offers updates and signs models."""

import base64
import struct
import zlib

from motewise_node.node import Node
from motewise_sink.config import Site, keys
from motewise_sink.store import Store, updates
from support.gateway import Rig, Untrained, hall
from support.node_rig import CHANNELS, trained_model

KEY, DATA = bytes(range(32)), bytes(range(250)) * 2
UPDATE = updates.Update(20, len(DATA), bytes(32))
KEYED = {"v": 1, "boot": 1, "up": 0, "key_id": "ab", "flashed_ms": 10}


def start(tmp_path):
    site = Site(zones={"hall": hall(nodes=["a"], alert_after_s=1, tick_s=100.0)})
    return Rig(site, Store(tmp_path / "store"), trainer=Untrained())


def leave_update(tmp_path, data=DATA):
    (tmp_path / "store-updates").mkdir()
    (tmp_path / "store-updates/a").write_bytes(updates.file_contents(UPDATE, data))


def hear(rig, kind, message):
    rig.up("a", kind, message)
    rig.wait(1)
    return rig.status().sources[0].update


def test_an_update_outlasts_a_restart_and_its_failure_is_an_alert(tmp_path):
    rig = start(tmp_path)
    assert hear(rig, "health", KEYED) is None
    leave_update(tmp_path)
    rig.wait(1)
    assert rig.sent("setup")[-1]["update"]["id"] == 20
    rig.gateway.commit(rig.now)
    rig.store.close()

    rig = start(tmp_path)
    assert rig.status().sources[0].update.state == "waiting"
    fetch = {"v": 1, "update": 20, "offset": 0, "size": 400}
    text, asked = "The update is being sent: 80% so far.", round(rig.now * 1000)
    assert hear(rig, "fetch", fetch) == updates.UpdateStatus(20, "sending", 0.8, None, text, asked)
    assert hear(rig, "fetch", fetch | {"offset": 400}).state == "trying"
    assert b"".join(base64.b64decode(chunk["data"]) for chunk in rig.sent("chunk")) == DATA
    assert hear(rig, "health", KEYED | {"flashed_ms": 20, "trial": True}).state == "trying"
    assert hear(rig, "health", KEYED | {"failed": [20, "it hung"]}).cause == "it hung"
    rig.wait(2)
    assert [(a.kind, "it hung" in a.text) for a in rig.status().alerts] == [("update", True)]
    assert [trouble.kind for trouble in rig.status().troubles] == ["update"]
    failed = rig.status().sources[0].update
    assert failed.text == "The update failed, and it runs on as before: it hung."
    assert hear(rig, "health", KEYED | {"failed": [20, "it hung"]}).at == failed.at
    assert "update" not in rig.sent("setup")[-1]
    assert hear(rig, "health", KEYED | {"flashed_ms": 30}) is None and not rig.status().alerts


def test_a_node_of_0_1_0_is_offered_no_update(tmp_path):
    leave_update(tmp_path)
    rig = start(tmp_path)
    assert hear(rig, "health", {"v": 1, "boot": 1, "up": 0}) is None
    hear(rig, "fetch", {"v": 1, "update": 20, "offset": 0})
    assert not rig.sent("chunk") and not any("update" in setup for setup in rig.sent("setup"))


def test_a_file_that_was_cut_short_is_offered_so_that_the_node_can_refuse_it(tmp_path):
    leave_update(tmp_path, DATA[:100])
    rig = start(tmp_path)
    hear(rig, "health", KEYED)
    assert rig.sent("setup")[-1]["update"]["size"] == 100


def test_a_node_with_a_key_takes_only_models_that_are_signed_with_it(tmp_path):
    rig, model = start(tmp_path), trained_model()
    rig.gateway.zones["hall"].nodes["a"].offer(model, rig.now)

    def model_of(node_key, sink_key):
        rig.gateway.use_keys({"a": sink_key} if sink_key else {}, rig.now)
        node = Node("a", CHANNELS, 1, 10_000, key=node_key)
        node.connected(0)
        for _ in range(40):
            for topic, payload in node.poll(0):
                rig.gateway.receive(topic, payload, rig.now)
            for message in rig.gateway.outgoing():
                node.receive(message.topic, message.payload, 0)
        return node.model.id if node.model else node.models.refused[1]

    (wanted,) = struct.unpack("<I", model[-4:])
    assert wanted == zlib.crc32(model[:-4]) == model_of(KEY, KEY) == model_of(None, KEY)
    for other in (None, bytes(keys.KEY_BYTES)):
        assert "not signed with this node's key" in model_of(KEY, other)
