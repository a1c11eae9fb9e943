"""Puts a node together on a board, and runs its loop."""

import gc
import random
import sys

import esp32
import machine

from motewise.core.frames import identify
from motewise_node import stash
from motewise_node.link import Link
from motewise_node.node import Node
from motewise_node.outbox import Entry, Outbox
from motewise_node.sampler import Sampler
from motewise_node.sensors import Sensors
from motewise_node.store import Store
from motewise_node.uptime import Uptime, sleep_ms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from motewise_node.battery import Battery
    from motewise_node.tls import Tls

RAM_FRAMES = 16
RAM_MS = 600_000
WINDOW = 12
STEP_MS = 20
MAX_MODEL, MAX_MODEL_WITH_PSRAM = 16 * 1024, 128 * 1024
_PSRAM_HEAP = 1 << 20
_RESETS = {
    machine.PWRON_RESET: "power on or brownout",
    machine.HARD_RESET: "reset or panic",
    machine.WDT_RESET: "watchdog",
    machine.DEEPSLEEP_RESET: "deep sleep",
    machine.SOFT_RESET: "soft reset",
}
_gc: "Any" = gc  # MicroPython's has more than CPython's


class Board:
    def __init__(self, config: "dict[str, Any]", store: Store) -> None:
        state, frames = stash.take()
        if not config.get("battery") or machine.reset_cause() != machine.DEEPSLEEP_RESET:
            state = None
        self._config = config
        self._store = store
        self._crash = store.load("crash")
        self._crash_told = self._crash is None
        self._reset = state["reset"] if state else _RESETS.get(machine.reset_cause(), "unknown")
        sensors = Sensors(config["sensors"])
        boot = state["boot"] if state else random.getrandbits(24) << 24 | random.getrandbits(24)
        self.node = self._make_node(sensors.channels, boot)
        self.node.outbox.recent = [Entry(frame, *identify(frame)) for frame in frames]
        if frames and not state:
            self.node.outbox.spill()
            stash.put(None, [])
        self._tls: Tls | None = None
        self._battery: Battery | None = None
        if config["broker"]["tls"]:
            from motewise_node import tls

            self._tls = tls.Tls(store, config.get("flashed_ms", 0))
        self.link = Link(self.node, config, self._tls)
        if config.get("battery"):
            self._start_on_battery(sensors, state)
        else:
            self.clock = Uptime()
            self.sampler = Sampler(sensors, self.node, self.clock)

    def step(self) -> int:
        """One turn of the loop. Returns the time since boot."""
        sampled = self.sampler.step(self.clock.now())
        up_ms = self.clock.now()
        if self._battery is None:
            self.link.step(up_ms, self.sampler.has_time_to_spare(up_ms))
        elif self._battery.step(up_ms, sampled):
            self._battery.sleep(up_ms, self._reset)
        if self.node.answered:
            self._note_contact(up_ms)
        sleep_ms(max(0, min(STEP_MS, self.sampler.due_ms() - self.clock.now())))
        return up_ms

    def _make_node(self, channels: "list[str]", boot: int) -> Node:
        config = self._config
        return Node(
            config["name"],
            channels,
            boot,
            config["period_ms"],
            config["broker"]["root"],
            MAX_MODEL_WITH_PSRAM if _gc.mem_free() > _PSRAM_HEAP else MAX_MODEL,
            self._store,
            Outbox(self._store, RAM_FRAMES, RAM_MS, WINDOW),
            self._vitals,
        )

    def _start_on_battery(self, sensors: Sensors, state: "dict[str, Any] | None") -> None:
        from motewise_node import battery

        self.clock = Uptime(battery.rtc_ms() - state["rtc_at_boot"] if state else 0)
        self.sampler = Sampler(sensors, self.node, self.clock)
        batch_ms = self._config["battery"]["batch_ms"]
        self._battery = battery.Battery(self.node, self.link, self.sampler, batch_ms, state)

    def _note_contact(self, up_ms: int) -> None:
        if not self._crash_told:
            self._crash_told = True
            self._store.remove("crash")
        if self._tls and self.node.boot_time_ms is not None:
            self._tls.learn(self.node.boot_time_ms + up_ms)

    def _vitals(self) -> "dict[str, Any]":
        gc.collect()
        vitals = {
            "rssi": self.link.rssi(),
            "heap": _gc.mem_free(),
            "system_heap": sum(region[1] for region in esp32.idf_heap_info(esp32.HEAP_DATA)),
            "reset": "crash" if self._crash else self._reset,
            "crash": self._crash,
            "micropython": "%d.%d.%d" % sys.implementation.version[:3],
            "batch_ms": self._battery and self._config["battery"]["batch_ms"],
        }
        return {key: value for key, value in vitals.items() if value is not None}
