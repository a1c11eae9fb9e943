import numpy as np
import pytest

from motewise.stream.fusion.ensemble import FOREST, OUTAGE_FOREST, PRIOR
from motewise.stream.fusion.sets import SetRule
from motewise.stream.training.calibration import set_rule
from motewise.stream.training.weights import HeldOut

STRETCHES, ROWS = 8, 100


def threshold_of_first_class(low_rows):
    """Its rows are right, but for `low_rows`, where it is a thousandth as likely as the other."""
    stretch = np.arange(2 * STRETCHES).repeat(ROWS)
    truth = stretch // STRETCHES
    proba = np.eye(2)[truth]
    proba[low_rows] = 0.001, 1
    held = HeldOut(None, np.zeros(len(truth)), truth, None, stretch)
    return set_rule(held, proba, np.full(2, STRETCHES), 0.05).thresholds[0, 0]


def test_one_odd_stretch_is_excused():
    # 0.3 * (8 / 16) ** 2, and then 8 / 12 of that for having only eight stretches.
    assert threshold_of_first_class(np.arange(ROWS)) == pytest.approx(0.05)


def test_as_many_misses_all_over_are_not():
    assert threshold_of_first_class(np.arange(ROWS) * STRETCHES) == pytest.approx(0.001 * 8 / 12)


def test_in_an_outage_the_forest_that_saw_none_cannot_keep_a_class_in():
    rule = SetRule(np.full((4, 2), 0.1), np.full(2, 0.4), np.array(0.0))
    fused, loss = np.tile([0.97, 0.03], (3, 1)), np.array([0, 1 / 3, 1 / 3])
    members = np.tile([0.97, 0.03], (3, PRIOR, 1))
    members[:2, FOREST] = members[2, OUTAGE_FOREST] = 0.55, 0.45
    assert rule.decide(fused, members, loss, np.zeros(3)).sets[:, 1].tolist() == [True, False, True]
