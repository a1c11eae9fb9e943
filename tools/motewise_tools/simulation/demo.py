"""A whole site in one process: a trial broker, the real sink and the simulated building.

The nodes start with two days' readings in their outboxes. Once the sink has them it is told what
was going on then, and nothing more: every later answer is its own.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Self

from motewise.stream.results import Answer
from motewise_sink.config import BrokerConfig, Site, ZoneConfig
from motewise_sink.config.schema import StoreConfig, WebConfig
from motewise_sink.labels.commands import LabelSpans
from motewise_sink.runtime.mqtt_client import make_client
from motewise_sink.sink import Sink
from motewise_tools.simulation.building import DAY_S, building
from motewise_tools.simulation.fleet import Fleet, Truth
from motewise_tools.simulation.live import LiveFleet
from motewise_tools.simulation.scene import Scene
from motewise_tools.simulation.script import Switches

TICK_S = 1.0
WAIT_S = 0.3
TICKS_A_DAY = 240
PAST_TICKS = 2 * TICKS_A_DAY  # every hour twice; after one day, the first answers are still wide
CONNECT_S = 10
# What real nodes would call the building's channels, which gives them their units.
DRIVER_NAMES = {
    "co2": "scd4x_co2",
    "temperature": "scd4x_temperature",
    "humidity": "scd4x_humidity",
    "light": "bh1750_illuminance",
    "sound": "inmp441_level",
}


class Demo:
    """Call `step` in a loop inside its `with` block. It passes what happens to `say`, by line."""

    url: str | None = None  # of the page

    def __init__(self, say: Callable[[str], None], page: bool, seed: int = 0) -> None:
        self.is_labelled = False
        self.learned: set[str] = set()
        self._say, self._page = say, page
        self._scenes = [_with_drivers(s) for s in building(seed=seed, step_s=DAY_S / TICKS_A_DAY)]
        self._began = time.time()
        self._truths: dict[str, list[Truth]] = {scene.zone: [] for scene in self._scenes}
        start = self._began - PAST_TICKS * TICK_S
        self._fleet = Fleet(self._scenes, TICK_S, start, seed=seed, on_truth=self._note)
        self._switches = Switches(self._fleet, self._scenes)
        self._alive = self._switches.states()
        self._answers: SimpleQueue[tuple[str, Answer]] = SimpleQueue()
        self._shown: dict[str, object] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="motewise-demo-")))
            site = _site(folder, self._scenes, self._page)
            sink = self._sink = stack.enter_context(
                Sink(site, lambda zone, answer: self._answers.put((zone, answer)))
            )
            if self._page:
                sink.web.switches, self.url = self._switches, sink.web.url
            live = LiveFleet(self._fleet, sink.address, lambda name: make_client(site.broker))
            self._live = stack.enter_context(live)
            sink.connected.wait(CONNECT_S)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def step(self) -> None:
        self._live.step()
        if not self._sink.running:
            self._sink.wait()
        if not self.is_labelled and self._backlog_is_in():
            self._label_the_past()
        for _ in range(self._answers.qsize()):
            self._show(*self._answers.get())
        self._switches.advance(time.monotonic())
        before, self._alive = self._alive, self._switches.states()
        for name, alive in self._alive.items():
            if alive != before[name]:
                self._tell(f"{name} {'is back' if alive else 'dies'}")

    def _note(self, truth: Truth) -> None:
        truths = self._truths[truth.zone]
        truths.append(truth)
        if self.is_labelled:
            del truths[:-PAST_TICKS]

    def _backlog_is_in(self) -> bool:
        nodes = self._fleet.nodes.items()
        waiting = [len(node.outbox) for name, node in nodes if self._fleet.alive(name)]
        return max(waiting, default=PAST_TICKS) < PAST_TICKS / 40

    def _label_the_past(self) -> None:
        self.is_labelled = True
        for zone, truths in self._truths.items():
            runs = [list(run) for _, run in groupby(truths[:PAST_TICKS], lambda truth: truth.name)]
            spans = [(run[0].start, run[-1].end, run[0].name) for run in runs]
            self._sink.command(zone, LabelSpans(spans), "demo")
        self._tell("the sink has the nodes' backlog and its labels, and is training")

    def _show(self, zone: str, answer: Answer) -> None:
        if answer.best is not None:
            self.learned.add(zone)
        if zone == self._scenes[0].zone and len(answer.classes) == 1:  # so that it can widen
            self._switches.begin(time.monotonic())
        middle = answer.at + TICK_S / 2
        truth = next((t.name for t in reversed(self._truths[zone]) if t.start <= middle), None)
        if self._page and truth:  # of the same tick as the answer
            self._sink.web.truth = (self._sink.web.truth or {}) | {zone: truth}
        learning = None if zone in self.learned else self._sink.status(zone).zones[zone].learning
        note = learning.text if learning and learning.state != "current" else answer.reason
        gist = set(answer.classes), answer.dead, note if learning else truth
        if self.is_labelled and gist != self._shown.get(zone):
            self._shown[zone] = gist
            said = " | ".join(name for name in answer.proba if name in answer.classes)
            self._tell(f"{zone:<6}  {said:<25}  truth: {truth:<7}  {note}")

    def _tell(self, text: str) -> None:
        self._say(f"{time.time() - self._began:5.1f} s  {text}")


def _with_drivers(scene: Scene) -> Scene:
    channels = {
        node: [DRIVER_NAMES.get(name, name) for name in names]
        for node, names in scene.channels.items()
    }
    return scene._replace(channels=channels)


def _site(folder: Path, scenes: list[Scene], page: bool) -> Site:
    zones = {
        scene.zone: ZoneConfig(
            classes=scene.classes,
            nodes=list(scene.channels),
            tick_s=TICK_S,
            wait_s=WAIT_S,
            label_s=20 * TICK_S,
            hold_s=2 * TICK_S,
        )
        for scene in scenes
    }
    return Site(
        zones=zones,
        name="demo",
        trust_clock=True,
        broker=BrokerConfig(port=0),
        store=StoreConfig(path=folder / "demo.db", commit_s=0.1, max_mb=200),
        web=WebConfig(enabled=page, port=0),
    )
