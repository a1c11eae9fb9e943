import numpy as np

from motewise_sink.store.past import ZonePast, as_rows
from motewise_sink.web.parameters import Window
from motewise_sink.web.timeline import timeline

SITE = """[zones.hall]
tick_s = 10
wait_s = 1
[[zones.hall.devices]]
name = "d"
on_change = true
channels = [{ name = "tv", topic = "tv" }, { name = "t", topic = "t" }]
"""


def test_a_state_is_stored_shown_and_stands_through_a_restart(start):
    rig = start(SITE)
    began = rig.now
    for word in ("off", "playing", "unavailable", "<b>paused</b>"):
        rig.say("tv", word)
        rig.run(10)
    assert rig.counters["malformed"] == 0
    rig = start(SITE, 5)
    assert rig.readings() == {"tv": "<b>paused</b>"}
    past = ZonePast(rig.store, "hall", rig.site.zones["hall"])
    view = timeline(past, Window(began * 1000, (began + 40) * 1000, 4), rig.now, {})
    assert view["channels"][0]["values"][:2] == [0, "playing"]
    times = np.array([5, 15, 35]) + began
    assert as_rows(past.series(times)[:1], 3).tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_text_on_a_numeric_channel_is_malformed_even_after_a_restart(start):
    start(SITE).say("t", "21.5")
    rig = start(SITE, 5)
    rig.say("t", "error")
    assert rig.readings() == {} and rig.counters["malformed"] == 1


def test_long_or_unprintable_text_is_malformed(start):
    rig = start(SITE)
    for text in ("x" * 65, "a\x1b[2Jb", "a\nb"):
        rig.say("tv", "playing")
        rig.say("tv", text)
        assert rig.readings() == {}
    assert rig.counters["malformed"] == 3
