"""The report on how well each source delivered during a window."""

from typing import NamedTuple

import numpy as np

from motewise.stream.zone.bucket import Bucket


class Quality(NamedTuple):
    missing: float  # the share of its readings that were gaps
    noisy: float  # the share that were outliers
    late: float  # the share of its samples that missed their tick
    rate_change: float  # against its usual rate: -1 is silence, 1 is double


class QualityWindow:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket
        self._ticks = 0
        self._counts = np.zeros((2, 0))  # readings and outliers, by channel
        self._before: dict[str, tuple[int, int]] = {}

    def count(self, known: np.ndarray, outliers: np.ndarray) -> None:
        self._widen()
        self._ticks += len(known)
        self._counts[0] += known.sum(axis=0)
        self._counts[1] += outliers.sum(axis=0)

    def close(self) -> dict[str, Quality]:
        if not self._ticks:
            return {}
        self._widen()
        report = {}
        for name, feed in self._bucket.feeds.items():
            cells = self._ticks * max(len(feed.columns), 1)
            readings, outliers = self._counts[:, list(feed.columns.values())].sum(axis=1).tolist()
            placed_before, late_before = self._before.get(name, (0, 0))
            late = feed.late - late_before
            samples = feed.placed - placed_before + late
            expected = self._ticks * self._bucket.tick_s / feed.period_s
            report[name] = Quality(
                1 - readings / cells,
                outliers / cells,
                late / max(samples, 1),
                samples / expected - 1,
            )
            self._before[name] = feed.placed, feed.late
        self._ticks, self._counts[:] = 0, 0
        return report

    def _widen(self) -> None:
        if added := len(self._bucket.channels) - self._counts.shape[1]:
            self._counts = np.pad(self._counts, ((0, 0), (0, added)))
