"""Labels that overlap, flattened so that the newer one wins."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from motewise.stream.labels import Label


class Timeline:
    """A step function from time to a class name or None."""

    def __init__(self) -> None:
        self._edges: list[float] = []
        self._names: list[str | None] = [None]  # before the first edge, then after each

    def at(self, time: float) -> str | None:
        return self._names[bisect_right(self._edges, time)]

    def paint(self, start: float, end: float, name: str | None) -> None:
        if start >= end:
            return
        low, high = bisect_left(self._edges, start), bisect_right(self._edges, end)
        before, after = self._names[low], self._names[high]
        steps = [(start, name)] * (name != before) + [(end, after)] * (name != after)
        self._edges[low:high] = [edge for edge, _ in steps]
        self._names[low + 1 : high + 1] = [name for _, name in steps]

    def pieces(self, start: float, end: float) -> Iterator[tuple[float, float, str | None]]:
        """Every stretch from `start` to `end`, labelled or not."""
        low, high = bisect_right(self._edges, start), bisect_left(self._edges, end)
        edges = [start, *self._edges[low:high], end]
        return zip(edges, edges[1:], self._names[low : high + 1], strict=False)

    def labels(self, start: float, end: float) -> list[Label]:
        return [Label(a, b, name) for a, b, name in self.pieces(start, end) if name is not None]
