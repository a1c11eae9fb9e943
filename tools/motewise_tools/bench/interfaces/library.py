"""The Python API."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from motewise.learn import CredalClassifier
from motewise.stream import Arc, HoeffdingTree
from motewise_tools.bench.goals import Goal
from motewise_tools.bench.interfaces.costs import LINEAR, fixed, growth, of_calls
from motewise_tools.bench.interfaces.recording import recording

FEW, MANY = (100, 1_000, 10_000), (100, 20_000, 200_000)
SMALL_CALL = 0.02, 5  # seconds and MB

Call = Callable[[np.ndarray, np.ndarray], object]


def measure(folder: Path) -> Iterator[Goal]:
    table = recording(max(MANY))
    x, y = np.ascontiguousarray(table.iloc[:, 1:-1], float), table["state"].to_numpy(str)
    model, tree = CredalClassifier().fit(x[: FEW[1]], y[: FEW[1]]), HoeffdingTree()
    tree.learn(x, y)
    calls: dict[str, tuple[Call, tuple[int, ...]]] = {
        "CredalClassifier.fit": (lambda x, y: CredalClassifier().fit(x, y), FEW),
        "CredalClassifier.predict": (lambda x, y: model.predict(x), MANY),
        "CredalClassifier.predict_proba": (lambda x, y: model.predict_proba(x), MANY),
        "CredalClassifier.predict_set": (lambda x, y: model.predict_set(x), MANY),
        "CredalClassifier.impute": (lambda x, y: model.impute(x), MANY),
        "HoeffdingTree.test_then_train": (lambda x, y: HoeffdingTree().test_then_train(x, y), MANY),
        "HoeffdingTree.test_then_train, row by row": (_row_by_row, FEW),
        "HoeffdingTree.predict_proba": (lambda x, y: tree.predict_proba(x), MANY),
        "Arc.repair": (lambda x, y: Arc(x.shape[1]).repair(x), MANY),
    }
    for name, (call, sizes) in calls.items():
        call(x[: sizes[1]], y[: sizes[1]])  # loads the kernels
        with threadpool_limits(1):  # a BLAS thread that spins while it waits counts as CPU time
            costs = of_calls(*(partial(call, x[:rows], y[:rows]) for rows in sizes))
        yield growth(name, sizes, "rows", costs, LINEAR)
    for learner in (model, tree):
        name = f"{type(learner).__name__}.to_bytes and from_bytes"
        yield fixed(name, of_calls(partial(_copy, learner))[0], *SMALL_CALL)
    yield fixed("HoeffdingTree.rules", of_calls(tree.rules)[0], *SMALL_CALL)


def _row_by_row(x: np.ndarray, y: np.ndarray) -> None:
    tree = HoeffdingTree()
    for row in range(len(x)):
        tree.test_then_train(x[row : row + 1], y[row : row + 1])


def _copy(learner: CredalClassifier | HoeffdingTree) -> None:
    learner.from_bytes(learner.to_bytes())
