"""Thousands that pass for decimals: 955 beside 1,046 in a file that has decimal commas too."""

import re

import numpy as np

GROUPED = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_HALF_WAY = 1000**0.5  # from one reading of 1,046 to the other


def fractions_in_doubt(numbers: np.ndarray) -> np.ndarray:
    """The fractions, if they would fit the column's whole numbers better as thousands."""
    sizes, none = abs(numbers), np.zeros(len(numbers), bool)
    if not np.fmax.reduce(sizes, initial=0) > _HALF_WAY:
        return none
    whole = np.floor(sizes)
    fractions = sizes > whole
    if not fractions.any() or sizes[fractions].min() < 1:
        return none
    largest = sizes[(sizes == whole) & (sizes < 1000)].max(initial=0)
    return fractions if largest > _HALF_WAY * np.median(sizes[fractions]) else none
