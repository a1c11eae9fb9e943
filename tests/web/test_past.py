"""What is worked out from the store: readings at moments, suggestions and the report card."""

import numpy as np
import pytest

from motewise_sink.labels.commands import LabelNow, Redo, Undo, execute
from motewise_sink.labels.report_card import report
from motewise_sink.labels.suggestions import suggestions
from motewise_sink.store.past import ZonePast
from motewise_sink.web.parameters import Window
from motewise_sink.web.timeline import timeline
from support.lived_site import Past, write_site

START = 1_715_590_800.0
DEVICES = """devices = [
    { name = "door", on_change = true, channels = [{ name = "open", topic = "1" }] },
    { name = "lamp", max_age_s = 50, channels = [
        { name = "r", topic = "2" }, { name = "g", topic = "3" }] }]"""


def moments(past):
    past.commit()
    return ZonePast(past.store, "hall", past.site.zones["hall"])


def test_a_devices_readings_stand_as_long_as_the_site_says(tmp_path):
    with Past(write_site(tmp_path, more=DEVICES), start=START) as past:
        past.device("door", {"open": 1})
        past.device("lamp", {"r": 3})
        past.tick = 2
        past.device("lamp", {"g": 4})
        found = moments(past).series(past.at(np.array([0, 1, 3, 6, 10_000])))
    gap = np.nan
    np.testing.assert_equal(
        {one.channel: one.values for one in found},
        {
            ("door", "open"): [gap, 1, 1, 1, 1],
            ("lamp", "r"): [gap, 3, 3, gap, gap],
            ("lamp", "g"): [gap, gap, 4, 4, gap],
        },
    )


def lanes_of_90_days(past):
    now = past.at(past.tick)
    stored = ZonePast(past.store, "hall", past.site.zones["hall"], past.store.unwritten())
    view = timeline(stored, Window(round(now - 90 * 86400) * 1000, round(now) * 1000), now, {})
    return [(channel["source"], channel["name"]) for channel in view["channels"]]


def test_readings_that_fall_between_the_columns_have_their_lanes(tmp_path):
    with Past(write_site(tmp_path), start=START) as past:
        past.live("busy", 360, "busy")
        past.tick += 60
        past.answer("busy")
        for _ in ("in memory", "committed"):
            assert lanes_of_90_days(past) == [("a", "x"), ("b", "x")]
            past.commit()


def test_a_long_dead_node_has_its_lane_at_no_cost_for_the_frames_since(tmp_path):
    def steps(frames):
        (folder := tmp_path / str(frames)).mkdir()
        with Past(write_site(folder), start=START) as past:
            past.frame("a", {"once": 1})
            past.tick = 1
            past.commit()
            for n in range(frames):
                past.tick = 100 + n * 200_000 // frames
                past.frame("b", {"x": 1})
            past.tick += 1
            past.commit()
            counted = []
            past.store.db.set_progress_handler(lambda: counted.append(1), 100)
            assert lanes_of_90_days(past) == [("a", "once"), ("b", "x")]
        return len(counted)

    assert steps(40_000) < 1.25 * steps(10_000)


def test_the_report_card_by_hand(tmp_path):
    with Past(write_site(tmp_path), start=START) as past:
        assert report(moments(past), START).afterwards is None
        past.label(past.live("empty", 30), past.live("busy", 10))  # unanswered: they only teach
        sure = past.live("busy", 10, "busy", chance=0.99)
        unsure = past.live("busy", 10, "empty", chance=0.55, chosen=("empty", "busy"))
        wrong = past.live("empty", 5, "busy", chance=0.99)
        past.label(sure, unsure, wrong)
        result = report(moments(past), past.at(past.tick))
    card = result.afterwards
    assert (card.ticks, result.live) == (25, None)
    assert (card.set_hit_rate, card.set_size) == (20 / 25, 35 / 25)
    own, commonest, hourly, sensor = card.scores
    assert (own.hit_rate, own.flips_a_day) == (10 / 25, 2 / 240 * 86400)
    # With hindsight, the commonest class would have been busy for these ticks.
    assert (commonest.hit_rate, hourly.hit_rate) == (5 / 25, 5 / 25)
    assert (sensor.hit_rate, sensor.flips_a_day) == (1, 1 / 240 * 86400)
    bands = [(band.claimed, band.hit_rate, band.ticks) for band in card.calibration]
    assert bands == [(pytest.approx(0.55), 0, 10), (pytest.approx(0.99), 10 / 15, 15)]


def test_answers_under_a_running_label_are_scored_apart_even_if_it_is_given_again(tmp_path):
    with Past(write_site(tmp_path), start=START) as past:
        past.label((past.at(0), past.at(20), "busy"))
        past.live("busy", 30, "busy")
        past.label((past.at(0), past.at(30), "busy"))
        result = report(moments(past), past.at(past.tick))
    assert (result.live.ticks, result.afterwards.ticks) == (20, 10)


@pytest.mark.parametrize("stop", [LabelNow(None), Undo(), LabelNow("empty", 1)])
def test_a_label_that_was_cut_short_counts_only_while_it_ran(tmp_path, stop):
    with Past(write_site(tmp_path), start=START - 200) as past:
        past.label(past.live("empty", 10))
        execute(past.store, past.site, "hall", LabelNow("busy", 1800), past.at(10))
        execute(past.store, past.site, "hall", stop, past.at(10) + 3)
        past.label(past.live("busy", 100, "busy"))
        result = report(moments(past), past.at(past.tick))
    assert (result.live, result.afterwards.ticks) == (None, 100)
    assert [score.hit_rate for score in result.afterwards.scores] == [1, 0, 0, 0]


def test_a_redone_label_was_running_before_its_undo_and_after_its_redo(tmp_path):
    with Past(write_site(tmp_path), start=START) as past:
        for tick, command in (0, LabelNow("busy", 1000)), (20, Undo()), (70, Redo()):
            execute(past.store, past.site, "hall", command, past.at(tick))
        past.live("busy", 100, "busy")
        result = report(moments(past), past.at(past.tick))
    assert (result.live.ticks, result.afterwards.ticks) == (50, 50)


def test_the_simple_rules_learn_a_corrected_label_no_sooner_than_the_correction(tmp_path):
    with Past(write_site(tmp_path), start=START) as past:
        past.label((past.at(0), past.at(110), "empty"))
        past.live("empty", 10)
        past.label(past.live("busy", 100, "busy"))
        result = report(moments(past), past.at(past.tick))
    assert (result.afterwards, result.live.scores[1].hit_rate) == (None, 0)


def test_a_stretch_that_was_answered_unsurely_is_suggested_first(tmp_path):
    with Past(write_site(tmp_path), start=START) as past:
        past.label(past.live("empty", 100, "empty"), past.live("busy", 100, "busy"))
        past.live("busy", 100, "busy", chance=1)
        start, end, _ = past.live("empty", 100, "empty", chance=0.5)
        best = suggestions(moments(past))[0]
    assert start <= best.start < best.end <= end and "unsure" in best.why


def test_tenfold_history_takes_the_store_no_more_steps(tmp_path):
    def steps(days):
        (folder := tmp_path / str(days)).mkdir()
        with Past(write_site(folder, tick_s=600), start=START - days * 86400) as past:
            spans = [past.live(name, 72, name) for name in ("empty", "busy") * days]
            past.label(*spans[::3])
            stored, counted = moments(past), []
            past.store.db.set_progress_handler(lambda: counted.append(1), 100)
            timeline(stored, Window(round(START - 86400) * 1000, round(START) * 1000), START, {})
            suggestions(stored)
            report(stored, START)
        return len(counted)

    assert steps(400) < 1.25 * steps(40)
