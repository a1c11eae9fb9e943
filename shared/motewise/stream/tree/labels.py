"""Labels of any hashable kind, as the one-byte codes that the kernel reads."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from motewise.core.errors import InputError

MAX_CLASSES = UNKNOWN = 255
MANY = 100  # labels, past which array operations beat a dictionary


class Classes:
    """The classes met so far, in order of appearance."""

    def __init__(self, labels: list[Hashable]) -> None:
        self.labels = labels
        self._codes = {label: code for code, label in enumerate(labels)}
        kinds = set(map(type, labels))
        plain = len(kinds) == 1 and kinds <= {str, int, float, bool}
        self.array = np.array(labels) if plain else np.fromiter(labels, object)
        if self.array.tolist() != labels:  # numpy rounds huge integers and strips NULs from text
            self.array = np.fromiter(labels, object)
        self._by_byte = bytes(self._codes.get(byte, UNKNOWN) for byte in range(256))

    def encode(self, y: Any, rows: int) -> tuple[bytes, list[Hashable]]:
        """A code for each label, and the new classes, whose codes follow those of the known."""
        if not hasattr(y, "__len__") or isinstance(y, str) or len(y) != rows:
            raise InputError(f"expected a label for each of the {rows} rows")
        if rows > MANY and _is_whole_numbers(y) and 0 <= np.bitwise_or.reduce(y) <= 255:
            codes = y.astype(np.uint8).tobytes().translate(self._by_byte)
            if UNKNOWN not in codes:
                return codes, []
        labels = y.tolist() if hasattr(y, "tolist") else y
        try:
            return bytes(map(self._codes.__getitem__, labels)), []
        except (KeyError, TypeError):
            return self._encode_new(labels)

    def _encode_new(self, labels: Any) -> tuple[bytes, list[Hashable]]:
        try:
            new = [label for label in dict.fromkeys(labels) if label not in self._codes]
        except TypeError as error:
            raise InputError(f"a label must be text, a number or a tuple: {error}") from None
        new = [label.item() if isinstance(label, np.generic) else label for label in new]
        if any(label is None or (label != label) is not False for label in new):
            raise InputError("a label is missing; leave unlabelled rows out")
        codes = {label: code for code, label in enumerate(self.labels + new)}
        if len(codes) > MAX_CLASSES:
            raise InputError(f"{len(codes)} different labels; a tree takes at most {MAX_CLASSES}")
        return bytes(map(codes.__getitem__, labels)), new


def _is_whole_numbers(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind in "iub"
