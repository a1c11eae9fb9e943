"""The node's heap, inference and battery mode. The first two run on 32-bit MicroPython."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from motewise.core.protocol import ROOT
from motewise.learn import CredalClassifier
from motewise_tools.bench import node_battery
from motewise_tools.bench.goals import Goal
from motewise_tools.bench.interpreters import run_ulab
from motewise_tools.flashing import linker

MAX_LIVE_BYTES = 64 * 1024
MIN_SPEED_UP = 10
MAX_INFERENCE_BYTES = 8 * 1024
CONFIG = {
    "name": "meeting-room",
    "period_ms": 30_000,
    "wifi": {"ssid": "office", "password": "correct horse"},
    "broker": {
        "host": "pi",
        "port": 1883,
        "user": "u",
        "password": "p",
        "root": ROOT,
        "tls": False,
    },
    "sensors": [
        *({"driver": name, "sda": 21, "scl": 22} for name in ("bme280", "bh1750", "scd4x")),
        {"driver": "digital", "pin": 27},
    ],
}
CHANNELS = [
    *("bme280_temperature", "bme280_humidity", "bme280_pressure", "bh1750_illuminance"),
    *("scd4x_co2", "scd4x_temperature", "scd4x_humidity", "digital"),
]


def measure(data: Path | None) -> Iterator[Goal]:
    recording = node_battery.read_room(data / "room.csv") if data else node_battery.made_up_room()
    yield from on_ulab(recording)
    yield node_battery.measure(recording)


def on_ulab(recording: node_battery.Recording) -> Iterator[Goal]:
    readings = recording.readings.iloc[:, : len(CHANNELS)].set_axis(CHANNELS, axis="columns")
    model = CredalClassifier().fit(readings, recording.labels).to_bytes()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trained").write_bytes(model)
        Path(folder, "rows.json").write_text(json.dumps(_rows_with_gaps(readings)))
        Path(folder, "node.json").write_text(json.dumps(CONFIG))
        inference = _probe("inference", Path(folder), "measure()")
        linker.install(CONFIG, Path(folder))
        # Garbage goes only between scripts, so each reading of the heap is a script of its own.
        steps = ("gc.collect()", "note('empty')", "fill_a_node()", "note('full')")
        heap = _probe("heap", Path(folder), *steps)
    live = heap["full"] - heap["empty"]
    yield Goal(
        f"live heap: {live / 1024:.1f} KB with the code, 8 channels, a model of "
        f"{len(model) / 1024:.1f} KB, a connection and a full outbox; "
        f"at most {MAX_LIVE_BYTES // 1024} KB",
        live <= MAX_LIVE_BYTES,
    )
    speed_up = inference["plain_ms"] / inference["ulab_ms"]
    yield Goal(
        f"inference on ulab: {speed_up:.1f} times as fast as the fallback; at least {MIN_SPEED_UP}",
        speed_up >= MIN_SPEED_UP,
    )
    yield Goal(
        f"allocated by an inference: {inference['bytes'] / 1024:.1f} KB at 4 bytes a float "
        f"({inference['bytes_here'] / 1024:.1f} KB at 8); at most {MAX_INFERENCE_BYTES // 1024} KB",
        inference["bytes"] <= MAX_INFERENCE_BYTES,
    )


def _rows_with_gaps(readings: pd.DataFrame) -> list[list[float | None]]:
    rows = readings.dropna().sample(50, replace=True, random_state=0).to_numpy().tolist()
    for number, row in enumerate(rows):
        for gap in range(number % 4):
            row[(number + 3 * gap) % len(row)] = None
    return rows


def _probe(name: str, folder: Path, *steps: str) -> dict[str, float]:
    script = Path(__file__).with_name(f"node_{name}_probe.py").read_text(encoding="utf-8")
    printed = run_ulab(script, *steps, "print(json.dumps(figures))", cwd=folder)
    return json.loads(printed.splitlines()[-1])
