"""The tree as its users see it: labels, late columns, and the loop around the kernel."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from motewise.core.errors import InputError
from motewise.stream.readings import as_rows, nominal_columns
from motewise.stream.tree import growth, kernels, rules, saving
from motewise.stream.tree.arrays import FIRST_LEAF, slots_used
from motewise.stream.tree.labels import Classes
from motewise.stream.tree.rules import Units
from motewise.stream.tree.splits import find_split

MAX_COLUMNS = 100_000
_NO_ANSWERS = np.empty(0, np.intp)


class HoeffdingTree:
    """A classifier that learns from each row once. NaN is a gap.

    `nominal` lists the columns whose values are codes rather than amounts. The tree's arrays
    grow on demand and never pass `max_bytes`. Classes and further columns may appear at any time.
    """

    def __init__(self, nominal: Iterable[int] | None = (), max_bytes: int = 16 << 20) -> None:
        self.nominal = nominal_columns(nominal, MAX_COLUMNS)
        self.max_bytes = int(max_bytes)
        self._tree = growth.seedling()
        self._name_classes([])

    @property
    def n_leaves(self) -> int:
        return slots_used(self._tree) - FIRST_LEAF

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._tree)

    def test_then_train(self, x: Any, y: Any) -> np.ndarray:
        """Each row's class, predicted before that row is learned.

        The first row of a tree's life gets its own label, as there is no other to give.
        """
        codes = self._learn(x, y)  # first, since it may add to classes_
        return self.classes_.take(codes)

    def learn(self, x: Any, y: Any) -> None:
        self._learn(x, y)

    def predict_proba(self, x: Any) -> np.ndarray:
        """Rows by `classes_`. Columns that the tree has not learned from are ignored."""
        rows = self._fit_width(as_rows(x))
        proba = np.empty((len(rows), len(self.classes_)))
        if proba.size:
            kernels.run(tuple(self._tree), rows, b"", 0, _NO_ANSWERS, proba)
        return proba

    def rules(self, channel_names: Sequence[str] = ()) -> list[str]:
        """One sentence for each leaf, the busiest first."""
        unnamed = range(len(channel_names), len(self._tree.columns))
        names = [*channel_names, *(f"column {column}" for column in unnamed)]
        return self.describe(names, self._classes.labels, lambda column, value: value)

    def describe(self, names: Sequence[str], classes: Sequence[object], units: Units) -> list[str]:
        """The rules of a tree that learned codes for its classes, or scaled columns."""
        return rules.describe(self._tree, classes, names, units)

    def to_bytes(self) -> bytes:
        contents = saving.Contents(self._tree, self._classes.labels, self.nominal, self.max_bytes)
        return saving.encode(contents)

    @classmethod
    def from_bytes(cls, data: bytes) -> "HoeffdingTree":
        contents = saving.decode(data)
        tree = cls(contents.nominal, contents.max_bytes)
        tree._tree = contents.tree
        tree._name_classes(contents.classes)
        return tree

    def _learn(self, x: Any, y: Any) -> np.ndarray:
        rows = as_rows(x)
        codes, unseen = self._classes.encode(y, len(rows))
        if rows.shape[1] != len(self._tree.columns):
            self._add_columns(rows.shape[1])
            rows = self._fit_width(rows)
        if unseen and not self._classes.labels:
            self._add_class(unseen.pop(0))
        best, done = np.empty(len(rows), np.intp), 0
        answers: dict[int, int] = {}  # to novel rows, from before the tree made room for them
        while done < len(rows):
            done, need = kernels.run(tuple(self._tree), rows, codes, done, best, self._votes)
            if need == kernels.NOVELTY:
                answers[done] = best[done]
                if codes[done] == len(self.classes_):
                    self._add_class(unseen.pop(0))
                self._tree = growth.admit(self._tree, self.max_bytes, rows[done])
            elif need == kernels.DRIFT:
                growth.start_over(self._tree)
            elif need == kernels.SPLIT_DUE:
                while (choice := find_split(self._tree))[0]:
                    self._tree = growth.split(self._tree, self.max_bytes, *choice)
        for row, answer in answers.items():
            best[row] = answer
        return best

    def _add_class(self, label: Hashable) -> None:
        self._tree = growth.add_class(self._tree, self.max_bytes)
        self._name_classes([*self._classes.labels, label])

    def _name_classes(self, labels: list[Hashable]) -> None:
        self._classes = Classes(labels)
        self._votes = np.empty((1, len(labels)))
        self.classes_ = self._classes.array

    def _add_columns(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise InputError(f"{width:,} columns; a tree takes at most {MAX_COLUMNS:,}")
        nominal = set(self.nominal)
        if added := [column in nominal for column in range(len(self._tree.columns), width)]:
            self._tree = growth.add_columns(self._tree, self.max_bytes, added)

    def _fit_width(self, rows: np.ndarray) -> np.ndarray:
        width = len(self._tree.columns)
        if rows.shape[1] == width:
            return rows
        fitted = np.full((len(rows), width), np.nan)
        fitted[:, : rows.shape[1]] = rows[:, :width]
        return fitted
