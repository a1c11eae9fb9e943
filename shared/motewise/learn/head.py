"""The small network that turns a completed row into class scores."""

import numpy as np

from motewise.core.arrays_numpy import Layer

BATCH = 256
RATE = 0.02
DROPOUT = 0.3
WHITENING_FLOOR = 0.1


def fit_head(
    row: np.ndarray,
    truth: np.ndarray,
    units: int,
    steps: int,
    decay: float,
    rng: np.random.Generator,
) -> tuple[Layer, Layer]:
    """The hidden and output layers. Rows lie along the last axis, shuffled; `truth` is one-hot."""
    centre, whitener = _whitening(row)
    inputs = np.hstack(((row.T - centre) @ whitener, np.ones((row.shape[1], 1), np.float32)))
    hidden, output = _descend(inputs, truth, units, steps, decay, rng)
    weights = (whitener @ hidden[:-1]).T
    return Layer(weights, hidden[-1] - weights @ centre), Layer(output[:-1].T, output[-1])


def _whitening(row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Descent finds the differences between like channels far sooner once they are uncorrelated."""
    variances, axes = np.linalg.eigh(np.cov(row[:, :4000]))
    gains = (variances + WHITENING_FLOOR) ** -0.5
    gains /= max(np.mean(variances * gains**2), 0.1) ** 0.5
    return row.mean(1), (axes * gains @ axes.T).astype(np.float32)


def _descend(
    inputs: np.ndarray,
    truth: np.ndarray,
    units: int,
    steps: int,
    decay: float,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Minimise log loss by AdamW with dropout. Each matrix ends with its row of biases."""
    classes, count = truth.shape
    shapes = (inputs.shape[1], units), (units + 1, classes)
    weights, (hidden, output) = _packed(shapes)
    gradient, (hidden_gradient, output_gradient) = _packed(shapes)
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    hidden[:] = rng.standard_normal(hidden.shape) / len(hidden) ** 0.5
    kept = (rng.random((4 * BATCH, units)) > DROPOUT) / np.float32(1 - DROPOUT)
    starts = rng.integers((count - BATCH, 3 * BATCH), size=(steps, 2)).tolist()
    for step, (first, dropout) in enumerate(starts):
        batch = slice(first, first + BATCH)
        active = inputs[batch] @ hidden
        gates = (active > 0) * kept[dropout : dropout + BATCH]
        active *= gates
        scores = output[:-1].T @ active.T + output[-1:].T
        errors = np.exp(np.maximum(scores - scores.max(0), -30))
        errors = (errors / errors.sum(0) - truth[:, batch]).T
        np.matmul(active.T, errors, out=output_gradient[:-1])
        errors.sum(0, out=output_gradient[-1])
        np.matmul(inputs[batch].T, errors @ output[:-1].T * gates, out=hidden_gradient)
        gradient += 1e-9  # or idle weights' averages decay into slow subnormal numbers
        mean += 0.1 * (gradient - mean)
        square += max(0.01, 1 / (step + 1)) * (gradient * gradient - square)
        rate = RATE * (1 - step / steps)
        weights -= rate * (mean / (np.sqrt(square) + 1e-2) + decay * weights)
    return [hidden, output]


def _packed(shapes: tuple) -> tuple[np.ndarray, list[np.ndarray]]:
    """Matrices that are views of one vector, so that one update serves them all."""
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    flat = np.zeros(ends[-1], np.float32)
    return flat, [p.reshape(s) for p, s in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
