import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from motewise.stream.training import members
from support.blobs import blobs

X, Y = blobs(1200, 6, 3)
X = ((X - X.mean(axis=0)) / X.std(axis=0)).clip(-3, 3).astype(np.float32)
TAUGHT = members.Taught(X[:900], Y[:900])


def test_a_flattened_forest_answers_as_scikit_learns_does_gaps_included():
    x = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    columns = np.array([5, 0, 3, 3])
    forest = ExtraTreesClassifier(20, min_samples_leaf=3, random_state=0)
    forest.fit(x[:900, columns], Y[:900])
    trees = [members.flatten(tree, columns, forest.classes_, 3) for tree in forest.estimators_]
    ours = members.in_a_row(trees).proba(x[900:])
    assert abs(ours - forest.predict_proba(x[900:, columns])).mean() < 0.002


def test_the_linear_model_gives_nothing_to_a_class_that_it_never_saw():
    seen = Y[:900] != 1
    taught = members.Taught(X[:900][seen], Y[:900][seen])
    ours = members.fit_linear(taught, np.ones(6), 3).proba(X[900:])
    gain = (members.LINEAR_INPUTS / 6) ** 0.5
    theirs = LogisticRegression(C=members.LINEAR_C, class_weight="balanced")
    theirs.fit(taught.values * gain, taught.truth)
    np.testing.assert_allclose(ours[:, [0, 2]], theirs.predict_proba(X[900:] * gain), atol=2e-3)


def test_a_gap_drops_out_of_the_distance_to_the_neighbours():
    ours = members.fit_neighbours(TAUGHT, np.ones(6), 3, np.random.default_rng(0))
    gapped = np.where(np.arange(6) < 2, np.nan, X[900:]).astype(np.float32)
    theirs = KNeighborsClassifier(10).fit(X[:900, 2:], Y[:900]).predict(X[900:, 2:])
    assert np.mean(ours.proba(gapped).argmax(axis=1) == theirs) > 0.9
