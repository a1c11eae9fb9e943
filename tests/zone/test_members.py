import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier

from motewise.stream.training.forest import fit_forest
from motewise.stream.training.weighing import minimise


def test_the_forest_is_as_good_as_scikit_learns():
    x, y = make_classification(6000, 20, n_informative=6, n_classes=4, random_state=0)
    x = (x / 3).astype(np.float32)
    ours = fit_forest(x[:4000], y[:4000], 4, 40, np.random.default_rng(0)).proba(x[4000:])
    theirs = ExtraTreesClassifier(40, min_samples_leaf=2, random_state=0).fit(x[:4000], y[:4000])
    assert np.mean(ours.argmax(axis=1) == y[4000:]) > theirs.score(x[4000:], y[4000:]) - 0.01
    np.testing.assert_allclose(ours.sum(axis=1), 1, atol=0.01)


def test_a_forest_that_cannot_split_gives_the_class_shares():
    x, y = np.zeros((10, 3), np.float32), np.array([0] * 2 + [1] * 8)
    forest = fit_forest(x, y, 3, 2, np.random.default_rng(0))
    assert forest.proba(x[:1])[0] == pytest.approx([0.2, 0.8, 0])


@pytest.mark.parametrize("seed", range(5))
def test_the_minimiser_agrees_with_non_negative_least_squares(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(30, 8)), rng.normal(size=30)
    found = minimise(lambda w: (((a @ w - b) ** 2).sum() / 2, a.T @ (a @ w - b)), np.ones(8))
    np.testing.assert_allclose(found, nnls(a, b)[0], atol=1e-4)
