"""Turns aligned rows into verdicts, before a zone's first training and after it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from motewise.stream.bucket import Bucket, Channel, Claim
from motewise.stream.fusion.discounts import withhold
from motewise.stream.fusion.panel import Hearing
from motewise.stream.fusion.stand_in import StandIn
from motewise.stream.models import ZoneModels
from motewise.stream.tree import HoeffdingTree

TREE_BYTES = 1 << 20
TREE_RELIABILITY = 0.8  # for a tree with no record yet
ONE_CLASS_RELIABILITY = 0.1  # it has seen nothing to tell that class from
HALF_TRUSTED_ROWS = 10
UNCALIBRATED_THRESHOLD = 0.15

Claims = Sequence[Mapping[str, Claim]]


class Verdicts(NamedTuple):
    """Arrays by row. Their classes are the zone's."""

    proba: np.ndarray
    thresholds: np.ndarray
    heard: np.ndarray  # whether any evidence was used
    sources: list[str]
    masses: np.ndarray  # rows by sources by classes
    lying: np.ndarray
    own: list[np.ndarray]  # the masses of the sink's own sources


def select(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Those columns, where -1 stands for a channel that the rows lack."""
    if not rows.shape[1]:
        return np.full((len(rows), len(columns)), np.nan)
    return np.where(columns < 0, np.nan, rows.take(columns, axis=1))


def columns_of(wanted: Sequence[Channel], available: Sequence[Channel]) -> np.ndarray:
    index = {channel: column for column, channel in enumerate(available)}
    return np.array([index.get(channel, -1) for channel in wanted], np.int64)


def spread(values: np.ndarray, names: list[str], classes: list[str]) -> np.ndarray:
    """`values`, whose last axis is by `names`, laid out by `classes`."""
    if names == classes:
        return values
    out = np.zeros((*values.shape[:-1], len(classes)))
    out[..., [classes.index(name) for name in names]] = values
    return out


class UntrainedJudge:
    """Averages the masses that sources bring with a young tree's, as none has a record yet."""

    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket
        self._learned = 0
        self.tree = HoeffdingTree(max_bytes=TREE_BYTES)
        self.channels = bucket.channels

    def forget(self) -> None:
        """It has no memory of the ticks before."""

    def learn(self, measured: np.ndarray, labels: dict[int, str]) -> None:
        self.tree.learn(measured[list(labels)], list(labels.values()))
        self._learned += len(labels)

    def judge(
        self, measured: np.ndarray, repaired: np.ndarray, claims: Claims, classes: list[str]
    ) -> Verdicts:
        sources = list(self._bucket.feeds)
        masses = np.zeros((len(measured), len(sources), len(classes)))
        for i, offered in enumerate(claims):
            for name, (mass, _) in offered.items():
                masses[i, sources.index(name)] = [mass.get(c, 0.0) for c in classes]
        masses /= np.maximum(masses.sum(axis=2, keepdims=True), 1)
        tree = self._tree_masses(measured, repaired, classes)
        voices = masses.any(axis=2).sum(axis=1) + tree.any(axis=1)
        mean = (masses.sum(axis=1) + tree) / np.maximum(voices, 1)[:, None]
        proba = mean + (1 - mean.sum(axis=1, keepdims=True)) / max(len(classes), 1)
        thresholds = np.full(len(measured), UNCALIBRATED_THRESHOLD)
        lying = np.zeros(masses.shape[:2], bool)
        return Verdicts(proba, thresholds, voices > 0, sources, masses, lying, [tree])

    def _tree_masses(
        self, measured: np.ndarray, repaired: np.ndarray, classes: list[str]
    ) -> np.ndarray:
        if not self._learned:
            return np.zeros((len(measured), len(classes)))
        known = self.tree.classes_.tolist()
        reliability = TREE_RELIABILITY if len(known) > 1 else ONE_CLASS_RELIABILITY
        reliability *= self._learned / (self._learned + HALF_TRUSTED_ROWS)
        proba = spread(self.tree.predict_proba(repaired), known, classes)
        return proba * reliability * np.isfinite(measured).any(axis=1, keepdims=True)


class TrainedJudge:
    def __init__(self, bucket: Bucket, models: ZoneModels) -> None:
        self._bucket = bucket
        self._panel, self._discounts = models.panel, models.discounts
        self._hearing = Hearing(models.panel, models.discounts.limits)
        self._stand_in = StandIn()
        self._width, self._columns = -1, np.empty(0, np.int64)
        self.tree = models.panel.tree
        self.channels = models.panel.channels

    def forget(self) -> None:
        self._hearing = Hearing(self._panel, self._discounts.limits)

    def learn(self, measured: np.ndarray, labels: dict[int, str]) -> None:
        """`labels` is by row of the block that was last judged."""
        self._stand_in.score(labels)
        self.tree.learn(self._own(measured[list(labels)]), list(labels.values()))

    def judge(
        self, measured: np.ndarray, repaired: np.ndarray, claims: Claims, classes: list[str]
    ) -> Verdicts:
        known = self._panel.classes
        evidence = self._hearing.hear(self._own(measured), self._own(repaired), claims)
        proba, doubt = self._discounts.combine(evidence)
        proba = withhold(spread(proba, known, classes), doubt)
        tree = spread(evidence.tree, self._hearing.tree_classes, classes)
        return Verdicts(
            self._stand_in.blend(proba, withhold(tree, 1 - TREE_RELIABILITY), classes),
            self._discounts.thresholds[evidence.present],
            evidence.present > 0,
            self._panel.sources,
            spread(evidence.masses, known, classes),
            evidence.lying,
            [tree, spread(evidence.zone, known, classes)],
        )

    def _own(self, rows: np.ndarray) -> np.ndarray:
        if self._width != rows.shape[1]:
            self._width = rows.shape[1]
            self._columns = columns_of(self.channels, self._bucket.channels)
        return select(rows, self._columns)
