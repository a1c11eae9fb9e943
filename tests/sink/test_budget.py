"""Zones share `store.max_mb`."""

import shutil
from collections import Counter
from types import SimpleNamespace

import pytest

from motewise.stream.labels import Label
from motewise.stream.training import history
from motewise_sink.adapters.disk import RESERVE_BYTES, DiskKeeper
from motewise_sink.config import Site
from motewise_sink.config.devices import ChannelConfig, DeviceConfig
from motewise_sink.config.schema import StoreConfig
from motewise_sink.labels.commands import LabelSpans, execute
from motewise_sink.store import Store, gaps, pruning
from motewise_sink.store.schema import WAITING_FROM
from support.gateway import T0, Rig, frame, hall

SITE = Site(
    zones={"hall": hall(nodes=["a"], tick_s=1), "lab": hall(nodes=["b"], tick_s=1)},
    store=StoreConfig(max_mb=4),
)
PACES = dict.fromkeys(SITE.zones, pruning.Pace(tick_s=1, margin_s=10))


def live(store, start, end, zones=("hall", "lab")):
    """A frame a second in each zone, of about 400 bytes on disk."""
    for second in range(start, end):
        for zone in zones:
            store.add_frame(zone, T0 + second, zone, 1, second, frame(0, pad="x" * 220))
    store.commit(T0 + end)


def label(store, zone, *spans, site=SITE):
    dated = [(T0 + start, T0 + end, name) for start, end, name in spans]
    return execute(store, site, zone, LabelSpans(dated), T0 + 10**6).text


def seconds(store, zone):
    return [round(frame.at - T0) for frame in store.frames(zone)]


def alerts_while(keeper, rig, now, steps=200):
    for step in range(steps):
        keeper.advance(now + step * 0.02)
        yield [alert.text for alert in rig.gateway.alerts.active]


def test_a_zone_that_is_labelled_past_the_budget_leaves_others_their_share_and_one_alert():
    rig = Rig(SITE)
    keeper, store, alerts = DiskKeeper(rig.gateway), rig.store, []
    label(store, "hall", (0, 18_000, "busy"))
    for start in range(0, 18_000, 2000):
        live(store, start, start + 2000)
        alerts += alerts_while(keeper, rig, T0 + start + 2000, 100)
    assert len(seconds(store, "hall")) == 18_000
    assert 2000 < len(seconds(store, "lab")) < 5000  # a half would be 5,000; its margin is 1,025
    first = next(place for place, texts in enumerate(alerts) if texts)
    assert all(texts == alerts[first] for texts in alerts[first:])
    assert "raise store.max_mb" in alerts[first][0]


def test_a_small_zone_keeps_all_while_a_large_one_has_more_to_give():
    store = Store()
    live(store, 0, 1000, ["lab"])
    live(store, 1000, 9000, ["hall"])
    live(store, 8000, 9000, ["removed"])
    list(pruning.prune(store, PACES, T0 + 9000, 2e6))
    assert (len(seconds(store, "lab")), seconds(store, "hall")[-1]) == (1000, 8999)
    assert len(seconds(store, "removed")) == 10
    assert 1.5e6 < store.used_bytes() <= 2e6


def test_labelled_time_that_training_passes_over_is_thinned_and_a_rare_class_is_not(monkeypatch):
    monkeypatch.setattr(history, "MAX_LABELLED_TICKS", 1000)
    store = Store()
    live(store, 0, 8000, ["hall"])
    label(store, "hall", (0, 8000, "empty"), (100, 300, "busy"))
    list(pruning.prune(store, PACES, T0 + 8000, 1.2e6))
    assert store.used_bytes() <= 1.2e6
    assert len(store.labels("hall")) == 3
    left, lengths = set(seconds(store, "hall")), Counter()
    for start, end, name in gaps.unpruned(store, "hall", store.labels("hall")):
        assert left >= set(range(round(start - T0), round(end - T0)))
        lengths[name] += end - start
    assert lengths["busy"] == 200 and 800 <= lengths["empty"] <= len(left) - 200
    assert {second // 2000 for second in left} == {0, 1, 2, 3}  # all through its history


def test_what_waits_for_a_doubted_clock_is_not_taken_for_the_oldest():
    store = Store()
    live(store, 0, 3000, ["hall"])
    store.in_doubt = True
    for second in range(3):
        store.add_device_frame("hall", WAITING_FROM + second, "d", b'{"r":{}}')
    store.commit(T0)
    list(pruning.prune(store, PACES, T0 + 3000, 0.9 * store.used_bytes()))
    assert len(list(store.frames("hall", end=T0 - 1))) == 3 and len(seconds(store, "hall")) < 2500


def test_the_time_of_a_damaged_label_is_not_pruned():
    store = Store()
    live(store, 0, 100, ["hall"])
    label(store, "hall", (0, 50, "busy"))
    store.db.execute("UPDATE labels SET checksum = 1")
    store.db.execute("UPDATE labels SET zone = 'hbll'")
    list(pruning.prune(store, PACES, T0 + 100, 0))
    assert seconds(store, "hall")[:50] == list(range(50))


def test_a_label_says_how_much_of_it_has_no_readings():
    store = Store()
    live(store, 0, 1000, ["hall"])
    list(pruning.prune(store, {"hall": pruning.Pace(1, 400)}, T0 + 1000, 0))
    assert label(store, "hall", (700, 800, "busy")) == "labelled 1 min 40 s as busy"
    assert label(store, "hall", (540, 660, "busy")).endswith("missing for 1 min of it")
    for zone, span in (("hall", (0, 500)), ("hall", (2000, 3000)), ("lab", (700, 800))):
        assert label(store, zone, (*span, "busy")).endswith("so it teaches nothing yet")
    store.add_frame("lab", T0 + 750, "b", 1, 1, frame(0))  # it waits for a commit
    assert label(store, "lab", (700, 800, "busy")) == "labelled 1 min 40 s as busy"


def test_a_reading_that_stands_covers_a_label_unless_what_followed_it_was_pruned():
    door = DeviceConfig(name="d", on_change=True, channels=[ChannelConfig(name="x", topic="x")])
    site, store = Site(zones={"hall": hall(nodes=[], devices=[door])}), Store()
    for second, value in ((0, 0), (100, 1), (200, 0), (300, 1)):
        store.add_device_frame("hall", T0 + second, "d", b'{"r":{"x":%d}}' % value)
    store.commit(T0 + 1000)
    assert label(store, "hall", (20, 30, "empty"), site=site) == "labelled 10 s as empty"
    list(pruning.prune(store, PACES, T0 + 1000, 0))
    assert "teaches nothing" in label(store, "hall", (120, 130, "busy"), site=site)
    assert gaps.unpruned(store, "hall", store.labels("hall")) == [Label(T0 + 20, T0 + 30, "empty")]


def test_imported_time_counts_though_the_sinks_own_was_pruned():
    store = Store()
    gaps.mark_pruned(store, "hall", 0.0, 50.0)
    gaps.mark_pruned(store, "hall", 50.0, 100.0)
    store.db.execute("INSERT INTO imported VALUES (1, 'hall', 'a', 'x', 0, 20.0, 30.0, x'', NULL)")
    left = gaps.unpruned(store, "hall", [Label(10, 110, "busy")])
    assert left == [(20, 30, "busy"), (100, 110, "busy")]
    assert store.value("SELECT count(*) FROM pruned") == 1


@pytest.mark.parametrize(
    ("spare_mb", "raised"), [([9, -1, 1, -1, 9], [0, 1, 1, 1, 1]), ([-1, 40, 9], [1, 0, 0])]
)
def test_the_alert_of_a_full_disk_does_not_flap(tmp_path, monkeypatch, spare_mb, raised):
    rig, disk = Rig(SITE, Store(tmp_path / "s.db")), SimpleNamespace()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    keeper = DiskKeeper(rig.gateway)
    for spare, expected in zip(spare_mb, raised, strict=True):
        disk.free = RESERVE_BYTES + spare * 1e6
        keeper.advance(T0)
        assert len(rig.gateway.alerts.active) == expected
