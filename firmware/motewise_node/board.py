"""Puts a node together on a board, and runs its loop."""

import gc
import os
import random
import sys

import esp32
import machine

from motewise.core.protocol import MAX_MODEL_BYTES, UNCONFIRMED_BYTES
from motewise_node.link import Link
from motewise_node.node import Node
from motewise_node.outbox import Outbox
from motewise_node.sampler import Sampler
from motewise_node.sensors import Sensors
from motewise_node.sleep import resume, sleep, wake
from motewise_node.store import NodeStore
from motewise_node.updates import TRIAL_MS, Updates
from motewise_node.uptime import Uptime, sleep_ms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from motewise_node.battery import Battery
    from motewise_node.tls import Tls

KEY_FILE = "node.key"
RAM_MS = 600_000
BURST = 4
STEP_MS = 20
# Attempts in a row that nothing answers, at about 75 s each. Each restart in vain doubles it.
RESTART_AFTER, MAX_RESTART_AFTER = 24, 768
RESTART_SLEEP_MS = 1000
COLLECT_BYTES = 4096
MAX_MODEL_WITH_PSRAM = 128 * 1024
_PSRAM_HEAP = 1 << 20
_gc: "Any" = gc  # MicroPython's has more than CPython's


class Board:
    def __init__(self, config: "dict[str, Any]", store: NodeStore, folder: str = "") -> None:
        # Collecting early keeps lasting objects close together, which leaves long stretches free.
        gc.collect()
        _gc.threshold(COLLECT_BYTES)
        self._store = store
        self._crash = store.load("crash")
        self._crash_told = self._crash is None
        self._first_system_heap = 0
        self._tls: Tls | None = None
        self._battery: Battery | None = None
        if config["broker"]["tls"]:
            from motewise_node import tls

            self._tls = tls.Tls(store, config.get("flashed_ms", 0), folder)
        origin: dict[str, Any] = {
            "boot": random.getrandbits(24) << 24 | random.getrandbits(24),
            "up": 0,
            "reset": _reset_cause(),
        }
        key = _read_key()
        frames = wake(origin)
        self.clock = Uptime(origin["up"])
        self._assemble(config, origin, key)
        resume(self.node, origin, frames)
        self._key_id = config.get("key_id")
        self._has_sampled = False
        self._trial_end_ms = 0  # while this firmware has yet to prove itself
        if key:
            self._take_updates(Updates(store, key, folder, config["flashed_ms"]))
        self.sampler.next_ms = origin.get("next", 0)
        self.link.network = origin.get("network", 0)
        self._patience = origin.get("patience", RESTART_AFTER)
        self._batch_ms = config["battery"]["batch_ms"] if config.get("battery") else None
        if self._batch_ms:
            from motewise_node import battery

            self._battery = battery.Battery(
                self.node, self.link, self.sampler, self._batch_ms, origin
            )

    def step(self) -> int:
        """One turn of the loop. Returns the time since boot."""
        just_sampled = self.sampler.step(self.clock.now())
        self._has_sampled |= just_sampled
        up_ms = self.clock.now()
        if self._battery is None or self._trial_end_ms:
            self.link.step(up_ms, self.sampler.has_time_to_spare(up_ms))
            if self.link.unanswered >= self._patience and (just_sampled or self._is_at_leisure()):
                self._restart_network()
        elif self._battery.step(up_ms, self._has_sampled):
            self._battery.go_to_sleep(self.clock)
        if self.node.answered:
            self._note_contact(up_ms)
        if 0 < self._trial_end_ms < up_ms or (self.node.updates and self.node.updates.installed):
            self._change_firmware(up_ms)
        sleep_ms(max(0, min(STEP_MS, self.sampler.due_ms() - self.clock.now())))
        return up_ms

    def _assemble(
        self, config: "dict[str, Any]", origin: "dict[str, Any]", key: "bytes | None"
    ) -> None:
        self._reset = origin["reset"]
        sensors = Sensors(config["sensors"])
        self.node = Node(
            config["name"],
            sensors.channels,
            origin["boot"],
            config["period_ms"],
            config["broker"]["root"],
            MAX_MODEL_WITH_PSRAM if _gc.mem_free() > _PSRAM_HEAP else MAX_MODEL_BYTES,
            self._store,
            Outbox(self._store, UNCONFIRMED_BYTES, RAM_MS, BURST),
            self._vitals,
            key,
        )
        self.link = Link(self.node, config, self._tls)
        self.sampler = Sampler(sensors, self.node, self.clock)

    def _take_updates(self, updates: Updates) -> None:
        self.node.updates = updates
        if updates.on_trial:
            self._trial_end_ms = self.clock.now() + TRIAL_MS
        elif updates.has_gone_back and self._crash:
            updates.note_return("it crashed with " + self._crash)
        elif updates.has_gone_back:
            is_hang = machine.reset_cause() == machine.WDT_RESET
            updates.note_return("it hung" if is_hang else "it kept restarting: " + self._reset)

    def _end_trial(self) -> None:
        self._trial_end_ms = 0
        self.node.updates.settle()
        self.node.report_health()

    def _change_firmware(self, up_ms: int) -> None:
        """To an update that has been installed, or back from one whose time is up."""
        if self._trial_end_ms:
            why = "the broker took the login" if self.link.online else self.link.trouble
            self.node.updates.give_up("it did not reach the sink (%s)" % why[:120])
        self._restart({"next": up_ms, "reset": "update"})

    def _is_at_leisure(self) -> bool:
        return not self.sampler.measuring and self.sampler.has_time_to_spare(self.clock.now())

    def _restart_network(self) -> None:
        print("motewise: the network does not answer; restarting")
        extra = {
            "next": self.sampler.next_ms,
            "patience": min(2 * self._patience, MAX_RESTART_AFTER),
            "reset": "no network",
        }
        self._restart(extra)

    def _restart(self, extra: "dict[str, Any]") -> None:
        """Deep sleep cuts the radio's power, and unlike a plain reset it keeps the time."""
        self.node.outbox.spill()
        sleep(self.node, self.clock, extra, self.clock.now() + RESTART_SLEEP_MS)

    def _note_contact(self, up_ms: int) -> None:
        self._patience = RESTART_AFTER
        if self._trial_end_ms and self._has_sampled:
            self._end_trial()
        if not self._crash_told:
            self._crash_told = True
            self._store.remove("crash")
        if self._tls and self.node.boot_time_ms is not None:
            self._tls.learn(self.node.boot_time_ms + up_ms)

    def _vitals(self) -> "dict[str, Any]":
        gc.collect()
        system_heap = sum([region[1] for region in esp32.idf_heap_info(esp32.HEAP_DATA)])
        self._first_system_heap = self._first_system_heap or system_heap
        vitals = {
            "rssi": self.link.rssi(),
            "heap": _gc.mem_free(),
            "system_heap": system_heap,
            "first_system_heap": self._first_system_heap,
            "reset": "crash" if self._crash else self._reset,
            "crash": self._crash,
            "micropython": "%d.%d.%d" % sys.implementation.version[:3],
            "batch_ms": self._batch_ms,
            "named": self.sampler.sensors.named() or None,
        }
        if updates := self.node.updates:
            vitals["key_id"], vitals["flashed_ms"] = self._key_id, updates.running
            vitals["trial"], vitals["failed"] = updates.on_trial or None, updates.failed
        return {key: value for key, value in vitals.items() if value is not None}


def _read_key() -> "bytes | None":
    if KEY_FILE not in os.listdir():
        return None
    with open(KEY_FILE, "rb") as file:
        return file.read()


def _reset_cause() -> str:
    causes = {
        machine.PWRON_RESET: "power on or brownout",
        machine.HARD_RESET: "reset or panic",
        machine.WDT_RESET: "watchdog",
        machine.DEEPSLEEP_RESET: "deep sleep",
        machine.SOFT_RESET: "soft reset",
    }
    return causes.get(machine.reset_cause(), "unknown")
