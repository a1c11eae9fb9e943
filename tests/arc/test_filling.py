import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motewise.core.errors import InputError
from motewise.stream.arc import FILLED, MEASURED, MISSING, PREDICTORS, Arc
from motewise.stream.arc.gaussian import LEAST_EIGENVALUE, Gaussian

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def related(rng, rows):
    """Three noisy views of one amount, and its sign as the category 7 or 9."""
    amount = rng.normal(size=(rows, 1))
    return np.c_[
        amount * [1, -2, 50] + rng.normal(size=(rows, 3)) * [0.1, 0.2, 5], 8 + np.sign(amount)
    ]


def hide(rng, x, share=0.1):
    return np.where(rng.random(x.shape) < share, np.nan, x)


def test_marks_and_the_first_fills():
    rows = np.array([[1, np.nan], [np.nan, np.nan], [np.inf, 5], [4, np.nan]])
    before = rows.copy()
    values, marks = Arc(2).repair(rows)
    np.testing.assert_equal(values, [[1, np.nan], [1, np.nan], [1, 5], [4, 5]])
    assert marks.tolist() == [
        [MEASURED, MISSING],
        [FILLED, MISSING],
        [FILLED, MEASURED],
        [MEASURED, FILLED],
    ]
    assert marks.dtype == np.uint8
    np.testing.assert_equal(rows, before)


def test_a_channel_silent_for_a_whole_window_is_left_missing(rng):
    x = related(rng, 500)
    x[300:, 0] = np.nan
    marks = Arc(4, window=100).repair(x)[1]
    assert marks[300:, 0].tolist() == [FILLED] * 100 + [MISSING] * 100


def test_the_default_predictor_is_the_conditional_mean(rng):
    x = rng.normal(size=(50_000, 4)) @ rng.normal(size=(4, 4)) + [1e6, 0, -5, 2]
    predictor, row = Gaussian(np.zeros(4, bool)), np.array([[np.nan, 1.0, np.nan, 3.0]])
    predictor.fit(x)
    gaps, covariance = np.isnan(row[0]), np.cov(x.T) + np.diag(LEAST_EIGENVALUE * x.var(0))
    pull = np.linalg.solve(covariance[~gaps][:, ~gaps], (row[0] - x.mean(0))[~gaps])
    expected = x.mean(0)[gaps] + covariance[gaps][:, ~gaps] @ pull
    predictor.complete(row)
    assert row[0, gaps] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("predictor", [name for name in PREDICTORS if name != "mean"])
def test_each_predictor_uses_the_other_channels(rng, predictor):
    x = related(rng, 1500)
    values, marks = Arc(4, nominal=[3], predictor=predictor).repair(hide(rng, x))
    errors = np.where(marks == FILLED, abs(values - x), np.nan)[500:]
    assert (np.nanmean(errors, 0) < 0.35 * x.std(0)).all()  # the mean would give 0.8
    assert set(values[500:, 3]) == {7, 9}


def test_the_mean_predictor_gives_the_mean_or_mode():
    rows = [[1, 5], [2, 6], [3, 6], [6, 4]] * 8 + [[np.nan, np.nan]]
    values = Arc(2, nominal=[1], predictor="mean", cautious=False).repair(rows)[0]
    assert values[-1].tolist() == [3, 6]


def walk_errors(rng, x, **settings):
    damaged = x.copy()
    damaged[np.arange(len(x)) % 50 >= 30, 0] = np.nan
    estimates = Arc(x.shape[1], **settings).repair(damaged)[0], pd.DataFrame(damaged).ffill().values
    return [abs(estimate - x)[1000:, 0].mean() for estimate in estimates]


def test_a_useless_predictor_gives_way_to_the_last_value(rng):
    x = rng.normal(size=(8000, 3)).cumsum(0)
    ours, last = walk_errors(rng, x)
    assert ours < 1.05 * last < walk_errors(rng, x, cautious=False)[0]


def test_an_outage_follows_a_neighbour(rng):
    x = rng.normal(size=(8000, 1)).cumsum(0) + rng.normal(0, 0.1, (8000, 2)).cumsum(0)
    ours, last = walk_errors(rng, x)
    assert ours < 0.3 * last


def test_trains_with_enough_rows_and_again_only_when_the_error_grows(rng):
    x, arc = related(rng, 40_000)[:, :3], Arc(3, tolerance=0.5)
    arc.repair(x[:31])
    assert arc.trainings == 0
    arc.repair(x[31:10_000])
    settled = arc.trainings
    arc.repair(x[10_000:20_000])
    assert arc.trainings == settled > 0
    changed = x[20_000:] * [-1, 1, 1]
    values = arc.repair(hide(rng, changed))[0]
    assert arc.trainings > settled
    assert abs(values - changed)[-5000:, 0].mean() < 0.04  # the mean would give 0.08


def test_a_channel_that_comes_to_life_late_is_learned(rng):
    x = related(rng, 12_000)[:, :3]
    damaged = hide(rng, x)
    damaged[:5000, 0] = np.nan
    assert abs(Arc(3).repair(damaged)[0] - x)[-1000:, 0].mean() < 0.03


def test_pca_ranks_shared_variation_first_whatever_the_units(rng):
    x = np.c_[1e6 * rng.normal(size=900), np.ones(900), related(rng, 900)[:, :2]]
    arc = Arc(4, treat=0.5)
    marks = arc.repair(hide(rng, x))[1][100:]
    assert arc.ranking()[2:].tolist() == [0, 1]
    assert (marks == FILLED).any(0).tolist() == [False, False, True, True]


@given(st.integers(0, 99), st.lists(st.integers(0, 700), max_size=5), st.integers(0, 650))
def test_causal_and_the_same_however_it_is_cut(seed, cuts, singles):
    rng = np.random.default_rng(seed)
    x = related(rng, 700)
    x[:, :3] = x[:, :3].cumsum(0) + 1e4 * (rng.random((700, 3)) < 0.01)
    x, settings = hide(rng, x), {"nominal": [3], "sources": [0, 0, 1, 1], "window": 40}
    arc, edges = Arc(4, **settings), sorted([0, *cuts, *range(singles, singles + 50)])
    pieces = [arc.repair(x[start:stop]) for start, stop in itertools.pairwise(edges)]
    for parts, whole in zip(zip(*pieces), Arc(4, **settings).repair(x)):
        np.testing.assert_equal(np.concatenate(parts), whole[: edges[-1]])


@given(
    st.lists(st.lists(st.floats(), min_size=3, max_size=3), min_size=1, max_size=20),
    st.sampled_from(PREDICTORS),
    st.booleans(),
)
def test_any_numbers_are_kept_or_marked(rows, predictor, cautious):
    x = np.resize(np.array(rows), (140, 3))
    values, marks = Arc(3, nominal=[2], predictor=predictor, cautious=cautious).repair(x)
    np.testing.assert_equal(values[marks == MEASURED], x[marks == MEASURED])
    np.testing.assert_equal(np.isfinite(values), marks != MISSING)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"predictor": "magic"}, "choose from auto"),
        ({"sources": [0]}, "each of the 2 channels"),
        ({"nominal": [2]}, "from 0 to 1"),
        ({"window": 5}, "window must be"),
        ({"treat": 0}, "treat must be"),
        ({"tolerance": -1}, "tolerance must be"),
        ({}, "expected 2 channels, not 3"),
    ],
)
def test_bad_input_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        Arc(2, **settings).repair([[1, 2, 3]])
