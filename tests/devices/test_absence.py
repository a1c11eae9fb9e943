"""Devices are not blamed for the time in which the sink or its broker was away."""

SITE = """
[zones.hall]
tick_s = 10
alert_after_s = 60
[[zones.hall.devices]]
name = "door"
on_change = true
availability_topic = "door/up"
channels = [{ name = "open", topic = "door" }]
[[zones.hall.devices]]
name = "air"
max_age_s = 100
channels = [{ name = "t", topic = "air" }]
"""


def both_heard(start):
    rig = start(SITE)
    for topic, payload in (("door/up", "online"), ("door", 1), ("air", 20)):
        rig.say(topic, payload)
    return rig


def seen(rig):
    return [(source.state, source.last_seen) for source in rig.status().sources]


def test_dead_devices_stay_so_through_a_restart_until_they_are_heard(start):
    rig = both_heard(start)
    rig.say("door/up", "offline")
    rig.run(300)
    before, alerts = seen(rig), rig.status().alerts
    assert [alert.source for alert in alerts] == ["door", "air"]
    rig = start(SITE, away_s=5000)
    rig.run(300)
    assert (seen(rig), rig.status().alerts, len(rig.sent("hall/alerts"))) == (before, alerts, 1)
    rig.say("door/up", "online")
    rig.say("air", 21)
    rig.run(10)
    assert [state for state, _ in seen(rig)] == ["online"] * 2 and not rig.status().alerts


def test_a_long_loss_of_the_broker_blames_no_device(start):
    rig = both_heard(start)
    rig.gateway.disconnected("lost it", rig.now)
    rig.run(2000)
    assert [state for state, _ in seen(rig)] == ["unreachable"] * 2
    rig.gateway.connected(rig.now)
    for _ in range(5):
        rig.run(90)
        assert not rig.status().troubles
        rig.say("air", 20)
    assert not any(each["alerts"] for each in rig.sent("hall/alerts"))


def test_a_quiet_door_gets_no_alert_for_a_long_stop_of_the_sink(start):
    both_heard(start)
    rig = start(SITE, away_s=5000)
    rig.run(1000)
    assert [alert.source for alert in rig.status().alerts] == ["air"]


def test_a_door_that_has_never_spoken_is_a_trouble_after_a_day(start):
    rig = start(SITE.replace("tick_s = 10", "tick_s = 3600"))
    rig.run(24 * 3600, step_s=3600)
    assert rig.status().sources[0].state == "waiting"
    rig.run(2 * 3600, step_s=3600)
    assert [trouble.source for trouble in rig.status().troubles] == ["air", "door"]


def test_a_door_that_came_back_just_before_a_crash_is_not_taken_for_dead(start):
    slow = SITE.replace("alert_after_s = 60", "alert_after_s = 600")
    rig = start(slow)
    rig.say("door/up", "offline")
    rig.run(70)
    rig.say("door/up", "online")
    rig.say("door", 1)
    rig = start(slow, away_s=30)
    assert not rig.status().troubles
