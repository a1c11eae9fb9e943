"""Filling a gap: the last value, plus whatever has been shown to improve on it.

Three corrections are on offer: towards the channel's recent level, towards the predictor's
estimate, and along with the change in that estimate. Their weights come from rehearsals, in which
known readings are hidden. They are kept apart for each channel, each length of gap, and for
whether the rest of the channel's source is silent too.
"""

import math

import numpy as np

from motewise.stream.arc.channels import (
    AGE,
    BEFORE,
    FILLED,
    HIGHEST,
    LAST,
    LEVEL,
    LEVEL_RATE,
    LOWEST,
    MISSING,
    NOW,
    OUTLIER,
)
from motewise.stream.compiled import lean_kernel, step

LAGS = (1, 3, 10, 30, 90)  # lengths of gap that are rehearsed
PREDICTOR_ALONE = (0.0, 1.0, 0.0)
MEMORY = 0.95  # of the record, from one rehearsal to the next

RECORD = np.dtype(
    [
        ("weights", "f8", 3),
        ("products", "f8", (3, 3)),  # the normal equations of the weights
        ("targets", "f8", 3),
        ("absolute", "f8"),  # error saved against the last value, by weights fitted beforehand
        ("squared", "f8"),
    ]
)


def new_records(nominal: np.ndarray) -> np.ndarray:
    records = np.zeros((len(nominal), 2, len(LAGS)), RECORD)
    records["weights"][nominal] = PREDICTOR_ALONE
    return records


def refit(records: np.ndarray, nominal: np.ndarray) -> np.ndarray:
    """Fit the weights anew. Returns those to use: zero wherever the last value has done better."""
    products = records["products"]
    ridge = 1e-3 * np.trace(products, axis1=-2, axis2=-1) + 1e-100
    system = products + ridge[..., None, None] * np.eye(3)
    fitted = np.linalg.solve(system, records["targets"][..., None])[..., 0]
    records["weights"] = fitted.clip(-0.5, 1.5)
    records["weights"][nominal] = PREDICTOR_ALONE
    for total in ("products", "targets", "absolute", "squared"):
        records[total] *= MEMORY
    return records["weights"] * ((records["absolute"] > 0) & (records["squared"] > 0))[..., None]


@step
def _find_silent(channels: np.ndarray, row: np.ndarray, silent: np.ndarray) -> None:
    for source in range(len(silent)):
        silent[source] = True
    for index in range(len(row)):
        if not math.isnan(row[index]):
            silent[channels[index]["source"]] = False


@step
def _estimate(
    weights: np.ndarray, last: float, level: float, predicted: float, moved: float
) -> float:
    if weights[1] == 1.0 and weights[0] == weights[2] == 0.0:
        return predicted  # exactly, since it may be a category
    return last + weights[0] * (level - last) + weights[1] * (predicted - last) + weights[2] * moved


@lean_kernel
def fill(
    channels: np.ndarray,
    silent: np.ndarray,
    weights: np.ndarray,
    patience: int,
    values: np.ndarray,
    marks: np.ndarray,
    predicted: np.ndarray,
    notes: np.ndarray,
) -> None:
    """Fill the gaps in `values` that are no older than `patience` rows."""
    for row in range(len(values)):
        _find_silent(channels, values[row], silent)
        for index in range(len(channels)):
            if not math.isnan(values[row, index]):
                continue
            channel, now = channels[index], predicted[2 * row + NOW, index]
            last, age = notes[row, LAST, index], notes[row, AGE, index]
            change = now - predicted[2 * row + BEFORE, index]
            channel["moved"] = 0.0 if age == 1 else channel["moved"]
            channel["moved"] += 0.0 if math.isnan(change) else change
            wanted = channel["treated"] and age <= patience or marks[row, index] == OUTLIER
            if math.isnan(last) or not wanted:
                continue
            lag = 0
            while lag < len(LAGS) - 1 and age * age > LAGS[lag] * LAGS[lag + 1]:
                lag += 1
            mix = weights[index, int(silent[channel["source"]]), lag]
            estimate = _estimate(mix, last, notes[row, LEVEL, index], now, channel["moved"])
            lowest, highest = notes[row, LOWEST, index], notes[row, HIGHEST, index]
            values[row, index] = last if math.isnan(now) else min(max(estimate, lowest), highest)
            if marks[row, index] == MISSING:
                marks[row, index] = FILLED


@lean_kernel
def rehearse(
    channels: np.ndarray,
    silent: np.ndarray,
    records: np.ndarray,
    truth: np.ndarray,
    shown: np.ndarray,
    predicted: np.ndarray,
    first: int,
    levels: np.ndarray,
) -> None:
    """Score the readings that are in `truth` but not in `shown`, from row `first` on.

    `levels` is working space of the same shape.
    """
    for row in range(len(truth)):
        _find_silent(channels, shown[row], silent)
        for index in range(len(channels)):
            if not math.isnan(shown[row, index]):
                levels[row, index] = math.nan
                continue
            value, now = truth[row, index], predicted[row, index]
            level = levels[row - 1, index] if row else value
            level = value if math.isnan(level) else level
            levels[row, index] = level + (
                0.0 if math.isnan(value) else LEVEL_RATE * (value - level)
            )
            if row < first or math.isnan(value + now):
                continue
            for lag in range(len(LAGS)):
                then = row - LAGS[lag]
                if then < 0 or math.isnan(truth[then, index] + levels[then, index]):
                    continue
                record = records[index, int(silent[channels[index]["source"]]), lag]
                last, moved = truth[then, index], now - predicted[then, index]
                if channels[index]["nominal"]:
                    saved = (1.0 if value != last else 0.0) - (1.0 if value != now else 0.0)
                    record["absolute"] += saved
                    record["squared"] += saved
                    continue
                level = levels[then, index]
                error = abs(value - _estimate(record["weights"], last, level, now, moved))
                record["absolute"] += abs(value - last) - error
                record["squared"] += (value - last) ** 2 - error * error
                # Weighted towards least absolute error, or a few steps would blur every plateau.
                weight = 1.0 / (error + channels[index]["step"] + 1e-30)
                offers = (level - last, now - last, moved)
                for one in range(3):
                    record["targets"][one] += weight * offers[one] * (value - last)
                    for other in range(3):
                        record["products"][one, other] += weight * offers[one] * offers[other]
