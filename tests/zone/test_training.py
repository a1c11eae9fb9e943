from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from motewise.learn.folds import time_blocks
from motewise.stream.fusion.models import ZoneModels
from motewise.stream.labels import Label, labelled_pieces
from motewise.stream.results import Keep, Replace, Withdraw
from motewise.stream.settings import Source, ZoneSettings
from motewise.stream.training import history
from motewise.stream.training.history import Stored
from motewise.stream.training.trainer import train
from motewise.stream.zone.core import Zone
from motewise_sink.store.timeline import Timeline
from support import scenes
from support.scenes import CLASSES, SETTINGS, answers, error, proba, scene, taught, trained


def runs(truth, names=CLASSES):
    starts = np.flatnonzero(np.diff(truth, prepend=-1))
    return [Label(a, b, names[truth[a]]) for a, b in zip(starts, [*starts[1:], len(truth)])]


@settings(max_examples=25)
@given(
    spans=st.lists(
        st.tuples(
            st.integers(-5, 130), st.sampled_from([1, 1, 2, 3, 4, 9, 120]), st.sampled_from("abcde")
        ),
        min_size=2,
        max_size=8,
    ),
    odd=st.sampled_from([None, "constant", "gaps", "late node", "huge"]),
)
@example([(0, 3, "a"), (3, 3, "b")], "constant")
@example([(0, 120, "a"), (117, 3, "b"), (5, 1, "c")], "late node")
@example([(0, 3, "a"), (50, 3, "b"), (60, 1, "c"), (61, 2, "d")], "gaps")
@example([(0, 9, "a"), (50, 9, "b")], "huge")
def test_no_set_of_labels_makes_training_raise(spans, odd):
    readings, _ = scene(120, seed=0, nodes=2)
    if odd == "constant":
        readings[:] = 5.0
    elif odd == "gaps":
        readings[1::2, 0] = readings[::3, 1] = np.nan
    elif odd == "late node":
        readings[:118, 1] = np.nan
    elif odd == "huge":
        readings[:, 0, 0] *= 1e29
    timeline = Timeline()
    for start, length, name in spans:
        timeline.paint(start, start + length, name)
    free = replace(SETTINGS, classes=())
    outcome = taught(readings, timeline.labels(-10, 300), settings=free)
    if isinstance(outcome, Replace):
        for answer in answers(outcome.models, readings, free):
            assert sum(answer.proba.values()) == pytest.approx(1, abs=1e-4)
            assert answer.best in (None, *answer.classes)
    else:
        assert outcome == Keep("needs two classes with 3 labelled ticks each")


def test_models_are_kept_replaced_or_withdrawn_as_the_labels_change():
    readings, truth = scene(60, seed=7, nodes=1)
    labels = scenes.labels(truth)
    first = taught(readings, labels[:50]).models
    assert taught(readings, labels[:50], first) == Keep("no new labels")
    assert taught(readings, labels, first).note.startswith("new labels; on held-out time")
    again = taught(readings, labels[5:50], first)
    assert again.note.startswith("a label was changed or withdrawn")
    assert ZoneModels.from_bytes(again.models).lessons.ticks.tolist() == list(range(5, 50))
    assert isinstance(taught(readings, [], first), Withdraw)


def test_folds_are_unbroken_blocks_and_a_class_in_one_place_is_cut_by_itself():
    assert time_blocks(np.array([0, 1] * 4), 4).tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    folds = time_blocks(np.array([0] * 400 + [1] * 4 + [0] * 40), 4)
    assert folds[400:404].tolist() == [0, 1, 2, 3]
    assert (np.diff(np.delete(folds, range(400, 404))) >= 0).all()


def test_two_states_that_differ_only_in_which_door_moved_last_are_told_apart_for_hours():
    rng = np.random.default_rng(0)
    codes = np.array([[0, rng.integers(1, 3)] for _ in range(36)]).ravel()
    truth = codes.repeat(np.where(codes, rng.integers(150, 400, len(codes)), 30))
    readings = np.zeros((len(truth), 2, 2))
    readings[truth == 0, :, 0] = rng.random((np.count_nonzero(truth == 0), 2)) < 0.2
    for start, _, name in runs(truth):
        if name != CLASSES[0]:
            readings[start, CLASSES.index(name) - 1, 1] = 1
    half = len(truth) // 2
    given = answers(taught(readings[:half], runs(truth[:half])).models, readings)
    assert error(given[half:], truth[half:]) < 0.03


def test_labels_that_a_drift_explains_give_wide_sets_once_it_has_gone_further():
    rng = np.random.default_rng(1)
    truth = (np.arange(6000) // 100 % 2).astype(int)
    readings = rng.normal(0, 0.5, (6000, 2, 2))
    readings[:, 0, 0] += truth
    readings[:, 1] = rng.normal(size=(6000, 2)).cumsum(axis=0) + np.arange(6000)[:, None] / 10
    labels = [Label(t + 30, t + 60, CLASSES[truth[t]]) for t in (0, 200, 400, 1500, 1700, 1900)]
    given = answers(taught(readings[:2000], labels).models, readings)
    later = list(zip(given, truth))[2000:]
    assert np.mean([CLASSES[code] not in answer.classes for answer, code in later]) < 0.05
    assert "unlike the labelled times" in given[-1].reason


def test_how_common_a_class_is_comes_from_the_history_and_not_from_its_labels():
    truth = (np.arange(3000) % 300 >= 270).astype(int)
    readings = np.random.default_rng(2).normal(0, 0.3, (3000, 2, 2)) + truth[:, None, None]
    labels = [label for label in runs(truth) if label.name == CLASSES[1]]
    labels += [Label(start + 100, start + 110, CLASSES[0]) for start in range(0, 3000, 300)]
    models = ZoneModels.from_bytes(taught(readings, sorted(labels)).models)
    assert models.discounts.shares == pytest.approx([0.9, 0.1], abs=0.03)


def test_few_labels_give_wide_sets_and_a_reason_that_says_so():
    readings, _ = scene(200, seed=3, noise=0.1, run=200)
    readings[40:80] += 0.15
    models = taught(readings[:80], [Label(0, 40, "empty"), Label(40, 80, "busy")]).models
    last = answers(models, readings[:120])[-1]
    assert {"empty", "busy"} <= set(last.classes) and "few labels of" in last.reason


def test_two_stretches_of_classes_that_lie_far_apart_give_answers_of_one_class():
    truth = np.arange(120) // 20 % 2
    readings = np.random.default_rng(0).normal(0, 0.05, (120, 3, 2)) + truth[:, None, None]
    models = taught(readings[:80], runs(truth[:80])).models
    given = answers(models, readings, replace(SETTINGS, classes=()))
    assert [given[tick].classes for tick in (90, 110)] == [("empty",), ("quiet",)]


def test_a_zone_whose_sensors_tell_nothing_says_so():
    readings, _ = scene(900, seed=4)
    outcome = trained((readings, scene(900, seed=5, run=15).truth))
    given = answers(outcome.models, scene(300, seed=6).readings)
    assert all("no better yet than always answering the commonest" in a.reason for a in given)
    assert np.mean([len(answer.classes) for answer in given]) > 2.6
    assert np.isfinite(proba(given)).all()


def test_a_node_of_13_channels_gets_a_model_that_it_can_take_and_one_too_small_is_named():
    rng = np.random.default_rng(0)
    truth = np.arange(600) // 20 % 3
    values = (rng.normal(size=(3, 13))[truth] + rng.normal(size=(600, 13))).tolist()
    samples = [
        (node, tick + 0.5, {f"channel{i}": value for i, value in enumerate(row)})
        for tick, row in enumerate(values)
        for node in ("wide", "tiny")
    ]
    sources = [Source("wide", 1, max_model=16_384), Source("tiny", 1, max_model=500)]
    outcome = train(SETTINGS, sources, Stored(lambda spans: samples, 0, 600), runs(truth), None)
    models = ZoneModels.from_bytes(outcome.models)
    assert list(models.node_models) == ["wide"] and len(models.node_models["wide"]) <= 16_384
    assert "tiny gets no model: the smallest model of 13 channels" in outcome.note
    zone = Zone(SETTINGS, sources)
    zone.install(models)
    zone.advance(0)
    for sample in samples[:40]:
        zone.add(*sample)
    assert zone.advance(20)[-1].best == CLASSES[0]


@given(
    st.lists(st.tuples(st.integers(0, 90_000), st.integers(1, 30_000), st.sampled_from("abc"))),
    st.sampled_from([1, 100, 640_000]),
)
@settings(max_examples=12)
def test_what_is_loaded_is_bounded_and_has_each_class_newest_ticks(spans, channels):
    labels, end, asked = [], 0, []
    for gap, length, name in spans:
        end += gap + length
        labels.append(Label(end - length, end, name))
    stored = Stored(lambda spans: asked.extend(spans) or [], 0, end, channels)
    history.load(ZoneSettings(tick_s=1), [], stored, labelled_pieces(labels, 1, end))
    ticks = sum(stop - first for first, stop in asked)
    assert ticks <= history.MAX_TICKS
    assert ticks * min(channels, history.MAX_CHANNELS) <= history.MAX_CELLS
    for newest in {label.name: label for label in labels}.values():
        assert any(first < newest.end <= stop for first, stop in asked)


def test_a_zone_with_more_channels_than_it_was_thought_to_have_is_still_bounded(monkeypatch):
    monkeypatch.setattr(history, "MAX_CELLS", 2000)
    monkeypatch.setattr(history, "MAX_CHANNELS", 6)
    readings, truth = scene(3000, seed=0, run=50)
    stored = Stored(lambda spans: scenes.samples(readings), 0, 3000)
    loaded = history.load(SETTINGS, [], stored, labelled_pieces(runs(truth), 1, 3000))
    assert loaded.rows.size <= 2000 and (len(loaded.channels), loaded.left_out) == (6, 2)
    assert loaded.classes == sorted(CLASSES)
