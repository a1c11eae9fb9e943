import numpy as np
import pytest

from motewise.stream.arc import OUTLIER, Arc

ROWS = 3000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def temperatures(rng, count):
    weather = 21 + rng.normal(0, 0.02, (ROWS, 1)).cumsum(0)
    return (weather + rng.normal(0, 0.01, (ROWS, count))).round(2)


def rejected(x, **settings):
    x = np.reshape(x, (len(x), -1))
    return np.argwhere(Arc(x.shape[1], **settings).repair(x)[1] == OUTLIER).tolist()


@pytest.mark.parametrize("steady", [False, True])
def test_spikes_are_replaced(rng, steady):
    x = rng.normal(21, 0.03, (ROWS, 2)) if steady else temperatures(rng, 2)
    spiky = x.copy()
    spiky[100::100, 0] += rng.choice([-3, 3, 64], 29)
    assert rejected(spiky) == [[row, 0] for row in range(100, ROWS, 100)]
    assert Arc(2).repair(spiky)[0] == pytest.approx(x, abs=0.15)


def test_a_fire_is_held_back_for_one_row(rng):
    x = temperatures(rng, 3)
    x[2000:, 0] += np.minimum(5 * 1.5 ** np.arange(1000).clip(0, 20), 300)
    assert rejected(x) == [[2000, 0]]


def test_even_wild_swings_are_believed_by_the_third(rng):
    x = temperatures(rng, 1)
    x[2000:2003, 0] += [20, -20, 20]
    assert rejected(x) == [[2000, 0], [2001, 0]]


def test_a_neighbour_confirms_but_the_same_source_does_not(rng):
    x = temperatures(rng, 6)
    x[2000, :] += 5
    x[2500, :2] += 8
    assert rejected(x, sources=[0, 0, 1, 1, 2, 2]) == [[2500, 0], [2500, 1]]


def test_a_channel_that_moves_with_another_needs_only_that_one(rng):
    x = np.c_[temperatures(rng, 2), rng.normal(size=(ROWS, 8))]
    x[2000, :2] += 5
    assert rejected(x) == []


def test_a_light_is_doubted_once_in_its_life(rng):
    light = 5 + 400 * (np.arange(ROWS) // 300 % 2) + rng.normal(0, 1, ROWS)
    assert rejected(light) == [[300, 0]]


def test_a_return_after_an_outage_is_allowed_its_drift(rng):
    x = np.arange(ROWS) * 0.01 + rng.normal(0, 0.002, ROWS)
    x[1000:1400] = np.nan
    assert rejected(x) == []


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.random(ROWS) < 0.005,
        lambda rng: np.where(np.arange(ROWS) == 2000, 400, 0),
        lambda rng: np.where(np.arange(ROWS) > 2000, rng.normal(400, 1, ROWS), 0),
        lambda rng: rng.normal(size=ROWS),
        lambda rng: rng.choice([0, 100], ROWS) + rng.normal(size=ROWS),
    ],
    ids=["motion", "constant", "dark, then lit", "noise", "classes in random order"],
)
def test_information_is_left_alone(rng, make):
    assert rejected(make(rng)) == []


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: (
            rng.normal(0.06, 0.005, ROWS) + rng.exponential(1, ROWS) * (rng.random(ROWS) < 0.1)
        ),
        lambda rng: rng.lognormal(0, 2, ROWS),
    ],
    ids=["sound", "heavy tails"],
)
def test_bursty_channels_are_soon_left_alone(rng, make):
    assert len([row for row, _ in rejected(make(rng)) if row > 300]) <= 2


def test_a_category_is_never_an_outlier(rng):
    x = rng.integers(0, 3, ROWS)
    x[2000] = 999
    assert rejected(x) == [[2000, 0]]
    assert rejected(x, nominal=[0]) == []
