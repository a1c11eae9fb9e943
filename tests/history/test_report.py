"""What a zone learns from an import, and the report on it."""

import re

import numpy as np
import pytest

from motewise.stream.inputs import kinds
from motewise.stream.inputs.past import Request, Rows
from motewise.stream.labels import Piece
from motewise_sink.config.site_file import load_site
from motewise_sink.store import Store
from motewise_sink.store.past import ZonePast
from motewise_sink.web import views
from motewise_tools.bench import importing as bench
from motewise_tools.site.importing import learning, trial
from support.gateway import Rig
from support.importing import Home, command

T0 = 1_699_920_000
SITE = """
[home_assistant]
url = "http://127.0.0.1:9"
token_file = "token"

[zones.den]
classes = ["empty", "busy"]
entities = ["sensor.power"]
"""
HINT = 'hints = [{ source = "sensor.power", above = 20, means = "busy" }]'


def recording(folder, stretches):
    """Each is 20 ticks at some power, with a label."""
    rows = [stretch for stretch in stretches for _ in range(20)]
    lines = (f"{T0 + n * 30},{watts + n % 3},{name}\n" for n, (watts, name) in enumerate(rows))
    (folder / "power.csv").write_text("timestamp,sensor.power,label\n" + "".join(lines))
    return folder / "power.csv"


def score(said, name):
    return float(re.search(rf"{name} +([\d.]+)%", said)[1])


def test_the_report_scores_only_time_that_was_not_learned_and_a_running_sink_follows(tmp_path):
    home = Home(tmp_path, SITE + HINT)
    usual, swapped = [(5, "empty"), (60, "busy")], [(60, "empty"), (5, "busy")]
    with Store(home.site.store.path) as store:
        rig = Rig(home.site, store, T0 + 86400)
        said = home.bring(recording(tmp_path, usual * 6 + swapped * 2))
        # Had it learned the last quarter, it would have got some of that right.
        assert "taught the 2 h of labels" in said and "in the 40 min labelled after" in said
        assert score(said, "Motewise") <= 5 and score(said, "Its hints alone") == 0
        assert score(said, "commonest class") == 50
        assert "Do not rely on it: on the held-back part" in said
        rig.wait(1)
        assert rig.gateway.zones["den"].learner.version == store.learning("den").version == 1

        home.bring("--undo", 1)
        rig.wait(1)
        assert rig.gateway.zones["den"].learner.version is None


def test_an_import_is_listed_and_gives_the_verdict_until_it_is_undone(tmp_path):
    def shown(view, *arguments):
        with Store(home.site.store.path) as store:
            return view(ZonePast(store, "den", load_site(tmp_path).zones["den"]), *arguments)

    home = Home(tmp_path, SITE)
    said = home.bring(recording(tmp_path, [(5, "empty"), (60, "busy")] * 8))
    home.bring(tmp_path / "power.csv")  # it brings nothing new
    [entry] = shown(views.imports)["imports"]
    assert (entry["name"], entry["readings"], entry["hit_rate"]) == ("power.csv", 320, 1)
    assert (entry["start"], entry["end"]) == (T0 * 1000, (T0 + 320 * 30) * 1000)
    report = shown(views.report, T0 + 86400)
    verdict, card = report["verdict"], report["imported"]
    assert (verdict.grade, verdict.basis) == ("fair", "imported") and verdict.text in said
    assert (card["start"], card["stretches"]) == ((T0 + 240 * 30) * 1000, 4)
    listed = label(home, "models")
    assert verdict.text in listed and "from 2 h 40 min in 16 stretches of busy, empty" in listed

    command("rename", "class", "busy", "full", "--site", tmp_path)
    assert set(shown(views.report, T0 + 86400)["imported"]["by_class"]) == {"empty", "full"}
    assert set(shown(views.models)["models"][0]["classes"]) == {"empty", "full"}
    home.bring("--undo", 1)
    assert shown(views.imports) == {"imports": []}
    assert shown(views.report, T0 + 86400)["verdict"].grade == "unknown"


def test_a_second_process_does_the_training_where_that_pays(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "_pays_to_run_beside", lambda *_: True)
    monkeypatch.setattr(learning, "run", None)
    said = Home(tmp_path, SITE).bring(recording(tmp_path, [(60, "busy")]))
    assert "den: training: needs two classes" in said


def test_a_sink_that_starts_next_remembers_the_imported_past(tmp_path):
    home = Home(tmp_path, SITE)
    home.bring(recording(tmp_path, [(60, "")] * 3))
    with Store(home.site.store.path) as store:
        rig = Rig(home.site, store, T0 + 1800)
        past = rig.gateway.zones["den"].zone.past
        assert past.at == T0 + 1800
        rig.wait()
        rig.gateway.feed("sensor.power", {"state": 1.0}, rig.now)
        rig.wait(40)
        now = np.array([T0 + 1860.0])
        slow_mean = Request(np.array([0]), np.array([[0, kinds.MEAN, 3]]))
        [[mean]] = past.peek(Rows(now, now, np.ones((1, 1)), np.ones((1, 1))), slow_mean)
    assert 55 < mean < 61


def test_with_no_labels_it_says_what_the_hints_answer_and_what_to_label(tmp_path):
    home = Home(tmp_path, SITE + HINT)
    said = home.bring(recording(tmp_path, [(5, ""), (5, ""), (5, ""), (60, "")] * 3))
    assert "empty 75%, busy 25%" in said and "Check the hint" not in said
    suggested = re.findall(r'--from "(.*)" --to "(.*)"', said)
    assert suggested == re.findall(r'--from "(.*)" --to "(.*)"', label(home, "suggest"))
    assert "no readings" not in label(home, "was", "busy", "--from", suggested[0][0], "--for", "5m")


@pytest.mark.parametrize(
    ("condition", "finding"),
    [
        ("above = 1500", '"sensor.power above 1500": no reading'),
        ("above = 0.02", '"sensor.power above 0.02": every reading'),
        ('state = "runing"', '"sensor.power runing": no reading'),
    ],
)
def test_a_hint_that_tells_no_readings_apart_is_shown_with_them(tmp_path, condition, finding):
    home = Home(tmp_path, SITE + HINT.replace("above = 20", condition))
    said = home.bring(recording(tmp_path, [(5, ""), (60, "")]))
    assert finding in said and "They are 5 to 62\n" in said


def label(home, *words):
    return command("label", *words, "--site", home.folder)


def test_with_labels_of_one_class_the_hints_are_scored_alone(tmp_path):
    said = Home(tmp_path, SITE + HINT).bring(recording(tmp_path, [(60, "busy"), (5, "")] * 4))
    assert "with no label before" in said and score(said, "Its hints alone") == 100
    assert "Motewise" not in said


@pytest.mark.parametrize(
    ("pieces", "tried"),
    [
        ([(0, 60), (100, 120), (200, 220)], [(100, 120), (200, 220)]),
        ([(0, 90), (100, 101)], [(100, 101)]),
        ([(0, 50_000)], [(29_840, 50_000)]),
        (
            [(n, n + 10_000) for n in range(0, 200_000, 10_000)],
            [(180_000, 190_000), (190_000, 200_000)],
        ),
    ],
)
def test_the_last_quarter_of_the_labels_is_tried_up_to_a_limit(pieces, tried):
    earlier, later = trial._cut([Piece(*piece, "busy") for piece in pieces])
    assert [piece[:2] for piece in later] == tried
    assert earlier[-1].stop <= later[0].first
    assert sum(b - a for a, b, _ in earlier + later) == sum(b - a for a, b in pieces)


@pytest.mark.parametrize(
    ("days", "changes", "met"),
    [
        (90, {}, True),
        (90, {"wall_s": 61}, False),
        (900, {"wall_s": 61}, True),
        (900, {"peak_mb": 2000}, False),
        (9, {"right": 0.4}, False),
    ],
)
def test_the_benchmarks_check_can_fail(days, changes, met):
    goal = bench.judge("a download", days, bench.Cost(30, 30, 400, 0.97, 9)._replace(**changes))
    assert goal.met == met
