"""A tree as bytes: sealed MessagePack."""

from collections.abc import Hashable
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from motewise.core.errors import InputError
from motewise.stream.sealed import Seal
from motewise.stream.tree.arrays import (
    FIRST_LEAF,
    MAX_CATEGORIES,
    NUMERIC,
    SQUARES,
    SUM,
    Arrays,
    allocate,
    dimensions,
    slots_used,
    widths,
)

VERSION = 1
SEAL = Seal("tree", b"MWHT", VERSION)
MAX_NUMBER = 1e100  # more than learning ever leaves, and its square does not overflow

Count = Annotated[int, msgspec.Meta(ge=0)]


class Contents(NamedTuple):
    tree: Arrays
    classes: list[Hashable]
    nominal: list[int]
    max_bytes: int


class _Body(msgspec.Struct):
    classes: list[Any]
    nominal: list[Count]
    max_bytes: Count
    dimensions: tuple[Count, Count, Count, Count]
    arrays: list[bytes]


def encode(contents: Contents) -> bytes:
    tree, classes, nominal, max_bytes = contents
    for label in classes:
        if not _is_storable(label):
            raise InputError(f"cannot save the class {label!r}: use text, numbers or tuples")
    stored = [array.tobytes() for array in tree]
    body = msgspec.msgpack.encode(_Body(classes, nominal, max_bytes, dimensions(tree), stored))
    return SEAL.wrap(body)


def decode(data: bytes) -> Contents:
    body = SEAL.unwrap(bytes(data))
    try:
        return _unpack(msgspec.msgpack.decode(body, type=_Body))
    except (ValueError, RecursionError) as error:
        raise InputError(f"the saved tree is damaged ({error})") from None


def _is_storable(label: Any) -> bool:
    if type(label) is tuple:
        return all(map(_is_storable, label))
    if type(label) is int:
        return -(2**63) <= label < 2**64
    return label is None or type(label) in (str, float, bool, bytes)


def _restore(label: Any) -> Any:
    return tuple(map(_restore, label)) if isinstance(label, list) else label


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"bad {what}")


def _unpack(body: _Body) -> Contents:
    slots, count, _, cells = body.dimensions
    size = sum(map(len, body.arrays))
    _require(max(body.dimensions) <= size and slots * count * cells <= size, "dimensions")
    tree = allocate(*body.dimensions)
    for array, stored in zip(tree, body.arrays, strict=True):
        array[...] = np.frombuffer(stored, array.dtype).reshape(array.shape)
    classes = [_restore(label) for label in body.classes]
    _require(all(map(_is_storable, classes)) and len(set(classes)) == len(classes), "classes")
    _require(len(classes) == count and FIRST_LEAF < slots_used(tree) <= slots, "sizes")
    _check_columns(tree, cells)
    _check_splits(tree)
    _check_numbers(tree)
    return Contents(tree, classes, body.nominal, body.max_bytes)


def _check_columns(tree: Arrays, cells: int) -> None:
    """The kernels check no index, so each one that they follow is checked here."""
    kinds = tree.columns["categories"]
    _require(((kinds >= NUMERIC) & (kinds <= MAX_CATEGORIES)).all(), "categories")
    nominal = tree.columns[kinds != NUMERIC]
    in_use = nominal["lowest"] <= nominal["highest"]
    sound = (nominal["categories"] > 0) & (nominal["origin"] == nominal["lowest"])
    _require((sound | ~in_use).all(), "categories")
    edges = np.cumsum([1, *widths(tree)])
    _require(np.array_equal(edges, [*tree.columns["start"], cells]), "columns")


def _check_splits(tree: Arrays) -> None:
    used = slots_used(tree)
    splits = tree.splits[: used - FIRST_LEAF - 1]
    _require((splits["column"] < len(tree.columns)).all(), "split column")
    standing = splits["branch"].tolist()
    parents = {child: pair for pair in standing for child in pair}
    for number in reversed(range(len(standing))):  # undo them, newest first
        kept, gone = standing[number]
        _require(gone == -(number + FIRST_LEAF + 1) and gone < kept <= -FIRST_LEAF, "branches")
        if number:
            _require(number in parents, "branches")
            parents[number][parents[number].index(number)] = kept


def _check_numbers(tree: Arrays) -> None:
    numeric = tree.columns["start"][tree.columns["categories"] == NUMERIC]
    amounts = [np.delete(tree.stats, [*numeric + SUM, *numeric + SQUARES], axis=2)]
    for table in (tree.leaves, tree.records, tree.stream):
        amounts += [table[field] for field in table.dtype.names or ()]
    signed = [tree.stats, tree.terms, tree.categories, tree.splits["low"], tree.splits["high"]]
    signed += [tree.columns[field] for field in ("origin", "lowest", "highest")]
    _require(all((abs(array) < MAX_NUMBER).all() for array in amounts + signed), "numbers")
    _require(all((array >= 0).all() for array in amounts), "counts")
