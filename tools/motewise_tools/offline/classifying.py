"""A model file's answers for the rows of a table."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from motewise.core.errors import InputError
from motewise.core.model_file import MAX_FILE_BYTES
from motewise.learn import CredalClassifier
from motewise.learn.sets import pignistic
from motewise_tools.tables import read_table
from motewise_tools.tables.options import TableOptions
from motewise_tools.tables.spelling import listed, value_key


@dataclass(frozen=True)
class Answers:
    """One row for each row of the file."""

    proba: np.ndarray
    sets: np.ndarray
    extra: dict[str, np.ndarray]
    notes: list[str]


def load_model(path: Path) -> CredalClassifier:
    try:
        with path.open("rb") as file:
            return CredalClassifier.from_bytes(file.read(MAX_FILE_BYTES + 1))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def classify(model: CredalClassifier, path: Path, options: TableOptions) -> Answers:
    channels = list(model.feature_names_in_)
    levels = {channels[position]: names for position, names in model.model_.levels.items()}
    options = replace(options, nominal=[*options.nominal, *levels])
    table = read_table(path, options, wanted=channels, exact_dates=False)
    notes = list(table.notes)
    if absent := [name for name in channels if name not in table.readings]:
        notes.append(f"not in the table, so taken for dead sensors: {listed(absent, 40)}")
    readings = table.readings.reindex(columns=channels)
    for name, column in table.readings.items():
        if name in levels:
            readings[name] = _as_known(column, levels[name], notes)
        elif column.dtype == "category":
            raise InputError(
                f"{path}: column {name} holds {listed(column.cat.categories, 3)}, but the model "
                "reads numbers there. Mend it, or leave it out with --ignore"
            )
    mass, rows = model.predict_mass(readings), table.row_of_input
    extra = {"ignorance": mass[rows, -1], "gaps": readings.isna().to_numpy().sum(axis=1)[rows]}
    return Answers(pignistic(mass)[rows], model.predict_set(readings)[rows], extra, notes)


def _as_known(column: pd.Series, levels: list[str], notes: list[str]) -> pd.Series:
    """A nominal column in the model's own spellings."""
    known = {value_key(level): level for level in levels}
    if new := [value for value in column.cat.categories if value not in known]:
        notes.append(f"column {column.name}: new to the model, so taken for gaps: {listed(new)}")
    return column.cat.set_categories(list(known)).cat.rename_categories(known)
