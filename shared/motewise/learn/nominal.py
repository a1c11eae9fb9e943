"""Text and category columns, which the network reads as indices into their levels."""

from typing import Any

import numpy as np
import pandas as pd

MAX_LEVELS = 255


def find_levels(table: Any) -> dict[int, list[str]]:
    """The commonest levels of each nominal column. One seen once teaches nothing: it is a gap."""
    if not isinstance(table, pd.DataFrame):
        return {}
    levels = {}
    for channel, (_, column) in enumerate(table.items()):
        if _is_nominal(column):
            counts = column.dropna().astype(str).value_counts().sort_index()
            counts = counts.sort_values(ascending=False, kind="stable")
            # With no levels at all the column would be taken for numbers.
            levels[channel] = list(counts.index[counts > 1][:MAX_LEVELS]) or [""]
    return levels


def _is_nominal(column: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(column, skipna=True)
    return kind in ("string", "categorical", "mixed", "mixed-integer")


def to_numbers(table: Any, levels: dict[int, list[str]]) -> Any:
    """Replace levels by their indices, and unknown levels and pandas' own gap markers by NaN."""
    if not isinstance(table, pd.DataFrame):
        return table
    table = table.copy(deep=False)
    for channel, kind in enumerate(table.dtypes):
        if channel in levels:
            codes = pd.Index(levels[channel]).get_indexer(table.iloc[:, channel].astype(str))
            table.isetitem(channel, np.where(codes < 0, np.nan, codes))
        elif kind == np.dtype(object):
            table.isetitem(channel, table.iloc[:, channel].fillna(np.nan))
    return table


def to_frame(rows: np.ndarray, original: pd.DataFrame, levels: dict[int, list[str]]) -> Any:
    """The reverse of `to_numbers` for rows with no gaps. An unknown level stays as it came."""
    table = pd.DataFrame(rows, original.index, original.columns)
    for channel, names in levels.items():
        given = original.iloc[:, channel].to_numpy(object)
        estimated = np.array(names, object).take(rows[:, channel].astype(int), mode="clip")
        table.isetitem(channel, np.where(pd.isna(given), estimated, given))
    return table
