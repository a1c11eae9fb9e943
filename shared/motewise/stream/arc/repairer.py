"""ARC's sliding window, and when it trains."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from motewise.core.errors import InputError
from motewise.stream.arc import filling
from motewise.stream.arc.channels import NOTES, new_channels
from motewise.stream.arc.features import Moments, means
from motewise.stream.arc.predictors import FACTORIES, PREDICTORS
from motewise.stream.arc.screening import screen
from motewise.stream.readings import as_rows, nominal_columns

MAX_CHANNELS = 1024
MAX_WINDOW = 100_000
FIRST_TRAINING = 32  # rows; reviews then come at doubling intervals
YOUTH = 8  # windows, during which each one is reviewed and trained on
REST = 4  # windows between later reviews
FOLDS = 4  # a rehearsal hides this share of the channels at a time
PARTNERSHIP = 0.7  # the least correlation
EXPLAINED = 0.9  # of the variance, by the principal components that rank the channels


class Arc:
    """Repairs a stream of rows, each from itself and earlier rows alone.

    `sources[i]` names the source of channel i; by default each channel is its own. The predictor
    is trained on the last `window` rows, and again when its error grows by the share `tolerance`.
    With `cautious` it is used only where, and as far as, it beats repeating the last value.
    `treat` is the share of the channels, best ranked first, whose gaps are filled. Different
    values of `stagger` keep ARCs that start together from all training on the same row.
    """

    def __init__(
        self,
        channels: int,
        *,
        nominal: Iterable[int] | None = (),
        sources: Sequence[int] | None = None,
        predictor: str = "auto",
        window: int = 256,
        cautious: bool = True,
        tolerance: float = 0.1,
        treat: float = 1.0,
        stagger: int = 0,
    ) -> None:
        _check_settings(channels, sources, predictor, window, tolerance, treat)
        self.trainings = 0
        self._cautious, self._tolerance, self._treat = cautious, tolerance, treat
        self._nominal = np.isin(np.arange(channels), nominal_columns(nominal, channels))
        names, owners = np.unique(range(channels) if sources is None else sources, False, True)
        self._channels = new_channels(owners, self._nominal)
        self._by_source = np.zeros(len(names), np.bool_)
        self._predictor = FACTORIES[predictor](self._nominal)
        self._records = filling.new_records(self._nominal)
        self._weights = np.zeros_like(self._records["weights"])
        if not cautious:
            self._weights[:] = filling.PREDICTOR_ALONE
        self._window = np.full((window, channels), np.nan)
        self._seen = self._reviewed = self._reviews = 0
        self._next_review = FIRST_TRAINING + stagger % FIRST_TRAINING
        self._lowest_error = math.inf
        self._space_for_one = _working_space(1, channels)

    def repair(self, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        """The rows with gaps filled and outliers replaced, and a mark for each value."""
        values = as_rows(rows).copy()
        if values.shape[1] != len(self._channels):
            raise InputError(f"expected {len(self._channels)} channels, not {values.shape[1]}")
        marks = np.empty(values.shape, np.uint8)
        if len(values) == 1:
            self._repair(values, marks, *self._space_for_one)
            return values, marks
        start = 0
        while start < len(values):
            stop = min(len(values), start + self._next_review - self._seen)
            space = _working_space(stop - start, len(self._channels))
            self._repair(values[start:stop], marks[start:stop], *space)
            start = stop
        return values, marks

    def ranking(self) -> np.ndarray:
        """Channel numbers, by their part in the principal components of the window."""
        _, deviation, correlation = Moments(self._window).summary()
        variances, components = np.linalg.eigh(correlation * (deviation > 0))
        leading = variances.cumsum() > (1 - EXPLAINED) * variances.sum()
        importance = components[:, leading] ** 2 @ variances[leading] ** 2
        return np.argsort(-importance, kind="stable")

    def _repair(
        self, values: np.ndarray, marks: np.ndarray, pairs: np.ndarray, notes: np.ndarray
    ) -> None:
        channels, flags, window = self._channels, self._by_source, self._window
        if screen(channels, flags, window, self._seen, values, marks, pairs, notes):
            if self.trainings:
                self._predictor.complete(pairs)
            filling.fill(channels, flags, self._weights, len(window), values, marks, pairs, notes)
        self._seen += len(values)
        if self._seen == self._next_review:
            self._review()

    def _review(self) -> None:
        """Test the predictor on rows that it has not seen, and train it if it needs that."""
        size, rested = len(self._window), self._seen - self._reviewed
        rows = self._window.take(np.arange(max(0, self._seen - size), self._seen) % size, 0)
        error = self._rehearse(rows, max(0, len(rows) - rested)) if self.trainings else math.inf
        young = self._seen <= YOUTH * size
        if young or error > (1 + self._tolerance) * self._lowest_error:
            self._train(rows)
        # The mark creeps up, so that a stream which has grown harder is not retrained for ever.
        self._lowest_error = min(error, 1.02 * self._lowest_error + 1e-4)
        rest = min(self._seen, size) if young else REST * size
        self._reviews += 1
        self._reviewed, self._next_review = self._seen, self._seen + rest

    def _train(self, rows: np.ndarray) -> None:
        self._predictor.fit(rows)
        self.trainings += 1
        sources = self._channels["source"]
        likeness = np.abs(Moments(rows).summary()[2]) * (sources[:, None] != sources)
        close = likeness.max(1) >= PARTNERSHIP
        self._channels["partner"][close] = likeness.argmax(1)[close]
        if self._treat < 1:
            places = np.argsort(self.ranking())
            self._channels["treated"] = places < math.ceil(self._treat * len(places))

    def _rehearse(self, rows: np.ndarray, first: int) -> float:
        """Hide each reading in turn, now with its whole source and now without."""
        groups = self._channels["source"] if self._reviews % 2 else np.arange(rows.shape[1])
        folds = np.random.default_rng(self._reviews).permutation(groups.max() + 1)[groups] % FOLDS
        estimates, levels = np.empty_like(rows), np.empty_like(rows)
        for fold in range(folds.max() + 1):
            shown = np.where(folds == fold, np.nan, rows)
            predicted = shown.copy()
            self._predictor.complete(predicted)
            np.copyto(estimates, predicted, where=folds == fold)
            filling.rehearse(
                self._channels,
                self._by_source,
                self._records,
                rows,
                shown,
                predicted,
                first,
                levels,
            )
        if self._cautious:
            self._weights = filling.refit(self._records, self._nominal)
        return _relative_error(rows[first:], estimates[first:], self._nominal)


def _working_space(rows: int, channels: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty((2 * rows, channels)), np.empty((rows, len(NOTES), channels))


def _relative_error(truth: np.ndarray, estimates: np.ndarray, nominal: np.ndarray) -> float:
    """The mean over channels of the error, against that of knowing only the window's spread."""
    known = ~np.isnan(truth)
    if (known.any(0) & np.isnan(estimates).all(0)).any():
        return math.inf  # a channel has come to life
    errors = means(
        np.where(known, np.where(nominal, truth != estimates, abs(truth - estimates)), np.nan)
    )
    spread = np.where(nominal, 1.0, means(abs(truth - means(truth))))
    relative = errors / (spread + 1e-9 * np.abs(means(truth)) + 1e-30)
    return float(relative[known.any(0)].clip(0, 2).sum() / max(1, known.any(0).sum()))


def _check_settings(
    channels: int,
    sources: Sequence[int] | None,
    predictor: str,
    window: int,
    tolerance: float,
    treat: float,
) -> None:
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"ARC takes 1 to {MAX_CHANNELS} channels, not {channels}")
    if sources is not None and len(sources) != channels:
        raise InputError(f"sources must name one source for each of the {channels} channels")
    if predictor not in PREDICTORS:
        raise InputError(f"unknown predictor {predictor!r}; choose from {', '.join(PREDICTORS)}")
    if not FIRST_TRAINING <= window <= MAX_WINDOW:
        raise InputError(f"window must be {FIRST_TRAINING} to {MAX_WINDOW:,} rows, not {window}")
    if not tolerance >= 0:
        raise InputError(f"tolerance must be 0 or more, not {tolerance}")
    if not 0 < treat <= 1:
        raise InputError(f"treat must be above 0 and at most 1, not {treat}")
