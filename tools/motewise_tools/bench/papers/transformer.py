"""Transformer faults from dissolved gases. The paper's 180 samples are not public; these are."""

from pathlib import Path

import numpy as np

from motewise.core.errors import InputError
from motewise_tools.bench.papers.published import TRANSFORMER
from motewise_tools.bench.papers.trials import METHODS, answer, rates, read_frame, table

GASES = ("C2H6", "C2H4", "H2", "CH4", "C2H2")
STATES = ("normal", "thermal", "discharge")
ROWS_A_STATE = 30  # for training, and as many for testing
DRAWS = 10
# How many of the gases are used, and whether C2H6 is missing from the test rows.
CASES = {
    "C2H4, C2H6 missing": (2, True),
    "five gases, C2H6 missing": (5, True),
    "five gases": (5, False),
}


def read_gases(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Rows that repeat are kept once, so that none is both trained and tested on."""
    x, labels = read_frame(folder, "transformer", GASES)
    y = np.select([labels.str.contains(state) for state in STATES], range(len(STATES)), -1)
    x, first = np.unique(x[y >= 0], axis=0, return_index=True)
    y = y[y >= 0][first]
    if np.bincount(y, minlength=len(STATES)).min() < 2 * ROWS_A_STATE:
        raise InputError(f"transformer.csv needs {2 * ROWS_A_STATE} rows of each of {STATES}")
    return x, y


def measure(ppm: np.ndarray, y: np.ndarray) -> str:
    rows = {}
    shares = 100 * ppm / ppm.sum(1, keepdims=True).clip(1e-9)  # the paper plots percentages
    for unit, x in {"%": shares, "ppm": ppm}.items():
        for case, (count, missing) in CASES.items():
            trials = [_trial(x[:, :count], y, missing, seed) for seed in range(DRAWS)]
            rows[f"{case} ({unit})"] = dict(zip(METHODS, np.mean(trials, 0), strict=True))
    title = (
        f"Transformer, % error/imprecision, over {DRAWS} draws of {ROWS_A_STATE} training "
        f"and {ROWS_A_STATE} test rows a state.\n"
        f"Published, for the first line on other rows: {TRANSFORMER[0]:.1f}/{TRANSFORMER[1]:.1f}."
    )
    return table(title, rows)


def _trial(x: np.ndarray, y: np.ndarray, missing: bool, seed: int) -> list[tuple[float, float]]:
    rng = np.random.default_rng(seed)
    drawn = [
        rng.choice(np.flatnonzero(y == state), (2, ROWS_A_STATE), replace=False)
        for state in range(len(STATES))
    ]
    train, test = np.hstack(drawn)
    rows = x[test]
    if missing:
        rows[:, 0] = np.nan
    models = (make().fit(x[train], y[train]) for make in METHODS.values())
    return [rates(answer(model, rows, len(STATES)), y[test]) for model in models]
