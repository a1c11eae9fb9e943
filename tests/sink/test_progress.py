"""What a zone says of its learning, in virtual time and with no real training."""

import random
from concurrent.futures import Future

import pytest

from motewise.stream.results import Keep
from motewise_sink.config import Site
from motewise_sink.config.hints import HintConfig
from motewise_sink.labels.commands import LabelNow, LabelSpans, Undo
from motewise_sink.labels.progress import stored_progress
from support.gateway import T0, Rig, Untrained, hall


class Fruitless:
    """A trainer that ends at once, and notes when it was asked."""

    def __init__(self):
        self.starts = []

    def submit(self, job):
        self.starts.append(job.now)
        future = Future()
        future.set_result(Keep("needs two classes with 3 labelled ticks each"))
        return future


def label(rig, *spans, zone="hall"):
    rig.gateway.command(zone, LabelSpans(list(spans)), rig.now)
    return rig.gateway.status(rig.now).zones[zone].learning


def test_it_says_what_the_first_training_lacks_with_or_without_a_sink():
    def lack():
        said = rig.status().learning
        assert said == stored_progress(rig.store, "hall", hall(), rig.now) and said.until is None
        return said.state, said.text

    rig = Rig(trainer=Untrained())
    assert lack()[0] == "no_labels"
    label(rig, (*rig.live("empty", 20), "empty"))
    rig.wait(1)
    assert lack()[0] == "one_class" and "a second class, such as busy," in lack()[1]
    rig.wait(9)
    label(rig, (*rig.live("busy", 1), "busy"))
    assert lack()[0] == "waiting" and lack()[1].endswith("Label 20 s more of busy.")
    label(rig, (T0, rig.now, None))
    assert lack()[0] == "no_labels"
    rig.gateway.command("hall", Undo(), rig.now)
    label(rig, (*rig.live("busy", 2), "busy"))
    rig.wait(1)
    assert rig.status().learning.text == "It is training its first model."


def test_many_labels_of_one_class_do_not_put_off_the_first_model():
    rig = Rig()
    for _ in range(10):  # more than the ration of trainings
        label(rig, (*rig.live("empty", 4), "empty"))
    label(rig, (*rig.live("busy", 3), "busy"))
    rig.wait(2)
    assert rig.status().model_version == rig.counters["trainings"] == 1


@pytest.mark.parametrize(("lost", "ticks"), [(0, 4), (3, 17)])
def test_a_long_label_of_one_class_does_not_put_off_the_first_model(lost, ticks):
    rig = Rig()
    label(rig, (*rig.live("empty", 70), "empty"))
    rig.gateway.command("hall", LabelNow("busy", 3600), rig.now)
    rig.live("busy", lost, nodes=())
    rig.live("busy", ticks + lost)
    assert rig.status().model_version == 1


def test_trainings_that_give_no_model_come_ever_more_seldom():
    rig = Rig(trainer=(trainer := Fruitless()))
    label(rig, (T0 - 400, T0 - 200, "empty"), (T0 - 200, T0, "busy"))
    rig.gateway.command("hall", LabelNow("busy", 3600), rig.now)
    rig.live("busy", 300)
    assert [round((at - T0) / 10) for at in trainer.starts] == [0, 16, 16 + 48, 16 + 48 + 192]


def test_among_many_labels_an_old_one_of_a_second_class_counts():
    rig = Rig(trainer=Untrained())
    many = [(T0 - 60 * n, T0 - 60 * n + 30, "busy") for n in range(1, 200)]
    assert label(rig, *many).state == "one_class"
    assert label(rig, (T0 - 90_000, T0 - 89_000, "empty")).until == rig.now


def test_with_hints_and_no_labels_it_says_that_the_hints_answer():
    zone = hall(hints=[HintConfig(source="a", channel="x", above=23, means="busy")])
    learning = Rig(Site(zones={"hall": zone})).status().learning
    assert learning.state == "no_labels" and "hints alone" in learning.text


def test_a_zone_that_trains_or_is_queued_says_so_and_asks_for_no_labels():
    rig = Rig(Site(zones={"hall": hall(), "lab": hall(nodes=["c"])}), trainer=Untrained())
    spans = [(*rig.live(name, 10), name) for name in ("empty", "busy")]
    assert label(rig, *spans, zone="lab").until == rig.now
    rig.wait(1)
    queued = label(rig, *spans)
    assert (queued.state, queued.until) == ("waiting", None) and "behind that of lab" in queued.text
    rig.live("busy", 2)
    assert rig.gateway.status(rig.now).zones["lab"].learning.state == "training"
    assert not any("label some" in answer["reason"] for answer in rig.sent("hall/answer"))


def test_labels_of_time_with_no_readings_are_said_to_be_of_no_use():
    rig = Rig(trainer=Fruitless())
    label(rig, (T0 - 400, T0 - 200, "empty"), (T0 - 200, T0, "busy"))
    rig.wait(1)
    learning = rig.status().learning
    assert (learning.state, learning.until) == ("waiting", None)
    assert "too few readings" in learning.text


@pytest.mark.parametrize("seed", range(3))
def test_every_last_label_is_trained_on_when_it_was_said_to_be(seed):
    chance, trainer = random.Random(seed), Fruitless()
    rig = Rig(trainer=trainer)
    label(rig, (T0 - 100, T0 - 50, "empty"), (T0 - 50, T0, "busy"))
    for _ in range(12):  # more than the ration allows at once
        rig.live("busy", 4)
        if chance.random() < 0.5:
            rig.gateway.command("hall", LabelNow("busy", chance.uniform(60, 900)), rig.now)
            rig.live("busy", chance.choice([0, 2]))
        else:
            label(rig, (rig.now - 30, rig.now - 20, "empty"))
        until, before = rig.status().learning.until, len(trainer.starts)
        if until is None:  # the label has been trained on already
            assert trainer.starts[-1] >= rig.now - 20
            continue
        assert until <= rig.now + 3600
        while len(trainer.starts) == before and rig.now < until + 60:
            rig.wait(5)
        assert trainer.starts[before] == pytest.approx(until, abs=20)  # two ticks
        if rig.status().label:
            rig.gateway.command("hall", LabelNow(None), rig.now)
