"""The report card's verdict."""

import random

import pytest
from msgspec.structs import replace

from motewise.stream.cards import Card, Score
from motewise_sink.labels.report_card import COMMONEST
from motewise_sink.labels.verdict import verdict
from motewise_sink.store.past import ZonePast
from motewise_sink.web import views
from support.lived_site import Past, write_site

START = 1_715_590_800.0
CLASSES = ("empty", "busy")


def scores(own=0.95, commonest=0.6, sensor=0.8):
    rates = {"Motewise": own, COMMONEST: commonest, "Best single sensor: a x": sensor}
    return [Score(name, rate, 0) for name, rate in rates.items()]


SOUND = Card(0, 1, 500, 12, scores(), 0.97, 1.1, [], {"empty": 0.96, "busy": 0.9})


@pytest.mark.parametrize(
    ("changes", "grade", "words"),
    [
        ({}, "good", "it was right 95% of the time, over 12 stretches. Label"),
        ({"stretches": 3}, "unknown", "only 3 stretches could be scored"),
        ({"by_class": {"busy": 1}}, "unknown", "only one class, busy, could be scored"),
        ({"stretches": 9}, "fair", "too few to be sure"),
        ({"set_hit_rate": 0.93}, "good", "93% of the time, short of the target of 95%"),
        ({"set_hit_rate": 0.88}, "fair", "short of the target"),
        ({"set_hit_rate": 0.7}, "poor", "short of the target"),
        ({"set_size": 1.5}, "fair", "its sets are wide, with 1.5 of 2 classes"),
        ({"set_size": 1.9}, "poor", "its sets say next to nothing"),
        ({"scores": scores(own=0.82)}, "fair", "right 82%"),
        ({"scores": scores(0.55, 0.5, 0.5)}, "poor", "right 55%"),
        ({"scores": scores(commonest=0.95, sensor=1)}, "poor", "commonest class) did as well"),
        ({"scores": scores(sensor=0.96)}, "good", "(best single sensor: a x) did as well"),
        ({"scores": scores(own=0.9, sensor=0.99)}, "fair", "did better, at 99%"),
        ({"by_class": {"empty": 1, "busy": 0.4}}, "fair", "only 40% of busy"),
        ({"by_class": {"empty": 1, "busy": 0}}, "poor", "Label more stretches of busy"),
    ],
)
def test_each_fault_is_graded_and_named(changes, grade, words):
    given = verdict(replace(SOUND, **changes), "afterwards", CLASSES, 0.05)
    assert given.grade == grade and words in given.text and given.text.count(". ") == 1


def test_running_labels_or_an_unscored_class_never_give_the_best_grade():
    live = verdict(SOUND, "live", CLASSES, 0.05)
    assert live.grade == "fair" and "flatters" in live.text
    partial = verdict(SOUND, "afterwards", (*CLASSES, "full"), 0.05)
    assert partial.grade == "fair" and "full has not been scored" in partial.text


def test_a_worse_figure_never_gives_a_better_grade():
    def rank(hit, held, narrow, rare):
        by_class = {"empty": 0.9, "busy": rare}
        card = Card(0, 1, 500, 12, scores(hit), held, 2 - narrow, [], by_class)
        return ("poor", "fair", "good").index(verdict(card, "afterwards", CLASSES, 0.05).grade)

    chance = random.Random(0)
    for _ in range(500):
        figures = [1 - chance.random() ** 3 for _ in range(4)]
        worse = [figure * chance.choice([1, chance.random()]) for figure in figures]
        assert rank(*worse) <= rank(*figures)


def test_the_report_has_the_target_the_dates_and_a_verdict_on_later_labels(tmp_path):
    def report():
        past.commit()
        return views.report(ZonePast(past.store, "hall", past.site.zones["hall"]), past.at(500))

    with Past(write_site(tmp_path, classes=(), more="risk = 0.1"), start=START) as past:
        assert (report()["target"], report()["verdict"].grade) == (0.9, "unknown")
        past.label((past.at(0), past.at(20), "busy"))
        past.live("busy", 20, "empty")
        assert report()["verdict"].basis == "live"
        past.label(*[past.live(name, 10, name) for name in CLASSES * 5])
        shown = report()
    assert (shown["verdict"].grade, shown["verdict"].basis) == ("good", "afterwards")
    card = shown["afterwards"]
    assert (card["start"], card["end"]) == ((START + 200) * 1000, (START + 1200) * 1000)
