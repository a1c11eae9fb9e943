"""The daily commands and the page, against a day, a month and most of a year of history."""

import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from motewise_sink.config import Site
from motewise_sink.gateway import training
from motewise_sink.sink import Sink
from motewise_sink.store import Store
from motewise_tools.bench.goals import Goal
from motewise_tools.bench.interfaces import lived_site, routes
from motewise_tools.bench.interfaces.costs import FLAT, LINEAR, Cost, growth, of_command
from motewise_tools.bench.interfaces.lived_site import CLASSES, DAY_S, DAYS
from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.bench.ports import free_port
from motewise_tools.bench.sink_rig import SinkProcess, wait_until

SIZES = (1, DAYS, 10 * DAYS)
ZONE = "hall"
DIARY_ROWS_A_DAY = 100
COMMANDS = {
    "status, sink stopped": "status",
    "label list": "label list",
    "label models": "label models",
    "label suggest": "label suggest",
    "label now": "label now busy",
    "label end": "label end",
    "label was": "label was busy --from '3h ago' --for 20min",
    "label clear": "label clear --from '3h ago' --for 10min",
    "label undo": "label undo",
    "label redo": "label redo",
    "label rollback": "label rollback",
    "retire": f"retire source {lived_site.FORMER_NODE}",
    "export of a day": "export --from '1d ago' --out day",
}
OF_ALL_HISTORY = {
    "doctor": "doctor",
    "export": "export --out all",
    "backup": "backup --out ../{site}.tar.gz",
    "label import": "label import diary.csv",
    "rename a class": "rename class busy occupied",
    "rename a source": "rename source a desk",
    "rename a zone": f"rename zone {ZONE} lobby",
    "salvage": "salvage",
}


def measure(folder: Path) -> Iterator[Goal]:
    folders = [folder / f"days{days}" for days in SIZES]

    def command(name: str, line: str, most: float = FLAT) -> Goal:
        costs = [of_command(site, line.format(site=site.name)) for site in folders]
        return growth(name, SIZES, "days", costs, most)

    with Mosquitto(folder) as broker:
        sinks = [_lived_in(site, broker, days) for site, days in zip(folders, SIZES, strict=True)]
        _start(sinks[0])  # or the first would pay for a cold disk cache
        yield growth("sink, until it answers", SIZES, "days", list(map(_start, sinks)), FLAT)
        with ExitStack() as stack:
            running = [stack.enter_context(Sink(sink.site)) for sink in sinks]
            wait_until(lambda: all(s.status().zones[ZONE].answer for s in running), "answers")
            yield command("status", "status")
            for name, costs in routes.costs(running, ZONE):
                yield growth(name, SIZES, "days", costs, FLAT)
        yield from (command(name, line) for name, line in COMMANDS.items())
        yield from (command(name, line, LINEAR) for name, line in OF_ALL_HISTORY.items())


def _lived_in(folder: Path, broker: Mosquitto, days: int) -> SinkProcess:
    sink = SinkProcess(folder, broker, lived_site.SITE | {"web": {"port": free_port()}})
    lived_site.fill(sink.site, days)
    _train(sink.site)
    _write_diary(folder / "diary.csv", days)
    return sink


def _train(site: Site) -> None:
    """Stores two versions, so that there is one to roll back to."""
    zone = site.zones[ZONE]
    with Store(site.store.path) as store:
        job = training.Job(ZONE, zone.settings(), zone.sources(), time.time(), None)
        outcome = training.run(job, store)
        for _ in range(2):
            store.record_training(ZONE, store.learning(ZONE), outcome)


def _write_diary(path: Path, days: int) -> None:
    rows, step_s = days * DIARY_ROWS_A_DAY, DAY_S / DIARY_ROWS_A_DAY
    began = int(time.time()) - days * DAY_S
    edges = [datetime.fromtimestamp(began + i * step_s, UTC).isoformat() for i in range(rows + 1)]
    lines = [f"{edges[i]},{edges[i + 1]},{CLASSES[i % len(CLASSES)]}\n" for i in range(rows)]
    path.write_text("start,end,class\n" + "".join(lines))


def _start(sink: SinkProcess) -> Cost:
    url, began = f"http://{sink.site.web.host}:{sink.site.web.port}/", time.monotonic()
    with sink:
        sink.start()
        wait_until(lambda: sink.died() or routes.has_answered(url, ZONE), "the first answer")
        cost = Cost(sink.cpu_s, sink.process.memory_info().rss / 1e6, time.monotonic() - began)
        sink.process.send_signal(signal.SIGINT)
        sink.process.wait()
    return cost
