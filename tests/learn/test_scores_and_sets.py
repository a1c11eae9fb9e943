import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motewise.learn import scores
from motewise.learn.sets import pignistic, smallest_sets, threshold_for_risk

PROBA = np.array([[0.75, 0.25, 0], [0.75, 0.05, 0.2], [0, 0, 1], [0.45, 0.35, 0.2]])
TRUTH = np.array([0, 2, 2, 1])


def test_scores_by_hand():
    sets = smallest_sets(PROBA, 0.3)
    assert sets.astype(int).tolist() == [[1, 1, 0], [1, 0, 0], [0, 0, 1], [1, 1, 1]]
    assert scores.error_rate(sets, TRUTH) == 0.25
    assert scores.imprecision_rate(sets) == 0.5
    assert scores.calibration_error(PROBA, TRUTH) == pytest.approx((0.5 + 0 + 0.45) / 4)
    assert scores.margins(PROBA, TRUTH) == pytest.approx([0.5, -0.55, 1, -0.1])


def test_ignorance_is_shared_equally_and_keeps_all_classes():
    assert pignistic(np.array([0.5, 0.1, 0.4])) == pytest.approx([0.7, 0.3])
    assert smallest_sets(pignistic(np.eye(8)[-1]), 0.5).all()


def test_too_few_rows_promise_nothing():
    assert threshold_for_risk(PROBA, TRUTH, 0.05) == 0
    assert threshold_for_risk(PROBA[:0], TRUTH[:0], 0.05) == 0


@given(st.integers(0, 1000), st.sampled_from([0.01, 0.05, 0.1]))
def test_the_threshold_keeps_the_risk_on_new_rows(seed, risk):
    rng = np.random.default_rng(seed)
    proba = rng.dirichlet(np.ones(5), 10_000)
    truth = (proba.cumsum(1) < rng.random((10_000, 1))).sum(1)
    threshold = threshold_for_risk(proba[:5000], truth[:5000], risk)
    missed = scores.error_rate(smallest_sets(proba[5000:], threshold), truth[5000:])
    assert missed == pytest.approx(risk, abs=0.08 * risk**0.5)
