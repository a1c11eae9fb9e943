"""A zone that lists no classes takes them from its labels, and lets them go again."""

import pytest

from motewise_sink.config import Site
from motewise_sink.labels.commands import LabelNow, LabelSpans, Redo, Undo
from support.gateway import Rig, hall

SITE = Site(zones={"hall": hall(classes=[])})


def give(rig, command):
    return rig.gateway.command("hall", command, rig.now)


@pytest.mark.parametrize("mend", ["undo", "cover", "clear"])
@pytest.mark.parametrize(
    ("taught", "ticks"),
    [((), 2), (("empty",), 20), (("empty", "busy"), 1), (("empty", "busy"), 20)],
)
def test_a_mistyped_class_vanishes(taught, ticks, mend):
    rig = Rig(SITE)
    for name in taught:
        give(rig, LabelSpans([(*rig.live(name, 15), name)]))
    rig.live("busy", 3)
    give(rig, LabelNow("bussy"))
    start, _ = rig.live("busy", ticks)
    rig.wait(2)
    assert "bussy" in rig.status().answer.proba
    over = LabelSpans([(start, start + 1800, "busy" if mend == "cover" else None)])
    give(rig, Undo() if mend == "undo" else over)
    assert "bussy" not in rig.status().classes
    rig.now -= 2
    rig.live("busy", 3)
    assert "bussy" not in repr((rig.status(), rig.gateway.zones["hall"].zone.rules()))
    assert len(taught) < 2 or rig.status().answer.best == "busy"


def test_an_only_class_is_no_answer():
    rig = Rig(SITE)
    give(rig, LabelNow("empty", 200))
    rig.live("empty", 20)
    rig.live("busy", 3)
    assert {answer["best"] for answer in rig.sent("hall/answer")} == {None}
    assert "labels of two classes" in rig.status().answer.reason


def test_a_class_keeps_its_colour_as_others_come_and_go_and_across_restarts():
    rig = Rig(SITE)
    for start, name in enumerate(["wet", "dyr", "damp"]):
        give(rig, LabelSpans([(start, start + 1, name)]))
    give(rig, Undo(2))
    for one in rig, Rig(SITE, rig.store):
        assert one.status().classes == ["wet", "damp"]
        assert one.status().colours == {"wet": 0, "damp": 2}
    give(rig, Redo())
    assert rig.status().colours == {"wet": 0, "dyr": 1, "damp": 2}
    assert Rig().status().colours == {"empty": 0, "busy": 1}
