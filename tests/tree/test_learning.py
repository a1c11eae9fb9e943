import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river.tree import HoeffdingTreeClassifier
from sklearn.naive_bayes import GaussianNB

from motewise.stream import HoeffdingTree
from motewise_tools.bench.streams_generators import led, led_limit, sea, with_gaps


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def three_sensors(rng, rows):
    """A strong, a weak and a useless one."""
    y = rng.integers(0, 2, rows)
    return rng.normal(size=(rows, 3)) + y[:, None] * [3.5, 1.5, 0], y


def trained(x, y, **settings):
    tree = HoeffdingTree(**settings)
    tree.learn(x, y)
    return tree


def right_and_claimed(tree, x, y):
    proba = tree.predict_proba(x)
    return (tree.classes_[proba.argmax(1)] == y).mean(), proba.max(1).mean()


def test_as_accurate_as_river(rng):
    x, y = sea(rng, 30_000)
    peer, right = HoeffdingTreeClassifier(), 0
    for row, label in zip(x.tolist(), y.tolist()):
        right += peer.predict_one(dict(enumerate(row))) == label
        peer.learn_one(dict(enumerate(row)), label)
    assert (HoeffdingTree().test_then_train(x, y) == y).mean() > right / len(y) - 0.003


def test_leaves_answer_before_any_split(rng):
    tree = trained(*three_sensors(rng, 30))
    assert tree.n_leaves == 1
    assert right_and_claimed(tree, *three_sensors(rng, 2000))[0] > 0.93


def test_learns_what_naive_bayes_cannot_from_mixed_columns(rng):
    kind, amount = rng.choice([-7.5, 3, 1000], 20_000), rng.random(20_000)
    y = np.where(kind == 3, amount > 0.3, amount < 0.4)
    x = np.c_[kind, amount]
    assert right_and_claimed(trained(x, y, nominal=[0]), x, y)[0] > 0.97


def test_noise_makes_no_split(rng):
    assert trained(rng.normal(size=(200_000, 10)), rng.integers(0, 3, 200_000)).n_leaves == 1


def test_twin_sensors_do_not_stall_the_first_split(rng):
    x, y = three_sensors(rng, 1000)
    assert trained(np.c_[x, x[:, 0]], y).n_leaves > 1


@pytest.mark.parametrize("dead", [[0], [1], [2], [0, 2], [1, 2], [0, 1]])
def test_any_sensors_may_die(rng, dead):
    (x, y), (test, truth) = three_sensors(rng, 20_000), three_sensors(rng, 20_000)
    tree, rest = trained(x, y), [column for column in range(3) if column not in dead]
    reference = GaussianNB().fit(x[:, rest], y).score(test[:, rest], truth)
    test[:, dead] = np.nan
    right, claimed = right_and_claimed(tree, test, truth)
    assert tree.n_leaves > 1
    assert right > reference - 0.015
    assert claimed == pytest.approx(right, abs=0.03)


def test_copies_of_a_sensor_add_no_confidence(rng):
    x, y = three_sensors(rng, 8000)
    x = np.repeat(x[:, 1:2], 6, axis=1)
    right, claimed = right_and_claimed(trained(x[:3000], y[:3000]), x[3000:], y[3000:])
    assert claimed == pytest.approx(right, abs=0.04)


def test_no_readings_give_the_prior(rng):
    assert HoeffdingTree().predict_proba([[1.0, 2.0]]).shape == (1, 0)
    tree = trained(rng.normal(size=(4000, 2)) + [[5], [0], [0], [0]] * 1000, list("abbb") * 1000)
    for row in ([np.nan, np.nan], [np.inf, -1e300], []):
        assert tree.predict_proba([row])[0] == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize(("missing", "limit"), [(0, 0.74), (0.2, 0.6241), (0.5, 0.4295)])
def test_led_comes_near_its_exact_limit(rng, missing, limit):
    assert led_limit(missing) == pytest.approx(limit, abs=5e-5)
    x, y = led(rng, 150_000, 24)
    answers = HoeffdingTree(range(24)).test_then_train(with_gaps(rng, x, missing, slice(None)), y)
    assert (answers == y).mean() > limit - 0.01


def test_a_late_column_replaces_a_dead_one(rng):
    x, y = three_sensors(rng, 20_000)
    tree = trained(x, y)
    later = np.c_[np.full(len(x), np.nan), x[:, 1:], 1000 + 50 * x[:, 0]]
    tree.learn(later[:500], y[:500])
    assert right_and_claimed(tree, later[500:], y[500:])[0] > 0.94


def test_a_constant_column_that_starts_to_speak_is_heard(rng):
    y = rng.integers(0, 2, 20_200)
    x = np.where(np.arange(len(y)) < 20_000, 0, y)[:, None]
    assert (HoeffdingTree().test_then_train(x, y) == y)[-100:].all()


def test_units_do_not_matter(rng):
    x, y = three_sensors(rng, 5000)
    rescaled = x * [1e-9, 1e6, 1] + [0, 0, 1.7e9]
    same = HoeffdingTree().test_then_train(x, y) == HoeffdingTree().test_then_train(rescaled, y)
    assert same.mean() > 0.998


@pytest.mark.parametrize("block", [1, 2000])
def test_recovers_when_two_classes_swap(rng, block):
    y = rng.integers(0, 2, 112_000) if block == 1 else np.arange(112_000) // block % 2
    x = rng.normal(size=(len(y), 3)) + 2 * np.where(np.arange(len(y)) < 100_000, y, 1 - y)[:, None]
    tree = trained(x[:108_000], y[:108_000])
    assert right_and_claimed(tree, x[108_000:], y[108_000:])[0] > 0.93


def test_a_spell_of_gaps_is_not_drift(rng):
    x, y = sea(rng, 120_000)
    tree = trained(x[:100_000], y[:100_000])
    leaves = tree.n_leaves
    tree.learn(with_gaps(rng, x[100_000:], 0.5, slice(5000)), y[100_000:])
    assert tree.n_leaves >= leaves > 10


@pytest.mark.parametrize("spread", [0.3, 1.0])
def test_labels_in_blocks_erase_no_class(rng, spread):
    centres = 2.0 * np.eye(5)
    y, truth = np.arange(5).repeat(3600), rng.integers(0, 5, 5000)
    x, test = rng.normal(centres[y], spread), rng.normal(centres[truth], spread)
    reference = GaussianNB().fit(x, y).score(test, truth)
    right = trained(x, y).predict_proba(test).argmax(1) == truth
    assert min(right[truth == label].mean() for label in range(5)) > reference - 0.1


def test_the_budget_holds_as_classes_and_columns_arrive(rng):
    x, y = sea(rng, 300_000)
    tree = trained(x, y, max_bytes=20_000)
    leaves = tree.n_leaves
    assert 5 < leaves < trained(x, y).n_leaves
    tree.learn(np.c_[x[:2], x[:2]], [2, 3])
    assert tree.nbytes <= 20_000
    assert tree.n_leaves < leaves
    assert right_and_claimed(tree, x, y)[0] > 0.83  # the commonest class alone gives 64%
    HoeffdingTree.from_bytes(tree.to_bytes())


def test_a_small_tree_is_small(rng):
    assert trained(rng.normal(size=(500, 40)), rng.integers(0, 4, 500)).nbytes < 60_000


def messy(seed, rows):
    rng = np.random.default_rng(seed)
    x, y = three_sensors(rng, rows)
    x = np.c_[x, rng.integers(0, 3, rows) * (y + 1), np.arange(rows)]
    y[rows // 2 :: 3] = 2
    return with_gaps(rng, x, 0.2, slice(None)), y


def test_a_row_is_answered_before_it_is_learned():
    x, y = messy(0, 2500)
    answers, tree = HoeffdingTree([3]).test_then_train(x, y), trained(x[:1], y[:1], nominal=[3])
    for row in range(1, len(x)):
        assert answers[row] == tree.classes_[tree.predict_proba(x[row : row + 1]).argmax()]
        tree.learn(x[row : row + 1], y[row : row + 1])
    assert tree.n_leaves > 1


@given(st.integers(0, 99), st.lists(st.integers(0, 3000), max_size=6))
def test_the_cut_into_calls_changes_nothing(seed, cuts):
    x, y = messy(seed, 3000)
    whole, pieces = HoeffdingTree([3]), HoeffdingTree([3])
    answers = []
    for start, stop in itertools.pairwise([0, *sorted(cuts), len(x)]):
        answers += pieces.test_then_train(x[start:stop], y[start:stop]).tolist()
    assert answers == whole.test_then_train(x, y).tolist()
    assert pieces.to_bytes() == whole.to_bytes()


@given(st.lists(st.tuples(st.floats(), st.floats(), st.integers(0, 3)), min_size=1, max_size=30))
def test_any_numbers_give_probabilities(rows):
    x, y = np.array(rows * 40)[:, :2], [row[2] for row in rows * 40]
    tree = trained(x, y, nominal=[1])
    proba = HoeffdingTree.from_bytes(tree.to_bytes()).predict_proba(x[:, ::-1])
    assert (proba >= 0).all()
    assert proba.sum(1) == pytest.approx(1)


def test_a_tree_holds_no_working_space_between_calls():
    rng = np.random.default_rng(0)
    tree = trained(rng.normal(size=(20, 101)), np.arange(20) % 2)
    vector_bytes = 8 * (1 + 3 * 101)
    # Sums and terms for 2 slots of 2 classes, the categories, and under 2 for the rest.
    assert tree.nbytes < (8 + 1 + 2) * vector_bytes
