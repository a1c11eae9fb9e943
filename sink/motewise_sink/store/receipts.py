"""Sets of sequence numbers, kept as the sorted edges of their runs: [first, last + 1, ...]."""

from bisect import bisect_right
from collections.abc import Iterable

MAX_RUNS = 4096  # past this the oldest run is forgotten; a node's outbox leaves a few


def include(edges: list[int], seq: int) -> bool:
    """Add `seq` to the set. Returns whether it was new."""
    if edges and edges[-1] == seq:
        edges[-1] += 1
        return True
    place = bisect_right(edges, seq)
    if place % 2:
        return False
    joins_left = place > 0 and edges[place - 1] == seq
    joins_right = place < len(edges) and edges[place] == seq + 1
    own = [seq] * (not joins_left) + [seq + 1] * (not joins_right)
    edges[place - joins_left : place + joins_right] = own
    del edges[: -2 * MAX_RUNS]
    return True


def runs(seqs: Iterable[int]) -> list[list[int]]:
    """The numbers as [first, last] ranges."""
    found: list[list[int]] = []
    for seq in sorted(seqs):
        if found and seq <= found[-1][1] + 1:
            found[-1][1] = seq
        else:
            found.append([seq, seq])
    return found
