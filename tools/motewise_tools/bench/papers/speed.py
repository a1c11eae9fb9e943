"""Speed of training, classifying and fusing, in processor time on one core."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import KNNImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from motewise.core import belief
from motewise.learn import CredalClassifier
from motewise_tools.bench.goals import Goal
from motewise_tools.bench.papers.published import TABLE_2
from motewise_tools.bench.papers.trials import remove, timed

Data = dict[str, tuple[np.ndarray, np.ndarray]]
TRAINING_SECONDS = {"iris": 1, "satimage": 10}
SOURCES, CLASSES, FUSIONS = 8, 6, 200


def training(data: Data) -> Iterator[Goal]:
    seconds = {name: timed(CredalClassifier().fit, *data[name])[1] for name in TRAINING_SECONDS}
    for name, limit in TRAINING_SECONDS.items():
        took = seconds[name]
        yield Goal(f"training on {name}: {took:.2f} s; at most {limit}", took <= limit)
    x, y = data["satimage"]
    tenth = timed(CredalClassifier().fit, x[::10], y[::10])[1]
    tenfold = timed(CredalClassifier().fit, np.tile(x, (10, 1)), np.tile(y, 10))[1]
    growth = seconds["satimage"] / tenth, tenfold / seconds["satimage"]
    yield Goal(
        f"ten times the rows: {growth[0]:.1f} times the training time up to satimage's size, "
        f"{growth[1]:.1f} beyond; at most 10",
        max(growth) <= 10,
    )


def classifying(data: Data) -> Iterator[Goal]:
    for name, (x, y) in data.items():
        train, test, labels, _ = train_test_split(x, y, test_size=0.2, random_state=0, stratify=y)
        rng = np.random.default_rng(0)
        rows = np.concatenate([remove(test, gaps, rng) for gaps in TABLE_2[name]])
        peer = make_pipeline(StandardScaler(), KNNImputer(), ExtraTreesClassifier(random_state=0))
        theirs = _best_seconds(peer.fit(train, labels).predict_proba, rows)
        ours = _best_seconds(CredalClassifier().fit(train, labels).predict_proba, rows)
        yield Goal(
            f"classifying {len(rows)} {name} rows with gaps: {theirs / ours:.0f} times as fast as "
            "KNN imputation with extra trees; at least 20",
            theirs / ours >= 20,
        )


def fusion() -> Goal:
    try:
        from pyds import MassFunction
    except ImportError:
        return Goal("fusion: not measured; install py-dempster-shafer to compare with it", False)
    lists = np.random.default_rng(0).dirichlet(np.ones(CLASSES + 1), (FUSIONS, SOURCES)).tolist()
    masses = [[belief.from_list(values) for values in sources] for sources in lists]
    peers = [
        [MassFunction({tuple(belief.members(f, CLASSES)): v for f, v in m.items()}) for m in ms]
        for ms in masses
    ]
    ours = _best_seconds(lambda: [belief.dempster(sources, CLASSES) for sources in masses])
    theirs = _best_seconds(lambda: [first.combine_conjunctive(rest) for first, *rest in peers])
    return Goal(
        f"fusing {SOURCES} masses over {CLASSES} classes: {theirs / ours:.1f} times as fast as "
        "py_dempster_shafer; at least 10",
        theirs / ours >= 10,
    )


def _best_seconds(function: Callable, *arguments: Any) -> float:
    return max(1e-6, min(timed(function, *arguments)[1] for _ in range(3)))
