"""What the sink's benchmarks share: `motewise sink` as a process, and a client beside it."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psutil
import tomli_w
from paho.mqtt import client as mqtt

from motewise_sink.config.site_file import FILE_NAME, load_site
from motewise_tools.bench.mosquitto import Mosquitto

DEADLINE_S = 180
# The broker must not be what drops a flood, or the sink would never be tested by it.
NO_DROPS = "allow_anonymous true\nmax_queued_messages 0"


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + DEADLINE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {DEADLINE_S} s for {what}")
        time.sleep(0.01)


class SinkProcess:
    """Writes a site of `tables` into `folder`. Leaving the `with` block kills its sink."""

    def __init__(self, folder: Path, broker: Mosquitto, tables: dict[str, Any]) -> None:
        tables = tables | {"broker": {"host": broker.host, "port": broker.port}}
        folder.mkdir(exist_ok=True)
        (folder / FILE_NAME).write_text(tomli_w.dumps({"web": {"port": 0}} | tables))
        self.site = load_site(folder)
        self.log = folder / "sink.log"
        self._command = [sys.executable, "-m", "motewise_tools", "sink", str(folder)]
        self.process: Any = None

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = psutil.Popen(self._command, stdout=log, stderr=subprocess.STDOUT)

    def died(self) -> bool:
        """False, or an error with the end of its log."""
        if self.process.poll() is not None:
            raise ChildProcessError(f"the sink ended by itself:\n{self.log.read_text()[-3000:]}")
        return False

    @property
    def cpu_s(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def kill(self) -> None:
        if self.process and self.process.poll() is None:
            workers = self.process.children()
            self.process.kill()
            self.process.wait()
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()


@contextmanager
def client(
    broker: Mosquitto, filters: list[str], on_message: Callable[[str, bytes], object]
) -> Iterator[mqtt.Client]:
    """A client on its own thread, which outlives a broker and passes over retained messages."""
    paho: Any = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    paho.on_connect = lambda *_: paho.subscribe([(pattern, 0) for pattern in filters])
    paho.on_message = lambda _, __, m: m.retain or on_message(m.topic, m.payload)
    paho.reconnect_delay_set(0.1, 0.1)
    paho.connect(broker.host, broker.port)
    paho.loop_start()
    try:
        wait_until(paho.is_connected, "the broker")
        yield paho
    finally:
        paho.disconnect()
        paho.loop_stop()
