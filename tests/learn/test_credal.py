import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from motewise.core.errors import InputError
from motewise.learn import CredalClassifier, IntervalClassifier
from motewise.learn.scores import calibration_error, error_rate
from support.blobs import blobs, with_gaps

X, Y = blobs(1200, gap=1.0)
NEW_X, NEW_Y = blobs(4000, gap=1.0, seed=1)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def model():
    return CredalClassifier().fit(X, Y)


@parametrize_with_checks([CredalClassifier(), IntervalClassifier(units=20)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("share", [0, 0.3, 0.7])
def test_it_is_calibrated_and_keeps_to_its_risk(model, share):
    x = with_gaps(NEW_X, share)
    assert calibration_error(model.predict_proba(x), NEW_Y) < 0.04
    assert error_rate(model.predict_set(x), NEW_Y) < 0.07


def test_it_comes_close_to_the_best_possible():
    # Unit Gaussians 2 apart: the least error is the normal tail beyond 1, 15.9%.
    rng = np.random.default_rng(0)
    y = np.arange(6000) % 2
    x = rng.normal(size=(6000, 3)) + np.outer(y, [2, 0, 0])
    assert CredalClassifier().fit(x[:500], y[:500]).score(x[500:], y[500:]) > 0.82


def test_small_classes_that_are_not_bell_shaped():
    rng = np.random.default_rng(0)
    corners = rng.integers(2, size=(1080, 2))
    x, y = corners + rng.normal(0, 0.1, corners.shape), corners.sum(1) % 2
    assert CredalClassifier().fit(x[:80], y[:80]).score(x[80:], y[80:]) > 0.98


def test_less_risk_widens_the_sets(model):
    x = with_gaps(NEW_X, 0.5)
    careful = CredalClassifier(risk=0.01).fit(X, Y).predict_set(x)
    assert (careful >= model.predict_set(x)).all()
    assert error_rate(careful, NEW_Y) < 0.02 < error_rate(model.predict_set(x), NEW_Y)


def test_no_evidence_rules_out_nothing(model):
    assert model.predict_set(np.full((1, 8), np.nan)).all()


@pytest.mark.parametrize("channels", [[0], [3], list(range(8))])
def test_strange_input_raises_ignorance(model, channels):
    x = NEW_X[:200].copy()
    assert model.predict_mass(x)[:, -1].mean() < 0.05
    x[:, channels] += 30 * X.std(0)[channels]
    assert model.predict_mass(x)[:, -1].min() > 0.9
    assert model.predict_set(x).all()


def test_estimates_use_correlation_and_know_their_spread():
    rng = np.random.default_rng(0)
    level = rng.normal(size=(3000, 1))
    x = 100 + 10 * level + rng.normal(size=(3000, 3))
    fitted = CredalClassifier().fit(with_gaps(x[:2000], 0.2), level[:2000, 0] > 0)
    gappy = x[2000:] * [np.nan, 1, 1]
    filled, spreads = fitted.impute(gappy, return_spread=True)
    errors = filled[:, 0] - x[2000:, 0]
    assert errors.std() < 2.2  # the best is 1.22, and the mean gives 10
    assert np.mean(abs(errors) < 2 * spreads[:, 0]) > 0.85
    assert spreads[:, 0].mean() < 3
    assert (filled[:, 1:] == gappy[:, 1:]).all() and not spreads[:, 1:].any()


def test_awkward_channels_and_a_class_of_three():
    rng = np.random.default_rng(0)
    y = np.r_[np.arange(300) % 2, 2, 2, 2]
    columns = [
        np.exp(rng.normal(6.0 * y, 1)),
        np.full(303, 7.0),
        rng.random(303) < 0.2 + 0.4 * y,
        np.full(303, np.nan),
        1.8e9 + rng.random(303),
        np.r_[1e38, np.inf, rng.normal(size=301)],
    ]
    x = np.column_stack(columns)
    fitted = CredalClassifier().fit(np.r_[with_gaps(x[:300], 0.2), x[300:]], y)
    assert fitted.score(x, y) > 0.97
    assert fitted.predict(x[300:]).tolist() == [2, 2, 2]


def test_a_channel_dead_in_training_changes_no_answer_when_it_returns():
    dead = [np.nan] + [1] * 7
    fitted = CredalClassifier().fit(X * dead, Y)
    assert np.mean(fitted.predict(NEW_X) == fitted.predict(NEW_X * dead)) > 0.97


@pytest.mark.parametrize("y", [["a"], ["a"] * 5, ["a", "b"], ["a", "a", "b", "c"]])
def test_very_few_rows(y):
    x = np.arange(2.0 * len(y)).reshape(-1, 2)
    fitted = CredalClassifier().fit(x, y)
    assert fitted.predict_set(x)[np.arange(len(y)), fitted.classes_.searchsorted(y)].all()
    np.testing.assert_allclose(fitted.predict_mass(x).sum(1), 1)


def test_nominal_columns_survive_the_file():
    rng = np.random.default_rng(0)
    door = rng.choice(["open", "shut", "ajar", "locked"], 300)
    y = np.where(np.isin(door, ["open", "locked"]), "yes", "no")
    table = pd.DataFrame(
        {
            "door": door,
            "shift": pd.Categorical(rng.choice([1, 2, None], 300)),
            "serial": [f"n{i}" for i in range(300)],
            "level": pd.array(rng.choice([1, 2, None], 300), "Int64"),
        }
    )
    fitted = CredalClassifier().fit(table, y)
    loaded = CredalClassifier.from_bytes(fitted.to_bytes())
    assert loaded.feature_names_in_.tolist() == list(table)
    assert (loaded.predict(table) == y).all()
    table.loc[:1, "door"] = [None, "unheard of"]
    assert (loaded.predict_mass(table) == fitted.predict_mass(table)).all()
    assert (loaded.predict_set(table) == fitted.predict_set(table)).all()
    assert loaded.predict_proba(table)[:2].max() < 0.8
    filled = loaded.impute(table)
    assert filled.door[0] in door and filled.door[1:].tolist() == table.door[1:].tolist()


def test_groups_stop_neighbouring_rows_vouching_for_each_other():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(24), 40)
    x = rng.normal(size=(24, 4))[groups] + rng.normal(0, 0.02, (960, 4))
    y, new = groups % 2, rng.normal(0, 0.7, (500, 4))  # the labels mean nothing
    assert CredalClassifier().fit(x, y, groups=groups).predict_set(new).sum(1).mean() > 1.8
    assert CredalClassifier().fit(x, y).predict_set(x).sum(1).mean() < 1.1


def test_fitting_is_repeatable(model):
    assert CredalClassifier().fit(X, Y).to_bytes() == model.to_bytes()


def test_bad_settings_and_absurd_tables_are_refused():
    with pytest.raises(InputError, match="risk must be"):
        CredalClassifier(risk=5).fit(X, Y)
    with pytest.raises(InputError, match="at most 256 classes"):
        CredalClassifier().fit(X, np.arange(1200) // 4)


def test_scores_and_sets_load_without_scikit_learn():
    code = "import sys, motewise.learn.scores, motewise.learn.sets; exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
