"""Made the samples beside it from made-up data, with Motewise 0.1.0 (commit 0be5720).

It runs only with that commit's packages and `tests` folder on PYTHONPATH, and with micropython
and mosquitto on PATH. The files under `site` that people write were typed, and are its input.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from motewise.core.model import Model
from motewise.learn import CredalClassifier
from motewise.stream import HoeffdingTree
from motewise_sink.commands import LabelNow, LabelSpans, Undo
from motewise_sink.gateway import Gateway
from motewise_sink.site_file import load_site
from motewise_sink.store import Store
from motewise_sink.uplink import Uplink
from motewise_tools import linker
from motewise_tools.flashing.node_file import load_node
from motewise_tools.mosquitto import Mosquitto
from support.board.fake_sink import FakeSink
from support.node_rig import last_json, run_board, serving

HERE = Path(__file__).parent
T0 = 1_760_000_000
LEVELS = {"empty": 20.0, "busy": 26.0}
rng = np.random.default_rng(0)

# The sink gives a model and a period. Then the router fails, the flash fills, and the firmware
# crashes twice, so that frames of two boots wait.
ON_BOARD = """
import sys
made, crash_at = [], None
def each_step(board):
    global crash_at
    node = board.node
    if len(fake_board.resets) > 2 or node.seq > 400:
        raise Done
    if network.router_up:
        if node.models.running and fake_board.is_idle(board):
            fake_board.sockets.last.close()
            network.router_up, time.hurry = False, True
            sys.modules["motewise_node.start"].FlashStore.free_bytes = lambda _: 0
        return
    made.extend([entry.frame for entry in node.outbox.recent if entry.frame not in made])
    if len(fake_board.resets) == 2:
        print(json.dumps([json.loads(frame) for frame in made]))
        raise Done
    if crash_at is None and node.outbox.spool.dropped:
        crash_at = node.seq + 3
    if node.seq == crash_at:
        crash_at = None
        raise ValueError("made up")
run_firmware(each_step)
"""


def record(name, **parts):
    """JSON with a line for each item of a list."""

    def text(value):
        if isinstance(value, list):
            return "[\n" + ",\n".join(json.dumps(item) for item in value) + "\n]"
        return json.dumps(value)

    body = ",\n".join(f'"{key}": {text(value)}' for key, value in parts.items())
    (HERE / "expected" / f"{name}.json").write_text("{\n" + body + "\n}\n")


def with_nulls(table):
    return json.loads(pd.DataFrame(table).to_json(orient="values"))


def make_store():
    site = load_site(HERE / "site")
    site.store.path.unlink(missing_ok=True)
    gateway = Gateway(site, T0, Store(site.store.path))
    gateway.attach(Uplink(gateway, "hall", "annex-hall"))
    frames, labels, published = [], [], []

    def send(topic, message, now):
        gateway.receive(f"farm/motes/node/{topic}", json.dumps({"v": 1} | message).encode(), now)

    def sent(ending):
        return [json.loads(m.payload) for m in published if m.topic.endswith(ending)]

    def live(ticks, name):
        for tick in ticks:
            at = T0 + 10 * tick + 2
            for node in ("desk", "window"):
                body = {"r": {"x": round(rng.normal(LEVELS[name], 0.5), 2)}}
                if (node, tick) == ("window", 80):
                    body = {"r": {"x": None}, "why": {"x": "timeout"}, "est": {"x": [25.5, 0.5]}}
                    body |= {"model": 12345, "m": {"empty": 0.125, "busy": 0.75}}
                stamp = {"boot": 7, "seq": tick, "up": tick * 10_000, "t": at * 1000}
                send(f"{node}/up/frame", stamp | body, at)
                frames.append([at, node, 7, tick, body])
            if tick % 5 == 0:
                readings = {"power": 60.0 * (name == "busy") + tick % 3, "on": 1.0}
                gateway.feed("plug", readings, at + 1)
                frames.append([at + 1, "plug", None, None, {"r": readings}])
            published.extend(gateway.advance(at + 2) + gateway.advance(at + 8))

    def label(start, end, name, now, origin="api", undone=False):
        reply = gateway.command("hall", LabelSpans([(start, end, name)]), now, origin)
        labels.append([reply.action, start, end, name, origin, now, undone])

    health = {"boot": 7, "up": 0, "period_ms": 10_000, "channels": ["x"], "max_model": 16384}
    send("desk/up/health", health, T0)
    states = ["empty", "busy"] * 3
    for turn, name in enumerate(states):
        live(range(12 * turn, 12 * turn + 12), name)
    for turn, name in enumerate(states):
        label(T0 + 120 * turn, T0 + 120 * turn + 120, name, T0 + 720)
    label(T0 + 100, T0 + 120, None, T0 + 720, "page")
    label(T0, T0 + 720, "busy", T0 + 720, "page", undone=True)
    gateway.command("hall", Undo(), T0 + 720)
    live(range(72, 78), "empty")
    live(range(78, 84), "busy")
    end = T0 + 840
    gateway.feed("air", {"temperature": -3.5}, end)
    gateway.command("shed", LabelNow("fermé", 600), end, "topic")
    uplinked = sent("annex-hall/up/frame")
    send("annex-hall/down/ack", {"boot": uplinked[0]["boot"], "seqs": [[0, 77]]}, end)
    gateway.commit(end)
    assert gateway.store.models("hall") and sent("hall/answer")[-1]["best"] == "busy"
    gateway.store.db.execute("VACUUM")
    gateway.store.close()
    for leftover in (HERE / "site").glob("motewise.db?*"):
        leftover.unlink()
    record(
        "store",
        end=end,
        health=health,
        hall_frames=frames,
        hall_labels=labels,
        hall_answers=sent("hall/answer"),
        uplink_waiting=uplinked[78:],
    )


def make_model():
    truth = np.repeat(["dark", "warm", "éclairé"], 20)
    table = pd.DataFrame(
        {
            "bh1750_illuminance": rng.normal(np.repeat([5, 300, 28_000], 20), 3).round(1),
            "air_temperature": rng.normal(np.repeat([18, 27, 24], 20), 1).round(1),
            "door": np.where(truth == "dark", "shut", rng.choice(["open", "ajar"], 60)),
        }
    )
    model = CredalClassifier().fit(table, truth)
    (HERE / "model.mwm").write_bytes(model.to_bytes())
    asked = table[::6].mask(rng.random((10, 3)) < 0.4)
    record(
        "model",
        channels=list(table),
        classes=list(model.classes_),
        rows=with_nulls(asked),
        masses=model.predict_mass(asked).round(6).tolist(),
        sets=model.predict_set(asked).tolist(),
        filled=with_nulls(model.impute(asked)),
    )
    return model.to_bytes()


def make_tree():
    x = np.c_[rng.normal(size=(3000, 2)).round(2), rng.integers(3, size=3000)]
    y = np.where(x[:, 2] == 2, "fault", np.where(x[:, 0] > 0.3, "running", "idle"))
    x[rng.random(x.shape) < 0.05] = np.nan
    tree = HoeffdingTree(nominal=[2], max_bytes=1 << 20)
    tree.learn(x[20:], y[20:])
    assert tree.n_leaves > 2
    (HERE / "tree.mwht").write_bytes(tree.to_bytes())
    record(
        "tree",
        classes=list(tree.classes_),
        leaves=tree.n_leaves,
        rows=with_nulls(x[:20]),
        proba=tree.predict_proba(x[:20]).round(6).tolist(),
    )


def make_board(model):
    nodes = {
        path.stem: load_node(path).for_board(T0 * 1000)
        for path in sorted((HERE / "site/nodes").iterdir())
    }
    record("nodes", **nodes)
    sink = FakeSink(model)
    sink.settings["period_ms"] = 45_000
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name)) as broker:
        folder = Path(name, "board")
        folder.mkdir()
        config = nodes["desk"] | {"broker": nodes["desk"]["broker"] | {"port": broker.port}}
        (folder / "node.json").write_text(json.dumps(config, ensure_ascii=False), "utf-8")
        linker.install(config, folder)
        with serving(sink, broker.port):
            made = last_json(run_board(folder, ON_BOARD))
        shutil.rmtree(HERE / "board", ignore_errors=True)
        shutil.copytree(folder / "data", HERE / "board/data")
    (HERE / "board/node.json").write_text(json.dumps(nodes["desk"], ensure_ascii=False), "utf-8")
    _, dropped, lost = json.loads((HERE / "board/data/lost").read_text())
    health = {"model": Model(model).id, "period_ms": 45_000, "dropped": dropped, "lost": lost}
    health["crash"] = json.loads((HERE / "board/data/crash").read_text())
    record("board", health=health, waiting=made[dropped:])


if __name__ == "__main__":
    (HERE / "expected").mkdir(exist_ok=True)
    make_store()
    make_tree()
    make_board(make_model())
