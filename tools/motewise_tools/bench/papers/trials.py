"""What the experiments share: data, gaps, the methods, and plain tables."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from motewise.core.errors import InputError
from motewise.learn import CredalClassifier, IntervalClassifier
from motewise.learn.baselines import baseline
from motewise.learn.scores import error_rate, imprecision_rate

METHODS: dict[str, Callable[[], Any]] = {
    "mean": lambda: baseline("mean"),
    "knn": lambda: baseline("knn"),
    "svr": lambda: baseline("svr"),
    "literal": IntervalClassifier,
    "scaled": lambda: IntervalClassifier(scale=True),
    "default": CredalClassifier,
}


def read_frame(folder: Path, name: str, columns: Sequence[str] = ()) -> tuple[Any, pd.Series]:
    """The readings, all or only `columns`, and the labels."""
    path = folder / f"{name}.csv"
    try:
        frame = pd.read_csv(path, dtype={"label": str})
        labels = frame.pop("label")
        return frame[list(columns or frame)].to_numpy(float), labels
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} needs a header, numbers, and a `label` column: {error}") from None


def read(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    x, labels = read_frame(folder, name)
    return x, np.unique(labels, return_inverse=True)[1]


def remove(x: np.ndarray, count: int, rng: np.random.Generator, patterns: int = 0) -> np.ndarray:
    """`x` with `count` random gaps in each row, or with that many `patterns` of them in turn."""
    gaps = rng.random((patterns or len(x), x.shape[1])).argsort(1).argsort(1) < count
    return np.where(np.resize(gaps, x.shape), np.nan, x)


def answer(model: Any, x: np.ndarray, classes: int) -> np.ndarray:
    if hasattr(model, "predict_set"):
        return model.predict_set(x)
    return model.predict(x)[:, None] == np.arange(classes)


def rates(sets: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Error and imprecision, in per cent."""
    return 100 * error_rate(sets, truth), 100 * imprecision_rate(sets)


def timed(function: Callable, *arguments: Any) -> tuple[Any, float]:
    """The result, and the processor time that it took."""
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def table(title: str, rows: dict[str, dict[str, Any]], digits: int = 1) -> str:
    """Rows by name. A value is a number, or several that are shown joined by slashes."""
    frame = pd.DataFrame.from_dict(rows, orient="index")
    texts = frame.map(lambda value: "/".join(f"{v:.{digits}f}" for v in np.ravel(value)))
    return f"{title}\n{texts.to_string()}"
