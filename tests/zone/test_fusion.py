import gc
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from motewise.core.errors import InputError
from motewise.core.model import Model
from motewise.learn.scores import calibration_error
from motewise.stream.fusion.models import ZoneModels
from motewise.stream.settings import RULES, Source
from motewise.stream.zone.core import Zone
from support import scenes
from support.scenes import CENTRES, CLASSES, SETTINGS, answers, error, proba, scene, trained

PAST = scene(1500, seed=0)
FUTURE = scene(3000, seed=1)


@pytest.fixture(scope="module")
def models():
    return trained(PAST).models


def exact_error(readings, truth):
    """The Bayes rule: the centre nearest to the mean of the live nodes."""
    distances = ((np.nanmean(readings, axis=1)[:, None] - CENTRES) ** 2).sum(axis=2)
    return np.mean(distances.argmin(axis=1) != truth)


def test_it_stays_near_the_bayes_error_and_widens_as_nodes_die(models):
    sizes = []
    for dead in range(4):
        readings = FUTURE.readings.copy()
        readings[:, :dead] = np.nan
        given = answers(models, readings)
        assert error(given, FUTURE.truth) < exact_error(readings, FUTURE.truth) + 0.025
        assert calibration_error(proba(given), FUTURE.truth) < 0.05
        assert np.mean([CLASSES[c] not in a.classes for c, a in zip(FUTURE.truth, given)]) < 0.07
        assert given[-1].dead == tuple(f"n{node}" for node in range(dead))
        sizes.append(np.mean([len(answer.classes) for answer in given]))
    assert sizes == sorted(sizes)
    assert sizes[-1] > sizes[0] + 0.3


def test_five_copies_of_a_node_leave_the_answers_calibrated(models):
    def copied(readings):
        return readings[:, [0, 1, 2, 3, 0, 0, 0, 0, 0]]

    crowded = trained((copied(PAST.readings), PAST.truth)).models
    before = calibration_error(proba(answers(models, FUTURE.readings)), FUTURE.truth)
    after = calibration_error(proba(answers(crowded, copied(FUTURE.readings))), FUTURE.truth)
    assert after <= before + 0.01


def test_a_node_whose_readings_turn_to_lies_is_named_ignored_and_later_pardoned(models):
    readings, truth = FUTURE.readings[:900].copy(), FUTURE.truth[:900]
    readings[300:600, 2] += CENTRES[(truth[300:600] + 1) % 3] - CENTRES[truth[300:600]]
    given = answers(models, readings)
    assert not any(answer.lying for answer in given[:300] + given[700:])
    assert all(answer.lying == ("n2",) for answer in given[400:600])
    assert "ignored as lying: n2" in given[500].reason
    honest = exact_error(readings[400:600, [0, 1, 3]], truth[400:600])
    assert error(given[400:600], truth[400:600]) < honest + 0.04


def test_a_node_whose_masses_are_lies_is_named(models):
    loaded = ZoneModels.from_bytes(models)
    zone = Zone(SETTINGS)
    zone.install(loaded)
    zone.advance(0)
    for source, at, readings in scenes.samples(FUTURE.readings[:60]):
        lie = {CLASSES[(FUTURE.truth[int(at)] + 1) % 3]: 0.99} if source == "n1" else None
        zone.add(source, at, readings, lie, Model(loaded.node_models[source]).id)
    assert zone.advance(60)[-1].lying == ("n1",)


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_answers_and_claims_nothing_in_silence(models, rule):
    readings = FUTURE.readings[:200].copy()
    readings[-1] = np.nan
    *given, silent = answers(models, readings, replace(SETTINGS, rule=rule))
    assert error(given, FUTURE.truth[:199]) < 0.2
    assert all(answer.best in answer.classes for answer in given)
    assert (silent.best, set(silent.classes), silent.ignorance) == (None, set(CLASSES), 1)
    assert silent.reason == "no source is reporting; no readings from: n0, n1, n2 and n3"


def test_unfamiliar_readings_widen_the_answer(models):
    answer = answers(models, FUTURE.readings[:20] + 100)[-1]
    assert set(answer.classes) == set(CLASSES)
    assert answer.ignorance > 0.9


def test_readings_unlike_the_labelled_ones_are_said_to_be(models):
    answer = answers(models, FUTURE.readings[:3] + 100)[-1]
    assert set(answer.classes) == set(CLASSES)
    assert "unlike the labelled times" in answer.reason


def test_risk_holds_for_a_rare_class_with_and_without_outages():
    def lopsided(seed):
        readings, truth = scene(9000, seed, nodes=3, noise=1.5)
        kept = (truth != 2) | (np.arange(len(truth)) % 8 == 0)
        return readings[kept], truth[kept]

    models, (readings, truth) = trained(lopsided(10)).models, lopsided(11)
    for dead in (0, 2):
        readings[:, :dead] = np.nan
        missed = np.array(
            [CLASSES[c] not in a.classes for c, a in zip(truth, answers(models, readings))]
        )
        assert max(missed[truth == code].mean() for code in range(3)) < 0.08


@pytest.mark.parametrize("convert", [lambda c: c * 1.8 + 32, lambda c: c / 1000])
def test_a_channel_whose_unit_changes_is_named_ignored_and_later_taken_back(convert):
    warm = np.array([20.0, 0.0])
    models = trained((PAST.readings + warm, PAST.truth)).models
    readings, truth = FUTURE.readings[:500] + warm, FUTURE.truth[:500]
    readings[100:400, 1, 0] = convert(readings[100:400, 1, 0])
    given = answers(models, readings)
    assert not any(answer.rescaled for answer in given[:100] + given[430:])
    assert all(answer.rescaled == (("n1", "a"),) for answer in given[130:400])
    assert "unit or scale seems to have changed: n1 a" in given[200].reason
    assert error(given[130:400], truth[130:400]) < error(given[:100], truth[:100]) + 0.06


def test_a_changed_unit_stays_named_when_new_models_come(models):
    zone, readings = Zone(SETTINGS), FUTURE.readings[:60].copy()
    readings[:, 1, 0] += 100
    for start in (0, 30):
        zone.install(ZoneModels.from_bytes(models))
        given = scenes.play(zone, readings[start : start + 30], start)
    assert all(answer.rescaled == (("n1", "a"),) for answer in given)


def test_a_channel_that_drifts_out_of_its_range_has_not_changed_its_unit(models):
    readings = FUTURE.readings[:600].copy()
    readings[:, 1, 0] += np.linspace(0, 60, 600)
    assert not any(answer.rescaled for answer in answers(models, readings))


def test_no_node_is_called_a_liar_after_a_short_training():
    past, future = (scene(n, seed, noise=1.5, run=30) for n, seed in ((180, 12), (2000, 13)))
    future.readings[:, 0] += 1.5
    assert not any(answer.lying for answer in answers(trained(past).models, future.readings))


def test_memory_is_learned_where_classes_last():
    past, future = (scene(1500, seed, nodes=2, noise=3, run=100) for seed in (2, 3))
    given = answers(trained(past).models, future.readings)
    assert error(given, future.truth) < exact_error(*future) / 2


def test_answers_do_not_depend_on_how_ticks_are_batched(models):
    def run(block):
        zone = Zone(SETTINGS)
        zone.install(ZoneModels.from_bytes(models))
        return proba(scenes.play(zone, FUTURE.readings[:120], block=block))

    np.testing.assert_allclose(run(1), run(60), atol=1e-4)


def test_the_tree_stands_in_when_running_labels_contradict_the_models():
    past, future = scene(90, seed=4, noise=0.3), scene(900, seed=5, noise=0.3)
    zone = Zone(SETTINGS)
    zone.install(ZoneModels.from_bytes(trained(past).models))
    zone.advance(0)
    moved = (future.truth + 1) % 3
    for label in scenes.labels(moved):
        zone.label(*label)
    assert error(scenes.play(zone, future.readings)[-200:], moved[-200:]) < 0.1


def test_an_untrained_zone_passes_on_what_lower_sinks_believe():
    zone = Zone(replace(SETTINGS, classes=()), [Source(name, relay=True) for name in "ab"])
    zone.advance(0)
    zone.add("a", 0.5, {"busy": 0.9, "empty": 0.0})
    zone.add("b", 0.5, {"busy": 0.7, "empty": 0.1})
    (answer,) = zone.advance(1)
    assert answer.proba == pytest.approx({"busy": 0.875, "empty": 0.125})
    assert answer.reason == "busy, backed by a and b"


def test_an_untrained_zone_ignores_masses_from_a_model_that_a_node_still_runs():
    zone = Zone(SETTINGS)
    zone.advance(0)
    zone.add("a", 0.5, {"x": 1.0}, {"busy": 0.99}, 1234)
    (answer,) = zone.advance(1)
    assert (answer.best, answer.classes) == (None, CLASSES)


def test_a_class_that_is_new_since_training_is_learned_from_a_running_label(models):
    zone = Zone(SETTINGS)
    zone.install(ZoneModels.from_bytes(models))
    zone.advance(0)
    zone.label(0, 300, "party")
    given = scenes.play(zone, FUTURE.readings[:300] * 0.1 + [4, 4], block=5)
    assert given[-1].best == "party"
    assert all("rows)" in rule for rule in zone.rules())


def test_a_damaged_file_of_models_is_refused(models):
    for damaged in (b"", models[:1000], models[:5000] + b"\0" * 9 + models[5009:]):
        with pytest.raises(InputError, match="damaged"):
            ZoneModels.from_bytes(damaged)


def test_a_labelled_zone_with_outages_does_not_grow(models):
    zone = Zone(SETTINGS)
    zone.install(ZoneModels.from_bytes(models))
    readings = FUTURE.readings.copy()
    readings[1000:1500, 0] = np.nan
    sizes = []
    for lap in range(5):
        zone.label(lap * 3000, lap * 3000 + 10, "busy")
        scenes.play(zone, readings, lap * 3000)
        gc.collect()
        sizes.append(sys.getallocatedblocks())
    assert sizes[-1] - sizes[2] < 1000  # one object kept for each tick would be 6,000


def test_a_zone_keeps_no_inputs_of_a_long_block_that_it_has_answered(models):
    zone, learned = Zone(SETTINGS), ZoneModels.from_bytes(models)
    zone.install(learned)
    scenes.play(zone, FUTURE.readings[:600], block=1)
    tracemalloc.start()
    scenes.play(zone, FUTURE.readings[600:664], 600, block=64)
    held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*scaling.py")])
    tracemalloc.stop()
    assert sum(trace.size for trace in held.traces) < 4 * 8 * len(learned.inputs)  # of 64 rows
