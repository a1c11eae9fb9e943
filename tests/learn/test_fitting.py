"""Model files within a limit, and from tiny or odd tables."""

import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from motewise.core.errors import InputError
from motewise.core.model import Model
from motewise.learn import fitting
from support.blobs import blobs, with_gaps

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

NODE_BYTES = 16 * 1024
ODD_READINGS = {
    "plain": lambda x: x,
    "no readings": lambda x: x * np.nan,
    "one dead channel": lambda x: np.c_[x[:, 1:], np.full(len(x), np.nan)],
    "mostly gaps": lambda x: with_gaps(x, 0.8),
    "constant": lambda x: np.full_like(x, 0.1),
    "zero": np.zeros_like,
    "infinite": lambda x: np.where(x > np.median(x), np.inf, x),
    "huge": lambda x: x * 1e35,
    "minute": lambda x: x * 1e-40,
    "whole": lambda x: x.astype(int),
    "32 bits": lambda x: x.astype(np.float32),
}


def labelled(x, y, name_length=8, levels=None):
    """Names are padded with a letter of two bytes."""
    channels, classes = (
        [str(i).ljust(name_length, "é") for i in range(count)]
        for count in (x.shape[1], y.max() + 1)
    )
    return fitting.Labelled(x, y, channels, classes, levels or {})


def fit(data, groups=None, **limit):
    return fitting.fit(data, 0.05, groups, np.random.default_rng(0), **limit)


def draft(data, groups=None, **limit):
    """The last model that cross-fitting gives: that of a fold, if any could be held out."""
    folds = np.arange(len(data.truth)) % 2
    whole, drafts = fitting.cross_fit(data, 0.05, folds, np.random.default_rng(0), **limit)
    return [whole, *drafts.values()][-1]


def least_bytes(data):
    with pytest.raises(InputError, match="smallest model") as refusal:
        draft(data, max_bytes=0)
    return int(re.search(r"takes ([\d,]+) bytes", str(refusal.value))[1].replace(",", ""))


def assert_usable(file, data):
    model = Model(file)
    assert (model.channels, model.classes) == (data.channels, data.classes)
    masses = model.masses(data.rows)
    assert masses.min() >= 0 and np.allclose(masses.sum(1), 1, atol=1e-4)
    assert np.isfinite(model.estimates(data.rows)).all()


@settings(max_examples=10)
@given(
    train=st.sampled_from([draft, draft, fit]),
    channels=st.integers(1, 64),
    classes=st.integers(2, 32),
    name_length=st.integers(1, 64),
    nominal=st.booleans(),
    spare=st.integers(0, 2000) | st.integers(0, 30_000),
)
@example(draft, 64, 32, 64, True, 0)
@example(fit, 1, 2, 1, False, 0)
def test_a_file_keeps_to_its_limit(train, channels, classes, name_length, nominal, spare):
    x, y = blobs(100, channels, classes)
    if nominal:
        x[:, 0] = y % 3
    data = labelled(x, y, name_length, {0: ["shut", "ajar", "öffen"]} if nominal else None)
    least = least_bytes(data)
    with pytest.raises(InputError, match=f"{channels} channels and {classes} classes"):
        train(data, max_bytes=least - 1)
    file = train(data, max_bytes=least + spare)
    assert least <= len(file) <= least + spare
    assert_usable(file, data)


@given(
    train=st.sampled_from([draft, fit]),
    rows=st.integers(1, 5),
    channels=st.sampled_from([1, 2, 13, 64]),
    classes=st.integers(1, 5),
    groups=st.none() | st.integers(1, 5),
    spare=st.none() | st.integers(0, 2000),
)
@settings(max_examples=8)
@pytest.mark.parametrize("readings", ODD_READINGS)
def test_any_tiny_table_gives_a_model(readings, train, rows, channels, classes, groups, spare):
    x, y = blobs(rows, channels, min(classes, rows))
    data = labelled(ODD_READINGS[readings](x), y)
    limit = None if spare is None else least_bytes(data) + spare
    file = train(data, groups and np.arange(rows) % groups, max_bytes=limit)
    assert limit is None or len(file) <= limit
    assert_usable(file, data)


@pytest.mark.parametrize("train", [draft, fit])
def test_a_limit_that_is_not_reached_changes_nothing(train):
    data = labelled(*blobs(100))
    assert train(data, max_bytes=NODE_BYTES) == train(data)


@pytest.mark.parametrize("channels", [13, 32])
def test_a_model_cut_to_a_nodes_size_uses_the_room_and_loses_little(channels):
    x, y = blobs(1000, channels, gap=0.7)
    new_x, new_y = blobs(3000, channels, gap=0.7, seed=1)
    data = labelled(x, y)
    whole, cut = fit(data), fit(data, max_bytes=NODE_BYTES)
    assert 0.9 * NODE_BYTES < len(cut) <= NODE_BYTES < len(whole)
    for rows in (new_x, with_gaps(new_x, 0.5)):
        right = [np.mean(Model(f).masses(rows)[:, :-1].argmax(1) == new_y) for f in (whole, cut)]
        assert right[1] > right[0] - 0.02
