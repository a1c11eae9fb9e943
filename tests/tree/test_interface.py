import re

import numpy as np
import pandas as pd
import pytest

from motewise.core.errors import InputError
from motewise.stream import HoeffdingTree
from motewise.stream.tree.saving import SEAL, VERSION


def rooms(rows=6000):
    rng = np.random.default_rng(0)
    door, light = rng.integers(0, 3, rows), rng.choice([10, 400], rows) + rng.normal(size=rows)
    return np.c_[door, light], np.where(light < 200, "empty", np.where(door == 2, "party", "work"))


@pytest.fixture(scope="module")
def tree():
    tree = HoeffdingTree(nominal=[0])
    tree.learn(*rooms())
    return tree


@pytest.mark.parametrize(
    "labels",
    [["a", "bb"], [-1, 300], [0, 256], [True, False], [(1, "x"), (2, ())], [1, "1"], [0.5, b"x"]],
)
def test_labels_come_back_as_they_went_in(labels):
    x, y = [[0.0], [1.0]] * 100, labels * 100
    tree = HoeffdingTree()
    tree.learn(x, y)
    restored = HoeffdingTree.from_bytes(tree.to_bytes())
    assert restored.classes_.tolist() == labels
    assert restored.test_then_train(x, np.array(y) if labels == [0, 256] else y).tolist() == y


def test_takes_pandas(tree):
    x, y = rooms()
    other = HoeffdingTree(nominal=[0])
    other.learn(pd.DataFrame(x), pd.Series(y, dtype="category"))
    assert other.to_bytes() == tree.to_bytes()


def test_categories_past_the_limit_are_gaps():
    tree = HoeffdingTree(nominal=[0])
    tree.learn(np.arange(1000)[:, None], np.arange(1000) % 2)
    assert tree.predict_proba([[999]])[0] == pytest.approx([0.5, 0.5])
    assert tree.predict_proba([[63]])[0, 1] > 0.5


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([1, 2], [0, 1], "rows by channels"),
        ([["warm"]], [0], "must be numbers"),
        ([[1], [2]], [0], "each of the 2 rows"),
        ([[1], [2]], "ab", "each of the 2 rows"),
        ([[1], [2]], ["a", None], "label is missing"),
        ([[1], [2]], np.array([1, np.nan]), "label is missing"),
        ([[1]], [[0]], "a label must be"),
        (np.zeros((300, 1)), range(300), "at most 255"),
    ],
)
def test_bad_input_is_named_and_nothing_is_learned(x, y, cause):
    tree = HoeffdingTree()
    with pytest.raises(InputError, match=cause):
        tree.learn(x, y)
    assert tree.to_bytes() == HoeffdingTree().to_bytes()


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="column numbers"):
        HoeffdingTree(nominal=[True, False])
    with pytest.raises(InputError, match="raise max_bytes"):
        HoeffdingTree(max_bytes=100).learn([[1.0]], [0])


def test_rules_are_in_words(tree):
    rules = [re.sub(r"\d[\d.,]+\d", "N", rule) for rule in tree.rules(["door", "light"])]
    assert rules == [
        "If light is at most N, then empty (N% of N rows)",
        "If light is above N and door is not 2, then work (N% of N rows)",
        "If light is above N and door is 2, then party (N% of N rows)",
    ]
    assert "column 1" in tree.rules(["door"])[0]
    assert HoeffdingTree().rules() == []


def test_a_restored_tree_goes_on_learning_the_same():
    x, y = rooms()
    tree = HoeffdingTree(nominal=[0])
    tree.learn(x[:500], y[:500])
    restored = HoeffdingTree.from_bytes(tree.to_bytes())
    for each in (tree, restored):
        each.learn(x[500:], y[500:])
    assert restored.to_bytes() == tree.to_bytes()


def test_foreign_newer_and_damaged_files_are_named(tree):
    data = tree.to_bytes()
    for broken, cause in [
        (b"", "not a saved"),
        (b"\x80\x04 some other file", "not a saved"),
        (SEAL._replace(version=VERSION + 1).wrap(b""), "upgrade Motewise"),
        (data[:-1], "damaged"),
        (data[:99] + bytes([data[99] ^ 1]) + data[100:], "damaged"),
    ]:
        with pytest.raises(InputError, match=cause):
            HoeffdingTree.from_bytes(broken)
