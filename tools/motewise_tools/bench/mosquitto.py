"""A private Mosquitto on a free loopback port, for benchmarks and tests."""

import getpass
import socket
import subprocess
import time
from pathlib import Path
from typing import Self

from motewise_sink.runtime.mosquitto import require_mosquitto
from motewise_tools.bench.ports import HOST, free_port

START_TIMEOUT_S = 20


class Mosquitto:
    """Runs while its `with` block does. `settings` are further lines of mosquitto.conf."""

    host = HOST

    def __init__(self, folder: Path, settings: str = "allow_anonymous true") -> None:
        program = require_mosquitto()
        self.port = free_port()
        self.log = folder / "mosquitto.log"
        config = folder / "private-mosquitto.conf"
        # Under root, Mosquitto would change to a user that cannot read the folder.
        config.write_text(f"user {getpass.getuser()}\nlistener {self.port} {HOST}\n{settings}\n")
        self._command = [program, "-c", str(config)]

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        deadline = time.monotonic() + START_TIMEOUT_S
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection((HOST, self.port)).close()
                return
            except ConnectionRefusedError:
                time.sleep(0.01)
        self.kill()
        raise OSError(f"mosquitto did not start:\n{self.log.read_text()}")

    @property
    def pid(self) -> int:
        return self._process.pid

    def kill(self) -> None:
        """End it as a power cut would; `start` brings it back on the same port."""
        self._process.kill()
        self._process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()
