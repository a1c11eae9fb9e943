"""A `motewise sink` process and real nodes on Mosquitto. Hints keep its answers changing."""

import subprocess
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import tomli_w

from motewise_sink.config import BrokerConfig
from motewise_sink.runtime.mqtt_client import make_client
from motewise_tools.bench.interfaces.routes import has_answered
from motewise_tools.bench.ports import free_port
from motewise_tools.simulation.building import building
from motewise_tools.simulation.fleet import Fleet
from motewise_tools.simulation.live import LiveFleet
from support.sink import wait_for

TICK_S = 1.0
STEP_S = 3 * 3600  # of the building's day, at each tick


def _zone(scene):
    [ceiling, *_] = [node for node, channels in scene.channels.items() if "motion" in channels]
    hint = {"source": ceiling, "channel": "motion", "above": 0.5, "rules_out": scene.classes[0]}
    return {
        "classes": scene.classes,
        "nodes": list(scene.channels),
        "tick_s": TICK_S,
        "wait_s": 0.3,
        "hints": [hint | {"reliability": 0.98}],
    }


@contextmanager
def busy_site(folder, broker, nodes=6, more_scenes=()):
    scenes, port = [*building(nodes, step_s=STEP_S), *more_scenes], free_port()
    site = {
        "trust_clock": True,
        "broker": {"host": broker.host, "port": broker.port},
        "web": {"port": port},
        "zones": {scene.zone: _zone(scene) for scene in scenes},
    }
    (folder / "site.toml").write_text(tomli_w.dumps(site))
    url, stop = f"http://127.0.0.1:{port}/", threading.Event()

    def run_nodes():
        address = broker.host, broker.port
        with LiveFleet(fleet, address, lambda name: make_client(BrokerConfig())) as live:
            while not stop.is_set():
                live.step()

    with subprocess.Popen(["motewise", "sink", folder]) as sink:
        try:
            wait_for(lambda: has_answered(url, scenes[0].zone), "the sink to answer")
            fleet = Fleet(scenes, TICK_S, time.time())
            (thread := threading.Thread(target=run_nodes, daemon=True)).start()
            with httpx.Client(base_url=url + "api/", trust_env=False, timeout=60) as api:
                yield SimpleNamespace(url=url, process=sink, fleet=fleet, api=api)
            stop.set()
            thread.join()
        finally:
            stop.set()
            sink.kill()
