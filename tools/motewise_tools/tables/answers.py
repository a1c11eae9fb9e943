"""Answers as CSV, one row for each row of the input."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from motewise_tools.tables.output import replacing

CHUNK_ROWS = 50_000
_NUMBERS = re.compile(r"[-+]?\d+(?:\.\d+)?(?:\|[-+]?\d+(?:\.\d+)?)*")
_PROBABILITIES = np.array([f"{n / 10_000:g}" for n in range(10_001)], dtype=object)


def write_answers(
    target: str | Path | TextIO,
    classes: Sequence[Any] | np.ndarray,
    proba: np.ndarray,
    sets: np.ndarray,
    extra: Mapping[str, Any] | None = None,
    *,
    source: str | Path | None = None,
) -> None:
    """Write `best`, `set`, `p_<class>` and the extra columns, but never over the file `source`."""
    if isinstance(target, str | Path):
        with replacing(target, source) as draft, draft.open("w", encoding="utf-8") as stream:
            return write_answers(stream, classes, proba, sets, extra)
    names = np.array([str(name) for name in classes], dtype=object)
    proba = np.asarray(proba, dtype=float)
    columns = {
        "best": _cells(names)[proba.argmax(axis=1)],
        "set": _set_cells(names, np.asarray(sets, dtype=bool)),
        **{f"p_{name}": _probability_cells(proba[:, i]) for i, name in enumerate(names)},
        **{name: _cells(values) for name, values in (extra or {}).items()},
    }
    target.write(",".join(map(csv_cell, columns)) + "\n")
    for start in range(0, len(proba), CHUNK_ROWS):
        chunk = [column[start : start + CHUNK_ROWS].tolist() for column in columns.values()]
        target.write("\n".join(map(",".join, zip(*chunk, strict=True))) + "\n")
    return None


def csv_cell(text: str) -> str:
    if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBERS.fullmatch(text):
        text = "'" + text  # or a spreadsheet would run it as a formula
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text


def _cells(values: Any) -> np.ndarray:
    column = pd.Series(values)
    codes, found = pd.factorize(column.round(4) if column.dtype.kind == "f" else column)
    texts = found.astype(str) if column.dtype.kind in "iuf" else map(csv_cell, map(str, found))
    return np.array([*texts, ""], dtype=object)[codes]  # a gap has code -1


def _probability_cells(proba: np.ndarray) -> np.ndarray:
    return _PROBABILITIES[np.rint(np.clip(proba, 0, 1) * 10_000).astype(int)]


def _set_cells(names: np.ndarray, sets: np.ndarray) -> np.ndarray:
    packed = np.ascontiguousarray(np.packbits(sets, axis=1))
    patterns = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, codes = np.unique(patterns, return_index=True, return_inverse=True)
    return _cells(["|".join(names[sets[row]]) for row in first])[codes]
