"""Cross-validation: every labelled row is answered by a model that did not see its stretch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from motewise import learn
from motewise.learn import scores
from motewise.learn.sets import smallest_sets
from motewise_tools.offline.examples import Examples
from motewise_tools.offline.splits import Split, deal

LOSS_LEVELS = 11
TRIAL_ROWS = 5000  # held-out rows that are answered again with sensors lost


@dataclass(frozen=True)
class HeldOut:
    """Answers to rows that the model was not trained on."""

    proba: np.ndarray
    sets: np.ndarray
    truth: np.ndarray

    @property
    def error(self) -> float:
        return float(np.mean(self.proba.argmax(axis=1) != self.truth))

    @property
    def missed(self) -> float:
        return scores.error_rate(self.sets, self.truth)

    @property
    def imprecision(self) -> float:
        return scores.imprecision_rate(self.sets)

    @property
    def calibration_error(self) -> float:
        return scores.calibration_error(self.proba, self.truth)

    @property
    def confusion(self) -> np.ndarray:
        """Counts, true class by best class."""
        size = self.proba.shape[1]
        pairs = self.truth * size + self.proba.argmax(axis=1)
        return np.bincount(pairs, minlength=size * size).reshape(size, size)

    def with_threshold(self, threshold: float) -> "HeldOut":
        return HeldOut(self.proba, smallest_sets(self.proba, threshold), self.truth)


@dataclass(frozen=True)
class SensorWorth:
    name: str
    error_added: float  # when it alone is lost
    error_alone: float  # when it alone is left


@dataclass(frozen=True)
class Evaluation:
    whole: HeldOut  # every labelled row, with the readings that it has
    majority_error: float  # of always answering the commonest class of the training rows
    by_loss: dict[int, HeldOut]  # by the number of sensors lost
    sensors: list[SensorWorth]  # the one that matters most first
    folds: int
    unseen: list[str]  # classes that some fold had to answer without having met them


def make_estimator(method: str, risk: float, seed: int) -> Any:
    if method == "credal":
        return learn.CredalClassifier(risk=risk, random_state=seed)
    if method == "interval":
        return learn.IntervalClassifier(random_state=seed)
    from motewise.learn.baselines import baseline

    return baseline(method)


class _FoldModels:
    """The folds' models, which answer each row with the one that was not trained on it."""

    def __init__(self, examples: Examples, fold_of: np.ndarray, numbers_only: bool) -> None:
        self.examples, self.fold_of = examples, fold_of
        self.models: list[Any] = []
        self.readings = examples.readings
        if numbers_only:
            self.readings = self.readings.apply(_as_numbers)
        owners = {c: n for n, columns in enumerate(examples.sensors.values()) for c in columns}
        self.sensor_of_column = [owners[name] for name in self.readings]

    def answer(self, rows: np.ndarray, lost: np.ndarray | None = None) -> HeldOut:
        """`lost` says, for each row or for all, which sensors are silent."""
        readings = self.readings.iloc[rows]
        if lost is not None:
            hidden = np.broadcast_to(lost[..., self.sensor_of_column], readings.shape)
            readings = readings.mask(hidden)
        shape = (len(rows), len(self.examples.classes))
        proba, sets = np.zeros(shape), np.zeros(shape, dtype=bool)
        for fold, model in enumerate(self.models):
            held = self.fold_of[rows] == fold
            if held.any():
                place = np.ix_(held, model.classes_)
                proba[place], sets[place] = _predict(model, readings[held])
        return HeldOut(proba, sets, self.examples.truth[rows])


def _predict(model: Any, readings: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities and sets. A baseline names one class and is sure of it."""
    if hasattr(model, "predict_set"):
        return model.predict_proba(readings), model.predict_set(readings)
    named = model.predict(readings)[:, None] == model.classes_
    return named.astype(float), named


def _as_numbers(column: pd.Series) -> pd.Series:
    return column.cat.codes.where(column.notna()) if column.dtype == "category" else column


def evaluate(
    examples: Examples,
    split: Split,
    estimator: Callable[[], Any],
    folds: int,
    seed: int,
    track: Callable[[Any, str], Iterator[Any]] = lambda items, _: iter(items),
) -> Evaluation:
    """`track` wraps each long loop, to show its progress."""
    folds, truth = min(folds, split.units.max() + 1), examples.truth
    fold_of = deal(split.units, truth, folds)
    is_credal = isinstance(estimator(), learn.CredalClassifier)
    held_out = _FoldModels(examples, fold_of, numbers_only=not is_credal)
    majority, unseen = np.empty_like(truth), set()
    for fold in track(range(folds), "Training"):
        seen = fold_of != fold
        hints = {"groups": split.units[seen]} if is_credal and split.kind != "random" else {}
        held_out.models.append(estimator().fit(held_out.readings[seen], truth[seen], **hints))
        majority[~seen] = np.bincount(truth[seen]).argmax()
        unseen |= set(examples.classes[np.setdiff1d(truth[~seen], truth[seen])])
    rng = np.random.default_rng(seed)
    sample = np.sort(rng.permutation(len(truth))[:TRIAL_ROWS])
    count = len(examples.sensors)
    turn = rng.random((len(sample), count)).argsort(axis=1)  # the order in which sensors die
    if not is_credal:  # these fit anew for each pattern of gaps, so a fold shares one order
        turn = turn[fold_of[sample]]
    levels = np.unique(np.linspace(0, count, LOSS_LEVELS).round().astype(int)).tolist()
    by_loss = {n: held_out.answer(sample, turn < n) for n in track(levels, "Losing sensors")}
    worths = []
    for position, name in track(list(enumerate(examples.sensors)), "Trying each sensor"):
        only = np.arange(count) == position
        added = held_out.answer(sample, only).error - by_loss[0].error
        worths.append(SensorWorth(name, added, held_out.answer(sample, ~only).error))
    worths.sort(key=lambda worth: (-worth.error_added, worth.error_alone))
    whole = held_out.answer(np.arange(len(truth)))
    majority_error = float(np.mean(majority != truth))
    return Evaluation(whole, majority_error, by_loss, worths, folds, sorted(unseen))
