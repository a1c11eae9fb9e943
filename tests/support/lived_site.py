"""A site whose store already holds a past, written straight into it."""

import json
import random
import time

from motewise.stream.results import Answer
from motewise_sink.config.site_file import load_site
from motewise_sink.labels.commands import LabelSpans, execute
from motewise_sink.messages import encode, millis
from motewise_sink.store import Store

TICK_S = 10
LEVELS = {"empty": 20.0, "busy": 26.0}
SITE = """
trust_clock = true
broker = {{ host = "127.0.0.1", port = {broker_port} }}
store = {{ commit_s = 0.05 }}
web = {{ {web} }}

[zones.hall]
classes = {classes}
nodes = ["a", "b"]
tick_s = {tick_s}
wait_s = 0.1
{more}
"""


def write_site(folder, broker=None, web="port = 0", classes=LEVELS, tick_s=TICK_S, more=""):
    """With no `broker` the site is not to be run."""
    settings = {"broker_port": broker.port if broker else 0, "classes": json.dumps(list(classes))}
    (folder / "site.toml").write_text(SITE.format(web=web, tick_s=tick_s, more=more, **settings))
    return load_site(folder)


def answer(at, best, chance=0.9, chosen=None, repairs=()):
    p = {name: chance if name == best else 1 - chance for name in LEVELS}
    chosen = chosen or (best,)
    return Answer(1, millis(at), best, chosen, p, p, 0, 0, "because", (), (), (), repairs)


class Past:
    """Tick 0 is `ticks` before the present. What is added is committed as the block ends."""

    def __init__(self, site, ticks=0, start=None):
        self.site = site
        self.tick_s = site.zones["hall"].tick_s
        self.start = (time.time() // self.tick_s - ticks) * self.tick_s if start is None else start
        self.tick = 0
        self.store = Store(site.store.path)
        self._noise = random.Random(0)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.commit()
        self.store.close()

    def commit(self):
        self.store.commit(self.at(self.tick))

    def at(self, tick):
        return self.start + tick * self.tick_s

    def frame(self, node, readings, **fields):
        payload = encode({"v": 1, "boot": 7, "seq": self.tick, "up": 0, "r": readings} | fields)
        self.store.add_frame("hall", self.at(self.tick + 0.2), node, 7, self.tick, payload)

    def device(self, name, readings, **fields):
        payload = encode({"r": readings} | fields)
        self.store.add_device_frame("hall", self.at(self.tick + 0.2), name, payload)

    def answer(self, *arguments, **options):
        at = self.at(self.tick)
        self.store.add_answer("hall", at, encode(answer(at, *arguments, **options)))

    def live(self, name, ticks, said=None, **options):
        """Let the hall be in a state, and be `said` to be in one. Returns that span as a label."""
        start = self.at(self.tick)
        for _ in range(ticks):
            for node in "ab":
                self.frame(node, {"x": round(self._noise.gauss(LEVELS[name], 0.5), 2)})
            if said:
                self.answer(said, **options)
            self.tick += 1
        return start, self.at(self.tick), name

    def label(self, *spans):
        """Give labels at the time that the past has come to."""
        return execute(self.store, self.site, "hall", LabelSpans(list(spans)), self.at(self.tick))
