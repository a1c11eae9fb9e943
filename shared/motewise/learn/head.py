"""The layers that turn a completed row and the radial units' votes into class scores."""

import numpy as np

from motewise.core.arrays_numpy import Layer

BATCH = 256
RATE = 0.02
DECAY = 0.02
VOTE_WEIGHT = 0.5


def fit_head(
    row: np.ndarray,
    direct: np.ndarray,
    truth: np.ndarray,
    units: int,
    steps: int,
    rng: np.random.Generator,
) -> tuple[Layer, Layer]:
    """Minimise log loss with AdamW, from a start that answers with the votes alone.

    The arguments are features by rows, in random order; `truth` is one-hot, and the votes are the
    last features of `direct`.
    """
    classes, count = truth.shape
    ones = np.ones((1, count), np.float32)
    row, direct = np.concatenate((row, ones)).T.copy(), np.concatenate((direct, ones)).T.copy()
    shapes = (row.shape[1], units), (units + direct.shape[1], classes)
    weights, (hidden, output) = _packed(shapes)
    gradient, (hidden_gradient, output_gradient) = _packed(shapes)
    hidden[:] = rng.standard_normal(hidden.shape) / len(hidden) ** 0.5
    output[-1 - classes : -1] = VOTE_WEIGHT * np.eye(classes)
    start, mean, square = weights * 0, weights * 0, weights * 0
    start[hidden.size :] = output.ravel()
    for step in range(1, steps + 1):
        first = rng.integers(max(1, count - BATCH))
        batch = slice(first, first + BATCH)
        active = np.maximum(row[batch] @ hidden, 0)
        scores = output[:units].T @ active.T + output[units:].T @ direct[batch].T
        errors = np.exp((scores - scores.max(0)).clip(-30))
        errors /= errors.sum(0)
        errors = (errors - truth[:, batch]).T
        np.matmul(active.T, errors, out=output_gradient[:units])
        np.matmul(direct[batch].T, errors, out=output_gradient[units:])
        np.matmul(row[batch].T, (errors @ output[:units].T) * (active > 0), out=hidden_gradient)
        gradient += 1e-9  # or idle weights' averages decay into slow subnormal numbers
        mean += 0.1 * (gradient - mean)
        square += max(0.01, 1 / step) * (gradient * gradient - square)
        rate = RATE * (1 - (step - 1) / steps)
        weights -= rate * (mean / (np.sqrt(square) + 1e-2) + DECAY * (weights - start))
    return Layer(hidden[:-1].T, hidden[-1]), Layer(output[:-1].T, output[-1])


def _packed(shapes: tuple) -> tuple[np.ndarray, list[np.ndarray]]:
    """Matrices that are views of one vector, so that one update serves them all."""
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    flat = np.zeros(ends[-1], np.float32)
    return flat, [p.reshape(s) for p, s in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
