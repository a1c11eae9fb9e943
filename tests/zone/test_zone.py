import math

import pytest

from motewise.stream.settings import Source, ZoneSettings
from motewise.stream.zone.core import Zone
from motewise.stream.zone.schedule import RetrainSchedule

SETTINGS = ZoneSettings(classes=("off", "on"), tick_s=10, wait_s=2)


def started():
    zone = Zone(SETTINGS, [Source("a", period_s=10), Source("b", period_s=10)])
    zone.advance(1002)
    return zone


def test_a_tick_is_answered_once_its_wait_is_over():
    zone = started()
    zone.add("a", 1001, {"x": 1.0})
    assert zone.due == 1012 and zone.advance(1011.9) == []
    (answer,) = zone.advance(1012)
    assert (answer.at, answer.best, answer.classes) == (1000, None, ("off", "on"))
    assert answer.reason.startswith("not learned yet") and answer.dead == ("b",)


def test_a_zone_with_no_classes_or_sources_still_answers():
    zone = Zone(ZoneSettings(tick_s=1, wait_s=0))
    zone.advance(0)
    assert [(a.classes, a.ignorance) for a in zone.advance(1)] == [((), 1)]


def test_a_row_is_answered_before_its_label_is_learned():
    zone = started()
    zone.label(1000, math.inf, "on")
    for at in (1001, 1011):
        zone.add("a", at, {"x": 1.0})
    assert zone.advance(1012)[0].best is None
    second = zone.advance(1022)[0]
    assert second.best == "on" and set(second.classes) == {"off", "on"}
    assert "few labels of on and off" in second.reason


def test_a_backlog_frame_is_never_the_present():
    zone = started()
    zone.add("a", 1001, {"x": 1.0}, live=False)
    assert zone.advance(1012)[0].dead == ("a", "b")


@pytest.mark.parametrize("step", [-86_400, 86_400])
def test_answers_go_on_after_the_clock_steps(step):
    zone = started()
    zone.add("a", 1001, {"x": 1.0})
    now = 1002 + step
    while zone.advance(now) or zone.due <= now:
        pass
    zone.add("a", now, {"x": 2.0})
    assert [(a.at, a.dead) for a in zone.advance(now + 10)] == [(1000 + step, ("b",))]


def test_a_burst_is_spread_over_calls_and_no_tick_is_lost():
    zone, times = started(), []
    for tick in range(100, 700):
        zone.add("a", tick * 10, {"x": 1.0})
    while answers := zone.advance(7002):
        assert len(answers) <= 256
        times += [answer.at for answer in answers]
    assert times == list(range(1000, 7000, 10))


def test_the_quality_report():
    zone = started()
    for at in (1001, 1011, 1021, 1031):
        zone.add("a", at, {"x": 1.0, "y": None if at > 1020 else 2.0})
    zone.add("b", 1001, {"x": 1.0})
    zone.advance(1042)
    zone.add("b", 1011, {"x": 1.0})
    assert zone.quality() == {"a": (0.25, 0, 0, 0), "b": (0.75, 0, 0.5, -0.5)}


def test_training_follows_growth_and_rationed_pauses():
    schedule = RetrainSchedule(SETTINGS)
    schedule.changed(16, 0)
    assert schedule.due(0)
    schedule.started(0)
    followed = 0
    for now in range(100, 500, 20):
        schedule.changed(1, now)
        assert not schedule.due(now + 9)
        if schedule.due(now + 10):
            schedule.started(now + 10)
            followed += 1
    assert followed == 6 and schedule.due(800)


def test_a_zone_of_thousands_of_channels_answers():
    zone = started()
    for node in range(300):
        zone.add(f"n{node}", 1001, dict.fromkeys("wxyz", 1.0))
    assert zone.advance(1012)[0].dead == ("a", "b")


def test_an_untrained_zone_forgets_a_label_that_is_taken_back():
    zone = started()
    zone.label(1000, 1010, "on")
    for at in (1001, 1011):
        zone.add("a", at, {"x": 1.0})
    zone.advance(1012)
    zone.label(1000, 1010, None)
    assert zone.advance(1022)[0].best is None
