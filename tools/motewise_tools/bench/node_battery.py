"""Battery mode against a radio that wakes for every sample.

Each node learns from every other stretch of 120 rows, and the rest is scored. The answer is
Dempster's combination of the masses that the nodes last sent.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from motewise.core import belief
from motewise.core.errors import InputError
from motewise.core.model import Model
from motewise.learn import CredalClassifier
from motewise_node.radio import Radio
from motewise_tools.bench.goals import Goal
from motewise_tools.tables import read_table
from motewise_tools.tables.options import TableOptions

PERIOD_MS = 30_000
BATCH_MS = 1_800_000
STRETCH_ROWS = 120
MIN_SAVING = 10
MAX_EXTRA_ERROR = 1.0


class Recording(NamedTuple):
    name: str
    readings: pd.DataFrame  # a column's name starts with its node's, up to "_"
    labels: np.ndarray


def read_room(path: Path) -> Recording:
    table = read_table(path, TableOptions(label="label"))
    if table.labels is None or table.readings.shape[1] < 8:
        raise InputError(f"{path} needs a column `label` and at least 8 columns of readings")
    return Recording(path.name, table.readings, table.labels)


def made_up_room(rows: int = 3000) -> Recording:
    """Two nodes of four noisy channels, each of which follows the occupancy with its own lag."""
    random = np.random.default_rng(0)
    people = np.repeat(random.integers(0, 4, rows), random.integers(20, 120, rows))[:rows]
    columns = {
        f"S{i // 4 + 1}_{i}": pd.Series(people).ewm(span=1 + 2 * (i % 4)).mean()
        + random.normal(0, 0.25, rows)
        for i in range(8)
    }
    return Recording("a made-up room", pd.DataFrame(columns), people.astype(str))


def measure(recording: Recording) -> Goal:
    scored = np.arange(len(recording.labels)) // STRETCH_ROWS % 2 == 1
    classes, masses = node_masses(recording, ~scored)
    last_sent = [last_sent_rows(mass) for mass in masses]
    woke = np.array([rows == np.arange(len(rows)) for rows in last_sent])[:, scored]
    truth = recording.labels[scored]
    always = error([mass[scored] for mass in masses], classes, truth)
    saving = error(
        [mass[rows[scored]] for mass, rows in zip(masses, last_sent, strict=True)], classes, truth
    )
    return Goal(
        f"battery mode on {recording.name}: {1 / woke.mean():.1f} times fewer radio wakes "
        f"(the busiest of {len(masses)} nodes: {1 / woke.mean(axis=1).max():.1f}), error "
        f"{saving:.2f}% against {always:.2f}%; at least {MIN_SAVING} times, for at most "
        f"{MAX_EXTRA_ERROR:g} point",
        1 / woke.mean() >= MIN_SAVING and saving - always <= MAX_EXTRA_ERROR,
    )


def node_masses(recording: Recording, taught: np.ndarray) -> tuple[list[str], list[np.ndarray]]:
    columns = recording.readings.columns
    masses = []
    for own in columns.groupby(columns.str.split("_").str[0]).values():
        readings = recording.readings[own]
        model = Model(CredalClassifier().fit(readings[taught], recording.labels[taught]).to_bytes())
        masses.append(model.masses(readings.to_numpy()))
    return model.classes, masses


def last_sent_rows(masses: np.ndarray) -> np.ndarray:
    """For each row, the last one at which the radio was woken."""
    radio, rows = Radio(BATCH_MS), [0]
    for row, mass in enumerate(masses.tolist()):
        due = radio.is_due(mass, row * PERIOD_MS)
        if due:
            radio.succeeded(mass, row * PERIOD_MS)
        rows.append(row if due else rows[-1])
    return np.array(rows[1:])


def error(masses: list[np.ndarray], classes: list[str], truth: np.ndarray) -> float:
    wrong = 0
    for label, row in zip(truth, np.stack(masses, axis=1).tolist(), strict=True):
        fused = belief.dempster([belief.from_list(mass) for mass in row], len(classes))
        wrong += classes[np.argmax(belief.pignistic(fused, len(classes)))] != label
    return 100 * wrong / len(truth)
