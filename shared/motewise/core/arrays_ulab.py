"""Array operations on ulab."""

from ulab import numpy as np

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

join, total, top, bottom = np.concatenate, np.sum, np.max, np.min
at_least, at_most = np.maximum, np.minimum
vector = np.array
tolist = list


def table(values: "object", width: int) -> "np.ndarray":
    flat = vector(values)
    return flat.reshape((len(flat) // width, width))


def like(constant: "np.ndarray", x: "np.ndarray") -> "np.ndarray":
    return constant


def pick(v: "np.ndarray", index: int) -> float:
    return v[index]


def exp(v: "np.ndarray") -> "np.ndarray":
    return np.exp(v, out=v)


def log(v: "np.ndarray") -> "np.ndarray":
    return np.log(v, out=v)


def fold(rows: "np.ndarray") -> "np.ndarray":
    return np.sum(rows, axis=0)


def layer(weights: bytes, inputs: int, scale: float, bias: "np.ndarray") -> "Callable":
    # The weights stay 16-bit in memory; with no offset, the array keeps its buffer alive.
    matrix = np.frombuffer(weights, dtype=np.int16).reshape((len(bias), inputs))
    factor = vector([scale])  # or ulab would make this array anew for each product
    offsets = bias if np.any(bias) else None

    def apply(x: "np.ndarray") -> "np.ndarray":
        out = np.dot(matrix, x)
        out *= factor
        if offsets is not None:
            out += offsets
        return out

    return apply
