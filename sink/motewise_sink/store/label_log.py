"""The actions that gave or cleared labels, each summed up, and how much of each still stands.

An import can have 100,000 rows, so they are fetched as one text and handled as arrays. That passes
their checksums by: a damaged row can falsify a sum, until the labels' copy has mended it.
"""

from typing import Literal, NamedTuple

import msgspec
import numpy as np

from motewise_sink.store.actions import LAST_GIVING, last_giving
from motewise_sink.store.reader import StoreReader


class Labelled(NamedTuple):
    """`undo` and `redo` take its `action`. Of a clearing, what stands is the cleared time.

    Of an undone one, it is what a redo would bring back.
    """

    action: int
    kind: Literal["label", "clear", "end"]
    start: float
    end: float
    names: list[str]
    stretches: int
    given_s: float
    standing_s: float  # after endings and later labels, with any part that is still to come
    stands_until: float | None
    origin: str
    made: float
    undone: bool


class _Given(NamedTuple):
    entry: Labelled  # with nothing standing
    times: np.ndarray  # of each row: start, end and reach, in milliseconds


def latest(store: StoreReader, zone: str, count: int) -> list[Labelled]:
    """Newest first. Only a later action can cover one, so the older ones are not read."""
    query = "SELECT id, labels_of FROM actions WHERE +zone = ? AND labels_of = id ORDER BY id DESC"
    given: list[_Given] = []
    with store.passing_over_damage():
        for action, _ in store.db.execute(f"{query} LIMIT ?", (zone, count)).fetchall():
            if one := _read(store, zone, action):
                given.append(one)
    if not given:
        return []
    edges = np.unique(np.concatenate([one.times.ravel() for one in given]))
    hidden, log = np.zeros(len(edges), bool), []  # the pieces between the edges
    for entry, times in given:
        starts, ends, reaches = edges.searchsorted(times.T)
        own = _pieces(starts, ends)
        stands = own[~hidden[own]]
        given_s, standing_s = (int((edges[i + 1] - edges[i]).sum()) / 1000 for i in (own, stands))
        until = int(edges[stands[-1] + 1]) / 1000 if len(stands) else None
        log.append(entry._replace(given_s=given_s, standing_s=standing_s, stands_until=until))
        if not entry.undone:
            hidden[_pieces(starts, reaches)] = True
    return log


def _read(store: StoreReader, zone: str, action: int) -> _Given | None:
    if (last := last_giving(store, zone, action)) is None:
        return None
    *_, origin, made, _, undone = last
    millis = " || ',' || ".join(
        f"CAST({at} * 1000 + 0.5 AS INT)" for at in ("start", "end", "reach")
    )
    text, named = store.db.execute(
        f"SELECT group_concat({millis}), json_group_array(DISTINCT CAST(name AS TEXT))"
        f" FROM labels {LAST_GIVING}",
        (action, zone, undone),
    ).fetchone()
    times = np.fromstring(text, np.int64, sep=",").reshape(-1, 3)
    start, end = int(times[:, 0].min()) / 1000, int(times[:, 1].max()) / 1000
    names = sorted(filter(None, msgspec.json.decode(named)))
    entry = Labelled(
        action=action,
        kind="label" if names else "clear" if start < end else "end",
        start=start,
        end=end,
        names=names,
        stretches=len(times),
        given_s=0,
        standing_s=0,
        stands_until=None,
        origin=origin,
        made=made,
        undone=bool(undone),
    )
    return _Given(entry, times)


def _pieces(firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The whole numbers that lie in any of the ranges, in order."""
    low, stops = firsts.min(), np.maximum(firsts, stops)
    closed = np.bincount(stops - low)
    opened = np.bincount(firsts - low, minlength=len(closed))
    return low + np.flatnonzero(np.cumsum(opened - closed))
