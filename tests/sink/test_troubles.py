"""What the sink says of its sources at this moment, and across its own and its broker's absence."""

from itertools import count
from random import Random

import pytest

from motewise_sink.config import Site
from motewise_sink.store import Store
from motewise_sink.web import metrics, views
from motewise_tools.simulation.fleet import Fleet
from motewise_tools.simulation.scene import Moment, Scene
from motewise_tools.simulation.virtual import VirtualNetwork
from support.gateway import T0, Rig, Untrained, frame, hall

SITE = Site(zones={"hall": hall(alert_after_s=60)})


def start(store=None, now=T0, site=SITE):
    rig = Rig(site, store, now, trainer=Untrained())
    rig.gateway.connected(now)
    return rig


def restarted(rig, away_s):
    rig.gateway.stop(rig.now)
    return start(rig.store, rig.now + away_s, rig.site)


def brief(rig):
    return views.overview(rig.gateway, rig.now)["zones"][0]


def troubles(rig):
    return [(each.source, each.kind, each.alert) for each in brief(rig)["troubles"]]


def states(rig):
    return [source.state for source in rig.status().sources]


def published(rig):
    """Each different list of the zone's alerts."""
    lists = rig.sent("hall/alerts")
    return {tuple((a["source"], a["kind"], a["since"]) for a in each["alerts"]) for each in lists}


def with_b_dead(will):
    """It was last heard at 42 s, and its alert is raised."""
    rig = start()
    rig.live("busy", 5)
    if will:
        rig.up("b", "status", b"offline")
    rig.live("busy", 15, nodes="a")
    rig.published.clear()
    return rig, ("b", "silent", (T0 + (50 if will else 72)) * 1000)


def test_a_killed_node_shows_with_its_will_or_its_third_missed_message():
    rig = start()
    rig.live("busy", 5)
    rig.up("b", "status", b"offline")
    assert troubles(rig) == [("b", "silent", False)]
    rig.wait(21)
    assert brief(rig)["down"] == 1
    rig.wait(2)
    assert [each.since / 1000 - T0 for each in brief(rig)["troubles"]] == [50, 72]
    rig.live("busy", 8, nodes="a")
    assert troubles(rig) == [("b", "silent", True)]
    rig.live("busy", 1)
    assert troubles(rig) == []


def test_an_unheard_node_is_a_trouble_after_its_grace_and_a_sleeping_one_is_none():
    rig = start()
    rig.up("a", "health", {"v": 1, "boot": 7, "up": 0, "period_ms": 10_000, "batch_ms": 900_000})
    rig.up("a", "frame", frame(0))
    rig.up("a", "status", b"asleep")
    rig.wait(29)
    assert troubles(rig) == []
    rig.wait(800)
    assert (troubles(rig), states(rig)) == ([("b", "silent", False)], ["asleep", "silent"])


def test_a_passing_gap_is_no_trouble_and_lasting_ones_come_after_what_is_down():
    rig, seen = start(), []
    for seq, is_gap in enumerate([0, 1, 0, 1, 1, 0, 1, 1, 1]):
        rig.up("a", "frame", frame(seq, r={f"x{n}": None if is_gap else 1 for n in range(9)}))
        rig.up("b", "frame", frame(seq))
        rig.wait(10)
        seen.append(brief(rig)["trouble_count"])
    assert seen == [0] * 8 + [9]
    rig.up("b", "status", b"offline")
    assert troubles(rig) == [("b", "silent", False)] + [("a", "gap", False)] * 7
    assert (brief(rig)["trouble_count"], brief(rig)["down"]) == (10, 1)


@pytest.mark.parametrize("will", [True, False])
def test_a_dead_node_stays_as_it_was_through_a_restart(will):
    rig, alert = with_b_dead(will)
    rig = restarted(rig, 5000)
    rig.up("b", "status", b"offline" if will else b"online", retained=True)
    assert states(rig) == ["waiting", "offline" if will else "silent"]
    assert [source.last_seen - T0 for source in rig.status().sources] == [192, 42]
    rig.live("busy", 30, nodes="a")
    assert published(rig) == {(alert,)}
    rig.live("busy", 1)
    assert rig.status().alerts == []


def test_a_node_that_has_just_fallen_silent_is_still_so_after_a_restart():
    rig = start(site=Site(zones={"hall": hall(alert_after_s=6000)}))
    rig.live("busy", 5)
    rig.live("busy", 3, nodes="a")
    rig = restarted(rig, 100)
    for node in "ab":
        rig.up(node, "status", b"online", retained=True)
    assert (states(rig), troubles(rig)) == (["unreachable", "silent"], [("b", "silent", False)])


def test_the_wills_of_a_broker_that_restarts_with_the_sink_blame_no_node():
    rig = start()
    rig.live("busy", 5)
    rig = restarted(rig, 5000)
    for node in "ab":
        rig.up(node, "status", b"offline", retained=True)
    rig.live("busy", 9, nodes="")
    assert (states(rig), troubles(rig)) == (["unreachable"] * 2, [])
    rig.live("busy", 4, nodes="a")
    assert (troubles(rig), published(rig)) == ([("b", "silent", False)], {()})


def test_a_node_that_was_rebooting_as_the_sink_stopped_gets_no_alert():
    rig = start()
    rig.live("busy", 5)
    rig.up("b", "status", b"offline")
    rig.wait(1)
    rig = restarted(rig, 5000)
    rig.live("busy", 9, nodes="a")
    rig.live("busy", 9)
    assert (published(rig), states(rig)) == ({()}, ["online"] * 2)


def test_a_gap_keeps_its_alert_until_a_reading_ends_it():
    def run(rig, value):
        for _ in range(9):
            rig.up("a", "frame", frame(round(rig.now - T0), r={"x": value}))
            rig.wait(10)

    run(rig := start(site=Site(zones={"hall": hall(nodes=["a"], alert_after_s=60)})), None)
    rig = restarted(rig, 100)
    rig.up("a", "status", b"online", retained=True)
    rig.wait(20)
    run(rig, None)
    assert published(rig) == {(("a", "gap", T0 * 1000),)}
    run(rig, 1)
    assert rig.status().alerts == []


@pytest.mark.parametrize("jump_s", [-86400, 86400])
def test_a_jump_of_the_clock_keeps_ages_and_alerts(jump_s):
    rig, _ = with_b_dead(will=False)
    rig.now += jump_s
    rig.gateway.clock_jumped(rig.now, jump_s)
    rig.wait()
    assert [rig.now - source.last_seen for source in rig.status().sources] == [8, 158]
    assert (states(rig), published(rig)) == (["online", "silent"], set())


@pytest.mark.parametrize("ending", ["crash", "stop", "hang"])
def test_a_lost_broker_is_the_only_new_alert(ending):
    rig, alert = with_b_dead(will=True)
    if ending == "stop":
        rig.up("a", "status", b"offline")
    rig.live("busy", 5 * (ending == "hang"), nodes="")
    rig.gateway.disconnected("lost it", rig.now)
    rig.live("busy", 100, nodes="")
    assert [each.kind for each in rig.gateway.alerts.active] == ["broker"]
    assert (states(rig), troubles(rig)) == (["unreachable", "offline"], [("b", "silent", True)])
    exposed = metrics.exposition(rig.gateway.status(rig.now)).decode()
    assert 'source_up{source="b"' in exposed and 'source_up{source="a"' not in exposed
    rig.gateway.connected(rig.now)
    rig.up("a", "status", b"offline" if ending == "stop" else b"online", retained=True)
    rig.live("busy", 11, nodes="")
    assert (states(rig), published(rig)) == (["unreachable", "offline"], {(alert,)})
    rig.live("busy", 9, nodes="")
    assert troubles(rig) == [("b", "silent", True), ("a", "silent", True)]


def test_a_stall_of_the_sink_blames_no_live_node_and_clears_no_dead_one():
    rig, alert = with_b_dead(will=False)
    rig.now += 1000
    rig.gateway.stalled(1000, rig.now)
    rig.live("busy", 2, nodes="")
    assert (states(rig), troubles(rig)) == (["unreachable", "silent"], [("b", "silent", True)])
    assert published(rig) <= {(alert,)}
    rig.live("busy", 1, nodes="")
    assert states(rig) == ["silent", "silent"]


@pytest.mark.parametrize("seed", range(4))
def test_no_run_of_outages_and_restarts_blames_a_live_node_or_clears_a_dead_one(seed):
    rng = Random(seed)
    rig, alert = with_b_dead(will=seed % 2)
    for _ in range(8):
        if rng.random() < 0.5:
            rig = restarted(rig, rng.choice([1, 100, 10_000]))
        else:
            rig.gateway.disconnected("lost it", rig.now)
            rig.live("busy", rng.randrange(20), nodes="")
            rig.gateway.connected(rig.now)
        rig.up("a", "status", rng.choice([b"online", b"offline"]), retained=True)
        rig.live("busy", rng.randrange(1, 9), nodes="")
        rig.live("busy", rng.randrange(3), nodes="a")
        assert (published(rig), troubles(rig)) == ({(alert,)}, [("b", "silent", True)])


class Connected:
    """The firmware's own node, sampling each second."""

    def __init__(self, **options):
        scene = Scene("hall", [], {"a": ["x"]}, (Moment({"a": [1.0]}, None) for _ in count()))
        self.fleet = Fleet([scene], 1.0, T0, **options)
        self.rig = start(Store(), site=Site(zones={"hall": hall(nodes=["a"])}))
        self.network = VirtualNetwork(self.fleet, self.rig.gateway, T0)

    def run(self, seconds):
        self.network.run(seconds)
        self.rig.now = self.network.now
        return self.rig.status().sources[0]


@pytest.mark.parametrize("outage_s", [45, 2000])
def test_waiting_counts_down_to_nothing_as_the_backlog_comes_in(outage_s):
    node = Connected()
    assert node.run(20).waiting == 0
    node.fleet.disconnected("a")
    assert node.run(outage_s).waiting is None
    node.fleet.connected("a", back := node.rig.now)
    for _ in range(100):
        source = node.run(0.05)
        assert source.waiting == node.fleet.samples - node.rig.counters["frames"]
    source = node.run(10)
    assert (source.waiting, source.health.outbox >= outage_s) == (0, True)
    assert source.health_at == pytest.approx(back, abs=0.1)
    exposed = metrics.exposition(node.rig.gateway.status(node.rig.now))
    assert b'node_outbox_frames{source="a",zone="hall"} 0.0' in exposed


def test_waiting_is_unknown_until_a_confirmation_draws_no_backlog():
    rig = start()
    rig.up("a", "health", {"v": 1, "boot": 7, "up": 0, "outbox": 3})
    rig = restarted(rig, 100)
    seen = []
    for kind, seq in [("frame", 10), ("backlog", 5), ("frame", 12), ("backlog", 6)]:
        rig.up("a", kind, frame(seq))
        rig.gateway.commit(rig.now)
        rig.wait(11)
        seen.append(rig.status().sources[0].waiting)
    assert seen == [None, None, 0, None]


def test_a_node_that_was_never_heard_is_told_from_one_that_has_gone():
    rig = start()
    rig.live("empty", 1, nodes=["a"])
    rig.live("empty", 5, nodes=[])
    assert {each.text.partition(";")[0] for each in brief(rig)["troubles"]} == {
        "a is not heard from",
        "b has sent no reading yet",
    }
