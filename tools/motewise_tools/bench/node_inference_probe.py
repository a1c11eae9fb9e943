"""Measures inference on ulab. Runs on MicroPython, for `motewise bench node`."""

import gc
import json
import time

from motewise.core import arrays_plain, arrays_ulab
from motewise.core.model import Model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BLOCK_BYTES = 16  # the heap hands out whole blocks
_gc: "Any" = gc
_time: "Any" = time
figures: "dict[str, float]" = {}
made: "list[int]" = []  # the size of each array that an operation has returned


class Tallied:
    """An array, or a back end, that notes in `made` each new array that comes from it."""

    def __init__(self, inner: "Any") -> None:
        self.inner = inner

    def __getattr__(self, name: str) -> "Any":
        return _tallying(getattr(self.inner, name))

    def __add__(self, other: "Any") -> "Any":
        return _tallying(lambda a, b: a + b)(self, other)

    def __iadd__(self, other: "Any") -> "Any":
        self.inner += _unwrapped(other)
        return self

    def __sub__(self, other: "Any") -> "Any":
        return _tallying(lambda a, b: a - b)(self, other)

    def __isub__(self, other: "Any") -> "Any":
        self.inner -= _unwrapped(other)
        return self

    def __mul__(self, other: "Any") -> "Any":
        return _tallying(lambda a, b: a * b)(self, other)

    def __imul__(self, other: "Any") -> "Any":
        self.inner *= _unwrapped(other)
        return self


def _tallying(function: "Any") -> "Any":
    def call(*given: "Any") -> "Any":
        plain = [_unwrapped(value) for value in given]
        result = function(*plain)
        if callable(result):
            return _tallying(result)
        if not hasattr(result, "shape"):
            return result
        if not any(result is value for value in plain):
            made.append(result.size)
        return Tallied(result)

    return call


def _unwrapped(value: "Any") -> "Any":
    if isinstance(value, tuple):
        return tuple(map(_unwrapped, value))
    return value.inner if isinstance(value, Tallied) else value


def measure() -> None:
    with open("rows.json") as file:
        rows = json.load(file)
    with open("trained", "rb") as file:
        fast, plain = Model(file, arrays_ulab), Model(file, arrays_plain)
        tallied = Model(file, Tallied(arrays_ulab))
    figures["bytes"], figures["bytes_here"] = max(_allocated(fast, tallied, row) for row in rows)
    # Turn about, and the best of each, so that a busy machine does not favour either.
    turns = [(_ms_each(fast, rows * 10), _ms_each(plain, rows[:20])) for _ in range(5)]
    figures["ulab_ms"] = min(turn[0] for turn in turns)
    figures["plain_ms"] = min(turn[1] for turn in turns)


def _allocated(model: Model, tallied: Model, row: list) -> "tuple[int, int]":
    """Bytes as on a board, and as here. Arrays inside ulab's own functions stay at 8 a float."""
    before = _gc.mem_alloc()
    model.infer(row)
    here = _gc.mem_alloc() - before
    made.clear()
    tallied.infer(row)
    return here - sum(_blocks(8 * size) - _blocks(4 * size) for size in made), here


def _blocks(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES


def _ms_each(model: Model, rows: list) -> float:
    began = _time.ticks_ms()
    for row in rows:
        model.infer(row)
    return _time.ticks_diff(_time.ticks_ms(), began) / len(rows)
