"""Array operations on numpy. A vector may have a second axis, along which lie many rows."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np


class Layer:
    def __init__(self, weights: np.ndarray, bias: np.ndarray) -> None:
        self.weights = weights
        self.bias = bias

    def __call__(self, x: np.ndarray) -> np.ndarray:
        out = self.weights.dot(x)
        out += self.bias if x.ndim == 1 else self.bias[:, None]
        return out


class Numpy:
    """With `float32`, it computes in a board's precision."""

    join = staticmethod(np.concatenate)
    tolist = staticmethod(np.ndarray.tolist)
    pick = staticmethod(np.ndarray.__getitem__)
    exp, log, at_least, at_most = np.exp, np.log, np.maximum, np.minimum
    fold = total = staticmethod(np.add.reduce)

    def __init__(self, dtype: type = np.float64) -> None:
        self.dtype = dtype

    def vector(self, values: Any) -> np.ndarray:
        return np.array(values, self.dtype)

    def table(self, values: Iterable[float], width: int) -> np.ndarray:
        return self.vector(values).reshape(-1, width)

    def layer(self, weights: bytes, inputs: int, scale: float, bias: np.ndarray) -> Callable:
        return Layer(self.vector(np.frombuffer(weights, "<i2").reshape(-1, inputs) * scale), bias)

    @staticmethod
    def like(constant: np.ndarray, x: np.ndarray) -> np.ndarray:
        return constant if x.ndim == 1 else constant[..., None]

    @staticmethod
    def top(v: np.ndarray) -> np.ndarray:
        return v[v.argmax()] if v.ndim == 1 else v.max(0)  # argmax starts far sooner than max

    @staticmethod
    def bottom(v: np.ndarray) -> np.ndarray:
        return v[v.argmin()] if v.ndim == 1 else v.min(0)
