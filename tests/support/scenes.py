"""A made-up zone whose nodes each see the class through noise, and ways to run a Zone on it."""

from typing import NamedTuple

import numpy as np

from motewise.stream.fusion.models import ZoneModels
from motewise.stream.labels import Label
from motewise.stream.settings import Source, ZoneSettings
from motewise.stream.training.history import Stored
from motewise.stream.training.trainer import train
from motewise.stream.zone.core import Zone

CLASSES = ("empty", "quiet", "busy")
CENTRES = np.array([[0.0, 0.0], [2.0, 0.0], [1.0, 1.8]])
SETTINGS = ZoneSettings(classes=CLASSES, tick_s=1, wait_s=0)


class Scene(NamedTuple):
    readings: np.ndarray  # ticks by nodes by channels
    truth: np.ndarray


def scene(ticks, seed, nodes=4, noise=1.0, run=1):
    rng = np.random.default_rng(seed)
    truth = rng.integers(len(CLASSES), size=ticks // run + 1).repeat(run)[:ticks]
    return Scene(CENTRES[truth][:, None] + rng.normal(0, noise, (ticks, nodes, 2)), truth)


def sources(readings):
    return [Source(f"n{node}", period_s=1) for node in range(readings.shape[1])]


def samples(readings, start=0):
    for tick, nodes in enumerate(readings.tolist(), start):
        for node, (a, b) in enumerate(nodes):
            if a == a:
                yield f"n{node}", tick + 0.25, {"a": a, "b": b}


def labels(truth):
    return [Label(tick, tick + 1, CLASSES[code]) for tick, code in enumerate(truth)]


def trained(past, previous=None):
    readings, truth = past
    return taught(readings, labels(truth), previous)


def taught(readings, given, previous=None, settings=SETTINGS, described=None):
    stored = Stored(lambda spans: samples(readings), 0, len(readings))
    return train(settings, described or sources(readings), stored, given, previous)


def answers(models, readings, settings=SETTINGS):
    zone = Zone(settings, sources(readings))
    zone.install(ZoneModels.from_bytes(models))
    return play(zone, readings)


def play(zone, readings, start=0, block=50):
    out = zone.advance(start)
    for first in range(0, len(readings), block):
        part = readings[first : first + block]
        for sample in samples(part, start + first):
            zone.add(*sample)
        out += zone.advance(start + first + len(part))
    return out


def proba(given):
    return np.array([[answer.proba[name] for name in CLASSES] for answer in given])


def error(given, truth):
    return np.mean(proba(given).argmax(axis=1) != truth)
