import io
import shlex
import time
from datetime import datetime

import pytest

from motewise.stream.results import Replace
from motewise.stream.sealed import ZONE_MODELS
from motewise_sink.store import Store, StoreReader
from motewise_sink.store.reader import Learning
from support.lived_site import Past, write_site
from support.sink import running_sink, wait_for

pytestmark = pytest.mark.usefixtures("rome")


def at(text):
    return datetime.fromisoformat("2024-" + text).timestamp()


def labels(site):
    with StoreReader(site.store.path) as history:
        return history.labels("hall")


@pytest.fixture
def site(tmp_path):
    site = write_site(tmp_path)
    Store(site.store.path).close()
    return site


def test_label_clear_list_and_undo_with_no_sink(motewise, site):
    said = motewise("label", "was", "Busy", "--from", "2024-05-06 9:00", "--to", "11:00")
    assert "2 h as busy" in said and "no readings are stored" in said
    motewise("label", "clear", "--from", "2024-05-06 10:00", "--for", "2h")
    assert labels(site) == [(at("05-06T07:00Z"), at("05-06T08:00Z"), "busy")]
    motewise("label", "undo")
    assert labels(site) == [(at("05-06T07:00Z"), at("05-06T09:00Z"), "busy")]
    first, second = motewise("label", "list").splitlines()
    assert first.split()[:7] == ["1", "2024-05-06", "09:00", "to", "2024-05-06", "11:00", "busy"]
    assert "undone" in second
    motewise("label", "undo", 1)
    assert labels(site) == []


def test_a_running_sink_follows_the_command_line(motewise, tmp_path, mosquitto):
    with running_sink(write_site(tmp_path, mosquitto, "enabled = false")) as sink:
        motewise("label", "now", "busy", "--for", "2h")
        hall = wait_for(lambda: (zone := sink.status().zones["hall"]).label and zone)
        assert (hall.label, hall.label_until) == ("busy", pytest.approx(time.time() + 7200, abs=99))
        motewise("label", "end")
        assert sink.status().zones["hall"].label is None


def test_mistakes_are_named(motewise, site, tmp_path):
    assert "choose among empty, busy" in motewise("label", "now", "bussy", fails=True)
    assert "the site has: hall" in motewise("label", "now", "busy", "--zone", "x", fails=True)
    write_site(tmp_path, more="[zones.lab]")
    assert "say which zone" in motewise("label", "now", "busy", fails=True)
    assert labels(site) == []


def test_rollback(motewise, site):
    with Store(site.store.path) as store:
        store.record_training(
            "hall", Learning(None, 1.0, 0), Replace("first", ZONE_MODELS.wrap(b"1"))
        )
        store.record_training(
            "hall", Learning(1, 2.0, 0), Replace("second", ZONE_MODELS.wrap(b"2"))
        )
    assert "model 1 is in use" in motewise("label", "rollback")
    assert "first  (in use)\n\nNo answer has been scored" in motewise("label", "models")
    assert "Model 1 was chosen by a rollback" in motewise("status")


def test_suggestions_can_be_pasted_and_find_both_states_on_day_one(motewise, site):
    with Past(site, start=at("05-06T08:00Z")) as past:
        spans = [past.live("empty", 600), past.live("busy", 60), past.live("empty", 300)]
    names = []
    for line in motewise("label", "suggest", "--count", 2).splitlines():
        motewise("label", "was", "busy", *shlex.split(line, comments=True))
        [(start, end, _)] = labels(site)
        names += [name for first, last, name in spans if first <= start and end <= last]
        motewise("label", "undo")
    assert names == ["empty", "busy"]


TABLES = {
    "plain": "start,end,class\n2024-05-13 09:00,2024-05-13 22:00,busy\n"
    "2024-05-13 22:00,2024-05-14 06:00,empty\n",
    "spreadsheet": "\ufeffLog;;\r\n;;\r\nFrom;To;State\r\n"
    "13.05.2024 09:00;13.05.2024 22:00;Busy."
    "\r\n;;\r\n13.05.2024 22:00;14.05.2024 06:00; EMPTY \r\n",
    "diary": "Date,Start time,End time,Label\n"
    "13/05/2024,9:00,22:00,busy\n13/05/2024,22:00,6:00,empty",
    "calendar": "Subject,Start Date,Start Time,End Date,End Time\n"
    "busy,5/13/2024,9:00 AM,5/13/2024,10:00 PM\nempty,5/13/2024,10:00 PM,5/14/2024,6:00 AM\n",
    "unix": "start\tend\tlabel\n1715583600\t1715630400\tbusy\n1715630400\t1715659200\tempty\n",
    "zones": "zone,start,end,class\nHall,2024-05-13T07:00Z,2024-05-13T20:00Z,busy\n"
    "hall,2024-05-13T20:00Z,2024-05-14T04:00Z,empty\nlab,2024-05-13T07:00Z,2024-05-15T07:00Z,x\n",
}


@pytest.mark.parametrize("kind", TABLES)
def test_import_reads_tables_as_people_keep_them(motewise, site, tmp_path, kind):
    (tmp_path / "log.csv").write_text(TABLES[kind], "utf-8")
    motewise("label", "import", "log.csv")
    assert labels(site) == [
        (at("05-13T07:00Z"), at("05-13T20:00Z"), "busy"),
        (at("05-13T20:00Z"), at("05-14T04:00Z"), "empty"),
    ]
    motewise("label", "undo")
    assert labels(site) == []


def test_an_imported_day_is_whole_though_the_clocks_change(motewise, site, tmp_path):
    (tmp_path / "log.csv").write_text("from,to,class\n2024-03-30,2024-03-31,empty\n")
    motewise("label", "import", "log.csv")
    assert labels(site) == [(at("03-30T00:00+01"), at("04-01T00:00+02"), "empty")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2024-05-13 09:30,2024-05-13 11:00,empty", "lines 2 and 3 overlap"),
        ("2024-05-13 12:00,2024-05-13 11:00,empty", "line 3 does not end after"),
        ("2024-05-13 12:00,,empty", "line 3 has no end"),
        ("2024-05-13 12:00,soon,empty", "line 3, column end"),
        ("2024-05-13 12:00,2024-05-13 13:00,", "line 3 has no class"),
        ("2024-05-13 12:00,2024-05-13 13:00,party", "'party' is not a class"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(motewise, site, tmp_path, row, cause):
    good = "start,end,class\n2024-05-13 09:00,2024-05-13 10:00,busy\n"
    (tmp_path / "log.csv").write_text(good + row)
    assert cause in motewise("label", "import", "log.csv", fails=True)
    assert labels(site) == []


def test_the_list_says_what_stands_and_redo_puts_back(motewise, site, tmp_path):
    rows = [f"2024-05-0{day} 09:00,2024-05-0{day} 11:30,busy" for day in (6, 7)]
    (tmp_path / "diary.csv").write_text("\n".join(["start,end,class", *rows]))
    motewise("label", "import", "diary.csv")
    motewise("label", "clear", "--from", "2024-05-07 10:00", "--for", "2h")
    motewise("label", "undo", 1)
    assert "already undone" in motewise("label", "undo", 1, fails=True)
    assert "put back 5 h as busy" in motewise("label", "redo")
    first, _ = motewise("label", "list").splitlines()
    assert first.endswith("2 stretches, 3 h 30 min of 5 h stands, until 2024-05-07 10:00)")


def test_a_wrong_year_is_asked_about_at_a_terminal_and_told_to_a_script(
    motewise, site, monkeypatch
):
    motewise("label", "was", "empty", "--from", "2024-04-01 0:00", "--for", "2d")
    before = labels(site)
    wrong = "label", "was", "busy", "--from", "2023-05-06 9:00", "--to", "2024-05-06 10:00"
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdin", keyboard := io.StringIO("n\n"))
        keyboard.isatty = lambda: True
        assert "replaces 2 d of empty" in motewise(*wrong, fails=True)
        assert labels(site) == before
        assert "in place of 2 d of empty" in motewise(*wrong, "--yes")
    motewise("label", "undo")
    assert "in place of 2 d of empty" in motewise(*wrong)


@pytest.mark.parametrize("start", ["0027-01-04 10:00", "9999-12-31 23:00", "999999w ago"])
def test_a_time_out_of_range_is_named(motewise, site, start):
    assert "its year" in motewise(
        "label", "was", "busy", "--from", start, "--to", "6:30", fails=True
    )


def test_a_stretch_that_is_still_to_come_is_said_to_be(motewise, tmp_path):
    write_site(tmp_path)
    assert "still to come" in motewise("label", "was", "busy", "--from", "tomorrow", "--for", "1h")
    assert "still to come" not in motewise("label", "was", "busy", "--for", "1h")
