"""Real Home Assistant on a free loopback port, with its recorder, registries and a calendar.

with Hass(folder) as hass:
    hass.add_mqtt(mosquitto.port)
    hass.add("binary_sensor.den_motion", "off", area="Den", device_class="motion")
    hass.set("binary_sensor.den_motion", "on")
    hass.wait_state("sensor.motewise_den_state", "occupied")
"""

import subprocess
from pathlib import Path

from motewise_sink.adapters.entities.client import connected
from motewise_sink.config.home_assistant import HomeAssistantConfig
from motewise_tools.bench.ports import HOST, free_port
from support.sink import DEADLINE_S, wait_for

PYTHON = Path(__file__).parents[2] / ".tools" / "home-assistant" / "bin" / "python"
CALENDAR = "calendar.plans"
SETTINGS = (
    "homeassistant:\n  time_zone: UTC\nrecorder:\n  commit_interval: 30\n  auto_purge: false\n"
)


class Hass:
    """`yaml` is more of configuration.yaml, such as helpers."""

    def __init__(self, folder, yaml=""):
        self.folder, self.port = folder, free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.token_file = folder / "user.token"  # of a user who is no administrator
        self.database = folder / "home-assistant_v2.db"
        self.log = folder / "hass.log"
        folder.mkdir(exist_ok=True)
        (folder / "configuration.yaml").write_text(SETTINGS + yaml)

    def config(self, **changes):
        """The [home_assistant] table of a site that reads it."""
        return HomeAssistantConfig(**{"url": self.url, "token_file": self.token_file} | changes)

    def start(self):
        script = Path(__file__).with_name("hass_process.py")
        command = [PYTHON, "-I", script, self.folder, str(self.port)]
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )
        assert self._process.stdout.readline() == b"ready\n", self.log.read_text()

    def stop(self):
        """Cleanly. After `start`, entities of `add` are unavailable until they are `set`."""
        try:
            self._process.communicate(timeout=DEADLINE_S)
        finally:
            self._process.kill()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self._process.kill()
        with self._process:  # which waits, and closes its pipes
            pass

    def errors(self):
        lines = self.log.read_text().splitlines()
        return [line for line in lines if line.startswith(("ERROR", "CRITICAL", "Traceback"))]

    def wait_births(self, count):
        """Of its MQTT client. It logs an error if its broker goes before it has sent one."""
        wait_for(lambda: self.log.read_text().count("birth message sent") >= count, "its birth")

    def call(self, command, **fields):
        """Any command of the WebSocket API, as the owner."""
        with connected(self.config(token_file=self.folder / "owner.token")) as client:
            return client.call(command, **fields)

    def service(self, name, entity, **data):
        domain, service = name.split(".")
        data |= {"entity_id": entity}
        self.call("call_service", domain=domain, service=service, service_data=data)

    def add_mqtt(self, port, login=()):
        """Go through the MQTT integration's dialog."""
        broker = {"broker": HOST, "port": port} | dict(zip(("username", "password"), login))
        self.call("rig/add_mqtt", arguments=[broker])

    def add(self, entity, state, area=None, device=None, category=None, at=None, **attributes):
        """Register an entity that is not on MQTT, and give it its first state."""
        self.call("rig/register", arguments=[entity, area, device, category])
        self.set(entity, state, at, **attributes)

    def set(self, entity, state, at=None, **attributes):
        """A state of None removes it. With no attributes, it keeps those that it has."""
        self.call("rig/set_states", arguments=[[(entity, state, attributes or None, at)]])

    def record(self, rows=()):
        """Give the recorder a past, as (time, entity, state[, attributes]); wait for its commit."""
        rows = [
            (entity, state, attributes[0] if attributes else None, at)
            for at, entity, state, *attributes in sorted(rows, key=lambda row: row[0])
        ]
        for first in range(0, len(rows), 5000):
            self.call("rig/set_states", arguments=[rows[first : first + 5000]])
        self.call("rig/record", arguments=[])

    def states(self):
        return {state["entity_id"]: state["state"] for state in self.call("get_states")}

    def wait_state(self, entity, state):
        """With None, until the entity is gone."""
        wait_for(lambda: self.states().get(entity) == state, f"{entity} to be {state}")
