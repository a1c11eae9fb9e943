"""Does ten times the history slow the sink's start, or its page?"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlencode, urljoin
from urllib.request import ProxyHandler, build_opener

import msgspec

from motewise.stream.results import Answer, Keep
from motewise_sink.config import Site
from motewise_sink.labels.commands import LabelSpans, execute
from motewise_sink.messages import Frame, encode, millis
from motewise_sink.sink import Sink
from motewise_sink.store import Store
from motewise_sink.store.reader import Learning
from motewise_tools.bench.goals import Goal
from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.bench.sink_rig import SinkProcess, wait_until

DAYS = 32  # the page's views look back up to 30 days, and cost more until they can
DAY_S = 86400
TICK_S = 120.0
STATE_S = 4 * 3600
CLASSES = ["empty", "busy"]
NODES = ["a", "b"]
SITE = {
    "trust_clock": True,
    "zones": {"hall": {"classes": CLASSES, "nodes": NODES, "tick_s": TICK_S}},
}
MAX_RATIO = 1.5
REPEATS = 5


def measure(folder: Path) -> Iterator[Goal]:
    with Mosquitto(folder) as broker:
        sites = [SinkProcess(folder / f"days{n}", broker, SITE).site for n in (1, 10)]
        fill(sites[0], DAYS)
        fill(sites[1], 10 * DAYS)
        timed = {
            "start": [_least_cpu_s(partial(_start, site)) for site in sites],
            "page": [_page_s(site) for site in sites],
        }
    for what, (short_s, long_s) in timed.items():
        yield Goal(
            f"the {what} takes {short_s * 1000:.0f} ms of CPU with {DAYS} days of history and"
            f" {long_s * 1000:.0f} ms with {10 * DAYS}: ratio {long_s / short_s:.2f}"
            f" (goal: {MAX_RATIO})",
            long_s / short_s <= MAX_RATIO,
        )


def fill(site: Site, days: int) -> None:
    now = time.time() // TICK_S * TICK_S
    began = now - days * DAY_S
    state = lambda at: int(at // STATE_S % len(CLASSES))  # noqa: E731
    even = dict.fromkeys(CLASSES, 0.5)
    answer = Answer(1, 0, None, (), even, even, 0.0, 0.0, "", (), (), (), [])
    with Store(site.store.path) as store:
        for seq in range(round(days * DAY_S / TICK_S)):
            at = began + seq * TICK_S
            readings = {"temp": 20.0 + state(at) + seq % 7 / 10, "co2": 500.0 + seq % 101}
            payload = encode(Frame(1, 1, seq, millis(at - began), dict(readings)))
            for node in NODES:
                store.add_frame("hall", at, node, 1, seq, payload)
            best = CLASSES[state(at)]
            given = msgspec.structs.replace(answer, t=millis(at), best=best, classes=(best,))
            store.add_answer("hall", at, encode(given))
            if seq % 5000 == 0:
                store.commit(now)
        store.commit(now)
        for start in range(int(began // STATE_S + 1) * STATE_S, int(now) - STATE_S, STATE_S):
            label = LabelSpans([(start, start + 1800, CLASSES[state(start)])])
            reply = execute(store, site, "hall", label, now)
        store.record_training("hall", Learning(None, now, reply.action or 0), Keep(""))


def _least_cpu_s(work: Callable[[], None]) -> float:
    times = []
    for _ in range(REPEATS):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def _start(site: Site) -> None:
    with Sink(site) as sink:
        wait_until(lambda: sink.status().zones["hall"].answer, "the first answer")


def _page_s(site: Site) -> float:
    """All that the page asks for when it shows a zone's last day."""
    now = time.time()
    day = urlencode({"start": millis(now - DAY_S), "end": millis(now)})
    views = ["", f"/timeline?{day}", "/labels", "/suggestions", "/models", "/report", "/rules"]
    opener = build_opener(ProxyHandler({}))
    with Sink(site) as sink:

        def load() -> None:
            for view in views:
                with opener.open(urljoin(sink.web.url, "/api/zones/hall" + view)) as r:
                    r.read()

        return _least_cpu_s(load)
