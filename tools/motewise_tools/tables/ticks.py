"""Which rows of a long-form table belong to one tick."""

import numpy as np
import pandas as pd


def find_ticks(
    streams: np.ndarray, seconds: np.ndarray | None, recordings: np.ndarray, length: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's tick, counted from 0 in time order, and the rows in that order."""
    if seconds is None:
        seconds = _turns(streams, recordings)
    # A stream may speak twice within its clock's resolution.
    repeat = pd.Series(streams).groupby([recordings, seconds, streams]).cumcount().to_numpy()
    order = np.lexsort((repeat, seconds, recordings))
    streams, seconds = streams[order], seconds[order]
    breaks = _changes(recordings[order])
    moments = breaks | _changes(seconds) | _changes(repeat[order])
    if length:
        starts = breaks | _changes(np.floor(seconds / length + 1e-6))
    elif moments.sum() <= 0.6 * len(order):  # the nodes share their time stamps
        starts = moments
    else:
        starts = _rounds(streams, seconds, moments, breaks)
    ticks = np.empty(len(order), dtype=np.intp)
    ticks[order] = np.cumsum(starts) - 1
    return ticks, order


def _changes(values: np.ndarray) -> np.ndarray:
    return np.r_[True, values[1:] != values[:-1]]


def _turns(streams: np.ndarray, recordings: np.ndarray) -> np.ndarray:
    """Stand-in times: a node's nth row is tick n if nodes come in blocks, else file order."""
    blocks = (_changes(streams) | _changes(recordings)).sum()
    by_stream = pd.Series(streams).groupby([recordings, streams])
    if blocks == by_stream.ngroups:
        return by_stream.cumcount().to_numpy(dtype=float)
    return np.arange(len(streams), dtype=float)


def _rounds(
    streams: np.ndarray, seconds: np.ndarray, moments: np.ndarray, breaks: np.ndarray
) -> np.ndarray:
    """For free-running nodes, a tick ends when one speaks again or the quickest is due to."""
    earlier = pd.Series(np.arange(len(streams))).groupby(streams).shift(fill_value=-1).to_numpy()
    period = pd.Series(seconds).groupby(streams).diff().groupby(streams).median().min()
    longest = 0.99 * period if period > 0 else np.inf
    firsts = np.flatnonzero(moments)
    last_heard = np.maximum.reduceat(earlier, firsts)
    starts = np.zeros(len(streams), dtype=bool)
    start, deadline = 0, -np.inf
    columns = (firsts, seconds[firsts], last_heard, breaks[firsts])
    for row, time, heard, is_break in zip(*(c.tolist() for c in columns), strict=True):
        if is_break or heard >= start or time >= deadline:
            starts[row], start, deadline = True, row, time + longest
    return starts
