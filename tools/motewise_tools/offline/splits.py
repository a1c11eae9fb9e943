"""Which rows must stay together when some are held out. A neighbouring row is no test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from motewise.core.errors import InputError
from motewise.learn import folds as learn_folds
from motewise_tools.offline.examples import Examples

STRETCHES = 20
MIN_GROUPS = 3
SAMPLE_ROWS = 20_000
ALIKE = 0.3  # correlation between successive rows of a class, above which rows count as ordered


@dataclass(frozen=True)
class Split:
    kind: str  # group, time or random
    units: np.ndarray  # rows of one unit stay together

    @property
    def stretches(self) -> np.ndarray | None:
        return None if self.kind == "random" else self.units

    def __str__(self) -> str:
        count = self.units.max() + 1
        return {
            "group": f"whole groups ({count} in all)",
            "time": f"whole stretches of time ({count} in all)",
            "random": "random rows",
        }[self.kind]


def choose_split(examples: Examples, kind: str = "auto", seed: int = 0) -> Split:
    groups = None if examples.groups is None else pd.factorize(examples.groups)[0]
    if kind == "group" or (
        kind == "auto" and groups is not None and groups.max() + 1 >= MIN_GROUPS
    ):
        if groups is None or groups.max() < 1:
            raise InputError("--split group needs at least two groups: name them with --group")
        return Split("group", groups)
    if kind == "time" or (kind == "auto" and (examples.times is not None or _ordered(examples))):
        rows = len(examples.truth)
        place = np.arange(rows)
        if examples.times is not None:
            place[np.argsort(examples.times, kind="stable")] = np.arange(rows)
        return Split("time", place * min(STRETCHES, rows) // rows)
    return Split("random", _random_units(examples.readings, np.random.default_rng(seed)))


def deal(units: np.ndarray, truth: np.ndarray, folds: int) -> np.ndarray:
    """Each row's fold. Units are dealt in turn, by their rarest class, to spread every class."""
    rarity = np.argsort(np.argsort(np.bincount(truth), kind="stable"))
    return learn_folds.deal(units, rarity[truth], folds)


def _ordered(examples: Examples) -> bool:
    """Whether a row resembles the one before it more than their class explains."""
    truth = examples.truth[:SAMPLE_ROWS]
    numbers = examples.readings.head(SAMPLE_ROWS).apply(
        lambda column: column.cat.codes if column.dtype == "category" else column
    )
    ranks = numbers.groupby(truth).rank(pct=True)
    ranks -= ranks.groupby(truth).transform("mean")
    likeness = (ranks * ranks.shift()).sum() / (ranks**2).sum()
    return bool(likeness.mean() > max(ALIKE, 3 / np.sqrt(len(truth))))


def _random_units(readings: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Copies of a row stay together, unless readings are so coarse that copies are the rule."""
    units, distinct = pd.factorize(pd.util.hash_pandas_object(readings, index=False))
    if len(distinct) < 0.75 * len(readings):
        return rng.permutation(len(readings))
    return rng.permutation(len(distinct))[units]
