"""Channels as numbers to compute with, and their moments when any of them may be missing."""

import math

import numpy as np

from motewise.stream.compiled import lean_kernel, step

MAX_CATEGORIES = 16  # of one channel; rarer ones are never predicted

# A numeric channel is one feature. A nominal one has a flag for each category but its commonest.
FEATURE = np.dtype([("channel", "i8"), ("category", "f8"), ("usual", "f8")])


def choose_features(rows: np.ndarray, nominal: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Features for every channel. `known` is kept for as long as it covers the rows."""
    features = []
    for channel in range(len(nominal)):
        if not nominal[channel]:
            features.append((channel, math.nan, math.nan))
            continue
        column, own = rows[:, channel], known[known["channel"] == channel]
        found, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        commonest = found[np.argsort(-counts, kind="stable")].tolist()
        had = [*own["usual"][:1].tolist(), *own["category"].tolist()]
        if len(had) == MAX_CATEGORIES and commonest and commonest[0] not in had:
            had = []
        usual, *others = list(dict.fromkeys(had + commonest))[:MAX_CATEGORIES] or [None]
        if usual is not None:
            features += [(channel, category, usual) for category in others or [usual]]
    return np.array(features, FEATURE)


@step
def encode_row(features: np.ndarray, row: np.ndarray, encoded: np.ndarray) -> None:
    for index in range(len(features)):
        value, category = row[features[index]["channel"]], features[index]["category"]
        plain = math.isnan(category) or math.isnan(value)
        encoded[index] = value if plain else 1.0 if value == category else 0.0


@step
def decode_row(features: np.ndarray, encoded: np.ndarray, row: np.ndarray) -> None:
    """Fill the gaps in `row`. Flags are read as probabilities, and the likeliest category wins."""
    stop = 0
    while stop < len(features):
        start, channel = stop, features[stop]["channel"]
        best, rest = start, 1.0
        while stop < len(features) and features[stop]["channel"] == channel:
            rest -= encoded[stop]
            best = stop if encoded[stop] > encoded[best] else best
            stop += 1
        if not math.isnan(row[channel]):
            continue
        if math.isnan(features[start]["category"]) or math.isnan(rest):
            row[channel] = encoded[start]
        else:
            feature = features[best]
            row[channel] = feature["category"] if encoded[best] > rest else feature["usual"]


@lean_kernel
def recode(features: np.ndarray, rows: np.ndarray, encoded: np.ndarray, forwards: bool) -> None:
    for index in range(len(rows)):
        if forwards:
            encode_row(features, rows[index], encoded[index])
        else:
            decode_row(features, encoded[index], rows[index])


def encode(features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    encoded = np.empty((len(rows), len(features)))
    recode(features, rows, encoded, True)
    return encoded


def means(rows: np.ndarray) -> np.ndarray:
    """Of each column; NaN where it is empty."""
    counts = (~np.isnan(rows)).sum(0)
    return np.nansum(rows, 0) / np.where(counts, counts, np.nan)


class Moments:
    """Means and correlations, each pair of columns taken over the rows that have both."""

    def __init__(self, rows: np.ndarray) -> None:
        self._origin = means(rows)  # sums are taken from here, to keep their precision
        self._counts, self._sums, self._products = np.zeros((3, rows.shape[1], rows.shape[1]))
        self.add(rows, 0.0)

    def add(self, rows: np.ndarray, memory: float) -> None:
        self._origin = np.where(np.isnan(self._origin), means(rows), self._origin)
        gaps = np.isnan(rows)
        present, offsets = 1.0 - gaps, np.where(gaps, 0.0, rows - self._origin)
        self._counts = memory * self._counts + present.T @ present
        self._sums = memory * self._sums + offsets.T @ present
        self._products = memory * self._products + offsets.T @ offsets

    def summary(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Means, standard deviations and correlations, which shrink where rows are few."""
        counts = self._counts + 1e-100
        shifts = self._sums / counts
        covariance = self._products / counts - shifts * shifts.T
        centre = self._origin + shifts.diagonal()
        deviation = np.sqrt(covariance.diagonal().clip(0))
        varies = deviation > 1e-12 * np.abs(centre) + 1e-30
        scale = varies / (deviation + 1e-100)
        correlation = (covariance * np.outer(scale, scale)).clip(-1, 1) * counts / (counts + 5)
        np.fill_diagonal(correlation, 1.0)
        return centre, deviation * varies, correlation
