"""What the tree and ARC accept as rows of readings."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from motewise.core.errors import InputError

LARGEST = 1e30  # NaN, infinity and anything beyond this are gaps, so that no square overflows


def as_rows(x: Any) -> np.ndarray:
    """`x` as the one kind of array that the kernels are compiled for."""
    try:
        rows = np.asarray(x, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"readings must be numbers, with NaN for a gap: {error}") from None
    if rows.ndim != 2:
        raise InputError(f"expected a table of rows by channels, not the shape {rows.shape}")
    return rows if rows.flags.carray else rows.copy()


def nominal_columns(nominal: Iterable[int] | None, limit: int) -> list[int]:
    columns = [] if nominal is None else list(nominal)
    for column in columns:
        if isinstance(column, bool) or not isinstance(column, Integral) or not 0 <= column < limit:
            raise InputError(f"nominal takes column numbers from 0 to {limit - 1}, not {column!r}")
    return sorted({int(column) for column in columns})
