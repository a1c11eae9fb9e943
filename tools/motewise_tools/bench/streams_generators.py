"""The LED and SEA streams, and ways to damage a stream."""

import itertools

import numpy as np

NOISE = 0.1
SEGMENTS = "1110111 0010010 1011101 1011011 0111010 1101011 1101111 1010010 1111111 1111011"
LIT = np.array([[segment == "1" for segment in digit] for digit in SEGMENTS.split()])
PLACES = ("start", "middle", "end")


def led(rng: np.random.Generator, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Breiman's display: seven unreliable segments, and then irrelevant columns."""
    digits = rng.integers(0, 10, rows)
    x = rng.integers(0, 2, (rows, columns), np.uint8).astype(float)
    x[:, :7] = LIT[digits] ^ (rng.random((rows, 7)) < NOISE)
    return x, digits


def sea(rng: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Street and Kim's first concept: is the sum of the first two columns at most 8?"""
    x = 10 * rng.random((rows, 3))
    return x, ((x[:, 0] + x[:, 1] <= 8) ^ (rng.random(rows) < NOISE)).astype(int)


def led_limit(missing: float) -> float:
    """The accuracy of the best possible classifier, summed over all that the display can show."""
    total = 0.0
    for shown in itertools.product((0, 1, None), repeat=7):
        chances = [
            np.full(10, missing)
            if value is None
            else (1 - missing) * np.where(lit == value, 1 - NOISE, NOISE)
            for value, lit in zip(shown, LIT.T, strict=True)
        ]
        total += float(np.prod(chances, axis=0).max()) / 10
    return total


def third(place: str, rows: int) -> slice:
    index = PLACES.index(place)
    return slice(index * rows // 3, (index + 1) * rows // 3)


def with_gaps(rng: np.random.Generator, x: np.ndarray, share: float, part: slice) -> np.ndarray:
    damaged = x.copy()
    damaged[part][rng.random(damaged[part].shape, np.float32) < share] = np.nan
    return damaged
