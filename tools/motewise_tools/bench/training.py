"""The time and the peak memory of one training, on zones up to the largest that a site may have."""

import multiprocessing
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from motewise.stream.labels import Label
from motewise.stream.results import Replace
from motewise.stream.settings import Sample, Source, ZoneSettings
from motewise.stream.training.history import Stored
from motewise.stream.training.trainer import train
from motewise_tools.bench.goals import Goal

MAX_MB = 450
STATE_TICKS = 50
SETTINGS = ZoneSettings(timezone="UTC")


class Shape(NamedTuple):
    nodes: int
    channels: int  # of each
    classes: int
    ticks: int  # all labelled


SHAPES = (
    Shape(3, 4, 3, 300),
    Shape(10, 3, 4, 259_200),  # 90 days
    Shape(10, 4, 32, 24_000),
    Shape(100, 4, 4, 24_000),
    Shape(9, 128, 32, 24_000),  # past the channels that a zone learns from
)


def measure(shapes: tuple[Shape, ...] = SHAPES) -> Iterator[Goal]:
    """Each in a process of its own, after one that compiles the kernels."""
    spawning = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawning, max_tasks_per_child=1) as pool:
        pool.submit(_train, SHAPES[0]).result()
        for shape, (cpu_s, peak_mb) in zip(shapes, pool.map(_train, shapes), strict=True):
            yield Goal(
                f"{shape.nodes} nodes of {shape.channels} channels, {shape.classes} classes,"
                f" {shape.ticks:,} ticks: {cpu_s:.0f} s, {peak_mb:.0f} MB (goal: {MAX_MB})",
                peak_mb <= MAX_MB,
            )


def _train(shape: Shape) -> tuple[float, float]:
    rng, tick_s = np.random.default_rng(0), SETTINGS.tick_s
    levels = rng.normal(size=(shape.classes, shape.nodes, shape.channels))
    states = rng.permutation(np.arange(shape.ticks // STATE_TICKS) % shape.classes).tolist()
    sources = [Source(f"n{node}", tick_s) for node in range(shape.nodes)]
    names, state_s = [f"c{channel}" for channel in range(shape.channels)], STATE_TICKS * tick_s

    def read(spans: list[tuple[float, float]]) -> Iterator[Sample]:
        for start, end in spans:
            for at in np.arange(start + tick_s / 2, end, tick_s).tolist():
                row = rng.normal(levels[states[int(at // state_s)]], 2).tolist()
                for source, values in zip(sources, row, strict=True):
                    yield source.name, at, dict(zip(names, values, strict=True))

    labels = [Label(i * state_s, (i + 1) * state_s, f"s{code}") for i, code in enumerate(states)]
    stored = Stored(read, 0, len(states) * state_s, shape.nodes * shape.channels)
    outcome = train(SETTINGS, sources, stored, labels, None)
    assert isinstance(outcome, Replace), outcome.note
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
