"""The tree as its users see it: labels, late columns, and the loop around the kernel."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from motewise.core.errors import InputError
from motewise.stream.readings import as_rows, nominal_columns
from motewise.stream.tree import growth, kernels, rules, saving
from motewise.stream.tree.arrays import FIRST_LEAF, slots_used
from motewise.stream.tree.splits import find_split

MAX_CLASSES = 255  # a class's code is one byte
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
        codes = self._learn(x, y)
        return self.classes_.take(codes)

    def learn(self, x: Any, y: Any) -> None:
        self._learn(x, y)

    def predict_proba(self, x: Any) -> np.ndarray:
        """Rows by `classes_`. Columns that the tree has not learned from are ignored."""
        rows = self._fit_width(as_rows(x))
        proba = np.empty((len(rows), len(self._codes)))
        if self._codes:
            kernels.run(self._tree, rows, b"", 0, _NO_ANSWERS, proba)
        return proba

    def rules(self, channel_names: Sequence[str] = ()) -> list[str]:
        """One sentence for each leaf, the busiest first."""
        unnamed = range(len(channel_names), len(self._tree.columns))
        names = [*channel_names, *(f"column {column}" for column in unnamed)]
        return rules.describe(self._tree, list(self._codes), names)

    def to_bytes(self) -> bytes:
        contents = saving.Contents(self._tree, list(self._codes), self.nominal, self.max_bytes)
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
        labels = y.tolist() if hasattr(y, "tolist") else y
        if not hasattr(labels, "__len__") or isinstance(labels, str) or len(labels) != len(rows):
            raise InputError(f"expected a label for each of the {len(rows)} rows")
        unseen: list[Hashable] = []
        try:
            codes = bytes(map(self._codes.__getitem__, labels))
        except (KeyError, TypeError):
            codes, unseen = self._encode_with_new_classes(labels)
        if rows.shape[1] != len(self._tree.columns):
            self._add_columns(rows.shape[1])
            rows = self._fit_width(rows)
        best, done = np.empty(len(rows), np.intp), 0
        while done < len(rows):
            done, need, column = kernels.run(self._tree, rows, codes, done, best, self._votes)
            if need == kernels.DONE:
                break
            if need == kernels.NEW_CLASS:
                self._tree = growth.add_class(self._tree, self.max_bytes)
                self._name_classes([*self._codes, unseen.pop(0)])
            elif need == kernels.NEW_CATEGORY:
                value = rows[done, column]
                self._tree = growth.add_category(self._tree, self.max_bytes, column, value)
            elif need == kernels.DRIFT:
                growth.start_over(self._tree)
            else:
                while (choice := find_split(self._tree))[0]:
                    self._tree = growth.split(self._tree, self.max_bytes, *choice)
        return best

    def _encode_with_new_classes(self, labels: Any) -> tuple[bytes, list[Hashable]]:
        try:
            unseen = [label for label in dict.fromkeys(labels) if label not in self._codes]
        except TypeError as error:
            raise InputError(f"a label must be text, a number or a tuple: {error}") from None
        unseen = [label.item() if isinstance(label, np.generic) else label for label in unseen]
        if any(label is None or (label != label) is not False for label in unseen):
            raise InputError("a label is missing; leave unlabelled rows out")
        codes = {label: code for code, label in enumerate([*self._codes, *unseen])}
        if len(codes) > MAX_CLASSES:
            raise InputError(f"{len(codes)} different labels; a tree takes at most {MAX_CLASSES}")
        return bytes(map(codes.__getitem__, labels)), unseen

    def _name_classes(self, classes: list[Hashable]) -> None:
        self._codes = {label: code for code, label in enumerate(classes)}
        self._votes = np.empty((1, len(classes)))
        kinds = set(map(type, classes))
        plain = len(kinds) == 1 and kinds <= {str, int, float, bool}
        self.classes_ = np.array(classes) if plain else np.fromiter(classes, object)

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
