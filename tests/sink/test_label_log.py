"""What the sink says of labels: the log, redo, ids, whole labels and what a label replaces."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motewise.core.errors import InputError
from motewise_sink.config import Site
from motewise_sink.labels import current, requests
from motewise_sink.labels.commands import LabelNow, LabelSpans, Redo, Undo, execute
from motewise_sink.store import Store, imports, label_log
from motewise_sink.store.past import ZonePast
from motewise_sink.web import views
from motewise_sink.web.parameters import Stretch
from support.gateway import T0, Rig, hall

SITE = Site(zones={"hall": hall(classes=[])})
SPAN = st.tuples(st.integers(0, 19), st.integers(1, 8))
GIVING = st.tuples(st.lists(SPAN, min_size=1, max_size=3), st.sampled_from(["a", "b", None]))


def do(store, command, now=T0, **more):
    return execute(store, SITE, "hall", command, now, **more)


def log(store):
    return views.labels(ZonePast(store, "hall", SITE.zones["hall"]))["labels"]


@settings(max_examples=60)
@given(st.lists(GIVING | st.integers(0, 9), max_size=14), st.integers(0, 25))
def test_all_that_is_said_agrees_with_painting_second_by_second(steps, at):
    store, givings, undone = Store(), {}, set()
    for step in steps:
        if isinstance(step, tuple):
            spans = [(start, start + length, step[1]) for start, length in step[0]]
            seconds = {t for start, end, _ in spans for t in range(start, end)}
            givings[do(store, LabelSpans(spans)).action] = seconds, step[1], len(spans)
        elif givings:
            action = list(givings)[step % len(givings)]
            assert do(store, (Redo if action in undone else Undo)(action)).of == action
            undone ^= {action}
    owners = {t: n for n, (seconds, *_) in givings.items() if n not in undone for t in seconds}
    names = {t: givings[n][1] for t, n in owners.items() if givings[n][1]}
    labels = store.labels("hall")
    assert {t: name for a, b, name in labels for t in range(int(a), int(b))} == names
    assert sorted(current.zone_classes(store, SITE, "hall")) == sorted(set(names.values()))
    touching = [one for one in labels if one.start < at + 2 and one.end > at]
    assert current.whole_labels(store, "hall", at, at + 2) == touching
    entries = label_log.latest(store, "hall", 20)
    assert [entry.action for entry in entries] == list(givings)[::-1]
    for entry in entries:
        seconds, _, count = givings[entry.action]
        stands = [t + 1 for t in seconds if owners.get(t, 0) <= entry.action]  # or would, if redone
        assert (entry.start, entry.end) == (min(seconds), max(seconds) + 1)
        assert (entry.stretches, entry.given_s) == (count, len(seconds))
        assert (entry.standing_s, entry.stands_until) == (len(stands), max(stands, default=None))
        assert entry.undone == (entry.action in undone)


def test_an_import_is_one_entry_and_an_ended_label_has_its_real_length():
    store = Store()
    do(store, LabelNow("a", 9000))
    do(store, LabelNow(None), T0 + 600)
    do(store, LabelSpans([(10 * n, 10 * n + 4, "ab"[n % 2]) for n in range(300)]), origin="import")
    table, ending, label = log(store)
    assert table == {
        **{"action": 3, "kind": "label", "start": 0, "end": 2_994_000, "stretches": 300},
        **{"name": None, "names": ["a", "b"], "origin": "import", "made": T0 * 1000},
        **{"given_ms": 1_200_000, "standing_ms": 1_200_000, "stands_until": 2_994_000},
        "undone": False,
    }
    assert (ending["kind"], ending["names"], ending["given_ms"]) == ("end", [], 0)
    assert (label["name"], label["given_ms"], label["standing_ms"]) == ("a", 9_000_000, 600_000)
    assert label["stands_until"] == (T0 + 600) * 1000


def test_plain_undo_and_redo_work_as_a_stack_and_say_when_they_cannot():
    store = Store()
    for start in (0, 10):
        do(store, LabelSpans([(start, start + 5, "a")]))
    steps = Undo(), Undo(), Redo(), Redo(), Undo()
    assert [do(store, step).of for step in steps] == [2, 1, 1, 2, 2]
    for command, words in (Undo(2), "2 is already undone"), (Redo(1), "1 is not undone"):
        with pytest.raises(InputError, match=words):
            do(store, command)
    do(store, Redo())
    with pytest.raises(InputError, match="no such label to redo"):
        do(store, Redo())


def test_the_labels_of_an_undone_import_of_history_are_not_redone():
    store = Store()
    number = imports.begin(store, "old.csv", T0)
    do(store, LabelSpans([(0, 5, "a")]), origin=imports.label_origin(number))
    do(store, Undo())
    imports.set_state(store, number, "undone")
    for command, words in (Redo(), "no such label"), (Redo(1), "import that again"):
        with pytest.raises(InputError, match=words):
            do(store, command)


def test_an_id_holds_across_restarts_and_for_one_command_only(tmp_path):
    replies = {}
    for request, command in {"1": LabelNow("a"), "2": Undo(), "3": Redo()}.items():
        for later_s in (0, 9):
            with Store(tmp_path / "s.db") as store:
                reply = do(store, command, T0 + later_s, request=request)
                assert replies.setdefault(request, reply) == reply
    with Store(tmp_path / "s.db") as store:
        for request, command in {"1": LabelNow("b"), "2": Redo(), "3": Undo()}.items():
            with pytest.raises(InputError, match="was used for another command"):
                do(store, command, request=request)
        assert store.labels("hall") == [(T0, T0 + 1800, "a")]


def test_a_label_is_followed_over_a_bounded_number_of_rows_and_then_along_its_own(monkeypatch):
    monkeypatch.setattr(current, "FOLLOWED_ROWS", 3)
    store = Store()
    do(store, LabelSpans([(n, n + 1, "a") for n in range(100)]))
    assert current.whole_labels(store, "hall", 50, 51) == [(46, 56, "a")]
    do(store, LabelSpans([(5, 95, "b")]))
    do(store, LabelSpans([(80, 81, None)]))
    assert current.whole_labels(store, "hall", 50, 51) == [(5, 80, "b")]


@pytest.mark.parametrize("fraction_s", [0.0004, 0.0006])
def test_clearing_a_label_by_its_whole_milliseconds_leaves_no_sliver(fraction_s):
    store = Store()
    do(store, LabelNow("a", 60), T0 + fraction_s)
    [entry] = log(store)
    do(store, LabelSpans([(entry["start"] / 1000, entry["end"] / 1000, None)]))
    assert store.labels("hall") == []


@pytest.mark.parametrize("parse", [requests.from_api, requests.from_command_topic])
@pytest.mark.parametrize("start", [-61_315_000_000_000, -1, 253_402_000_000_000, 10**400])
def test_a_time_out_of_range_is_refused_in_plain_words(parse, start):
    body = f'{{"v":1,"id":"x","do":"label","class":"a","start":{start},"end":{start + 1000}}}'
    with pytest.raises(InputError, match="^a label must lie between 1970 and a year from now"):
        do(Store(), parse(body.encode()))


def test_a_wrong_year_is_told_what_it_replaces_and_what_has_no_readings():
    rig, year_s = Rig(SITE), 365 * 86400
    start, end = rig.live("busy", 60)
    do(rig.store, LabelSpans([(start - 7200, start, "a"), (start, end, "b")]), end)
    rig.gateway.commit(end)
    past = ZonePast(rig.store, "hall", SITE.zones["hall"])

    def stretch(first):
        return views.stretch(past, Stretch(round(first * 1000), round(end * 1000)), end)

    # The first frame comes 2 s in.
    assert stretch(start - 600) == {"labelled_ms": {"a": 6e5, "b": 6e5}, "unread_ms": 602_000}
    assert stretch(end - year_s)["unread_ms"] == (year_s - 598) * 1000
    reply = do(rig.store, LabelSpans([(end - year_s, end, "b")]), end)
    assert reply.text == (
        "labelled 365 d as b, in place of 2 h of a;"
        " readings are missing for all but 9 min 58 s of it"
    )
