"""`rename` and `retire`, and the edits of a site file that are refused without them."""

import re
import shlex
import shutil
import tarfile

import numpy as np
import pytest

from motewise.core.errors import InputError
from motewise.core.model import Model
from motewise.stream.fusion.models import ZoneModels
from motewise_sink.config.site_file import load_site
from motewise_sink.config.watched import WatchedSite
from motewise_sink.labels.commands import LabelSpans, Rollback, Undo, execute
from motewise_sink.sink import Sink
from motewise_sink.store import Store, StoreReader, renaming
from motewise_sink.store.label_copy import LabelCopy
from motewise_sink.store.opening import open_store
from motewise_sink.store.patrol import examine
from motewise_sink.web import views
from motewise_tools.bench.ports import free_port
from motewise_tools.site.renaming import begin_rename
from motewise_tools.site.setup.files import Plan
from support.gateway import T0, Rig
from support.sink import running_sink, wait_for

SITE = """# The hall is empty when a is cold.
trust_clock = true
broker = { port = 0 }
web = { enabled = false }

[zones.hall]
classes = ["empty", "busy"]  # hall
nodes = ["a", "b"]
tick_s = 10
wait_s = 1
fallback = "empty"

[[zones.hall.hints]]
source = "a"
channel = "x"
below = 22
means = "empty"

[zones.yard]
nodes = ["c"]
"""
RENAMES = [("class", "empty", "Vacant"), ("zone", "hall", "lobby"), ("source", "a", "desk")]


def arguments(kind, *names):
    return kind, *names, *(("--zone", "hall") if kind == "class" else ())


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    (folder / "site.toml").write_text(SITE)
    site = load_site(folder)
    with Store(site.store.path) as store:
        rig = Rig(site, store, T0)
        spans = [(*rig.live(name, 15), name) for name in ("empty", "busy") * 3]
        rig.gateway.command("hall", LabelSpans(spans), rig.now)
        rig.live("empty", 5)
        rig.gateway.commit(rig.now)
    return folder


@pytest.fixture
def file(taught, tmp_path):
    shutil.copytree(taught, tmp_path, dirs_exist_ok=True)
    return tmp_path / "site.toml"


def edit(file, old, new):
    file.write_text(re.sub(rf'(?<=["."]){old}(?=["\].])', new, file.read_text()))


def contents(file, zone="hall"):
    with StoreReader(file.with_name("motewise.db")) as store:
        assert not examine(store)
        models = ZoneModels.from_bytes(store.model_data(store.learning(zone).version))
        nodes = {name: Model(data) for name, data in models.node_models.items()}
        return repr(
            (
                store.labels(zone),
                [(frame.at, frame.source) for frame in store.frames(zone)],
                [(a.best, a.classes, a.proba, a.dead, a.repairs) for a in store.answers(zone)],
                (models.classes, models.summary.channels, models.summary.hints),
                [(n, m.classes, m.masses(np.array([[20.0]]))) for n, m in nodes.items()],
            )
        )


def assert_renamed(file, before, kind, old, new):
    assert contents(file, new if kind == "zone" else "hall") == before.replace(repr(old), repr(new))


@pytest.mark.parametrize(("kind", "old", "new"), RENAMES)
def test_a_rename_keeps_labels_history_learning_and_comments(motewise, file, kind, old, new):
    before, by_hand = contents(file), file.with_name("by-hand.toml")
    shutil.copy(file, by_hand)
    edit(by_hand, old, new)
    motewise("rename", *arguments(kind, old, new))
    assert file.read_text() == by_hand.read_text()
    assert_renamed(file, before, kind, old, new)
    motewise("sink", "--check")

    site = load_site(file)
    rig = Rig(site, Store(site.store.path), T0 + 1000)
    rig.live("empty", 3, nodes=[new if kind == "source" else "a"])
    status = next(iter(rig.gateway.status(rig.now).zones.values()))
    assert status.answer.best == (new if kind == "class" else "empty") and status.model_version


@pytest.mark.parametrize(("kind", "old", "new"), [*RENAMES, ("class", "empty", "Empty")])
@pytest.mark.parametrize("released", [False, True])
def test_a_name_changed_by_hand_is_refused_with_its_mend(motewise, file, kind, old, new, released):
    before = contents(file)
    file.write_text(SITE.replace("port = 0", f"port = {free_port()}"))
    if released:
        with Store(file.with_name("motewise.db")) as store:
            store.write_facts({"accepted sources": None})
    edit(file, old, new)
    for command in (["sink"], ["sink", "--check"], ["doctor"]):
        mend = re.search("`motewise (rename .*?)`", motewise(*command, fails=True))[1]
        assert shlex.split(mend) == ["rename", *arguments(kind, old, new)]
    motewise(*shlex.split(mend))
    motewise("sink", "--check")
    assert_renamed(file, before, kind, old, new)


@pytest.mark.parametrize(("kind", "old", "new"), RENAMES)
def test_what_is_retired_may_be_replaced_and_nothing_is_deleted(motewise, file, kind, old, new):
    before = contents(file)
    assert "first take" in motewise("retire", *arguments(kind, old), fails=True)
    edit(file, old, new)
    motewise("retire", *arguments(kind, old))
    motewise("sink", "--check")
    assert contents(file) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text[: text.index("[zones.hall]")] + text[text.index("[zones.yard]") :],
        lambda text: text.replace('["a", "b"]', '["a"]'),
        lambda text: text.replace('["a", "b"]', '["a", "b", "d"]') + "[zones.shed]\n",
        lambda text: text.replace('["a", "b"]', '["a", "c"]').replace('["c"]', '["b"]'),
        lambda text: text.replace("zones.yard", "zones.garden").replace('["c"]', '["d"]'),
        lambda text: text.replace('"busy"]', '"busy", "party"]'),
    ],
)
def test_plain_removals_and_additions_need_no_word(motewise, file, change):
    file.write_text(change(SITE))
    motewise("sink", "--check")


def test_a_zone_that_returns_under_another_name_is_known_by_its_sources(motewise, file):
    file.write_text("[zones.yard]\n")
    Rig(load_site(file), Store(file.with_name("motewise.db")), T0 + 2000)
    file.write_text('[zones.yard]\n[zones.shed]\nnodes = ["d"]')
    motewise("sink", "--check")
    file.write_text('[zones.yard]\n[zones.lobby]\nnodes = ["b"]')
    assert "rename zone hall lobby" in motewise("sink", "--check", fails=True)


@pytest.mark.parametrize(("kind", "old", "new"), RENAMES)
@pytest.mark.parametrize("finished_by", ["command", "sink"])
@pytest.mark.parametrize("step", [1, 3])
def test_an_interrupted_rename_is_finished(motewise, file, kind, old, new, finished_by, step):
    before, steps = contents(file), renaming._steps

    def cut_off(*given):
        yield from list(steps(*given))[:step]
        raise OSError("the power is cut")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(renaming, "STEP_ROWS", 20)
        patch.setattr(renaming, "_steps", cut_off)
        motewise("rename", *arguments(kind, old, new), fails=True)
    motewise("sink", "--check")
    if finished_by == "command":
        motewise("rename", *arguments(kind, old, new))
    else:
        Rig(load_site(file), Store(file.with_name("motewise.db")), T0 + 2000)
    assert_renamed(file, before, kind, old, new)


def test_a_rename_cut_off_before_the_site_file_changes_nothing(motewise, file, monkeypatch):
    before = contents(file)
    monkeypatch.setattr(Plan, "write", lambda plan: file.parent.write_text("fails"))
    motewise("rename", "zone", "hall", "lobby", fails=True)
    Rig(load_site(file), Store(file.with_name("motewise.db")), T0 + 2000)
    assert contents(file) == before


def test_a_running_sink_refuses_orphaning_edits_and_follows_their_renames(motewise, file):
    watched = WatchedSite(file)
    with running_sink(watched.site, watched=watched) as sink:
        edit(file, "empty", "Empty")
        edit(file, "hall", "lobby")
        wait_for(lambda: any("rename zone" in alert.text for alert in sink.status().alerts))
        assert "rename class empty Empty" in motewise("rename", "zone", "hall", "lobby")
        motewise("rename", "class", "empty", "Empty", "--zone", "lobby")
        wait_for(lambda: "site" not in [alert.kind for alert in sink.status().alerts])
        zone = sink.status().zones["lobby"]
        assert zone.classes == ["Empty", "busy"] and zone.model_version
        with sink.history() as store:
            assert store.labelled_classes("lobby") == ["Empty", "busy"]


def test_classes_are_merged_once_one_is_out_of_the_file(motewise, file):
    assert "to merge" in motewise("rename", *arguments("class", "busy", "empty"), fails=True)
    edit(file, "busy", "party")
    motewise("rename", *arguments("class", "busy", "empty"))
    with StoreReader(file.with_name("motewise.db")) as store:
        assert (store.labelled_classes("hall"), store.models("hall")) == (["empty"], [])
        assert store.last_answer("hall").proba == {"empty": pytest.approx(1)}


def test_a_node_keeps_its_login_and_wiring_and_a_label_topic_its_meaning(motewise, tmp_path):
    motewise("init", "--zone", "den=empty,busy", "--node", "desk")
    with (tmp_path / "site.toml").open("a") as file:
        file.write('[zones.den.label_topic]\ntopic = "den/presence"\n')
    assert "flash" in motewise("rename", "source", "desk", "sofa")
    old, new = ((tmp_path / f"nodes/{name}.toml").read_text() for name in ("desk", "sofa"))
    assert new == old.replace('"desk"', '"sofa"')
    assert "sofa = " in (tmp_path / "secrets/logins.toml").read_text()
    motewise("rename", "class", "empty", "vacant")
    classes = load_site(tmp_path).zones["den"].label_topic.classes
    assert classes == {"empty": "vacant", "busy": "busy"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (("zone", "cellar", "attic"), "neither the site nor its store"),
        (("zone", "hall", "yard"), "already"),
        (("zone", "hall", "a/b"), "letters, digits"),
        (("source", "a", "x y"), "letters, digits"),
        (("class", "empty", "BUSY", "--zone", "hall"), "named 2 times"),
        (("class", "empty", "vacant"), "say which zone"),
    ],
)
def test_a_bad_rename_changes_nothing(motewise, file, given, cause):
    assert cause in motewise("rename", *given, fails=True)
    assert file.read_text() == SITE


def label(file, zone, command):
    site = load_site(file)
    with open_store(site) as store:
        execute(store, site, zone, command, T0 + 2000)


@pytest.mark.parametrize("mend", ["sink", "salvage"])
@pytest.mark.parametrize("labelled_before", [True, False])
def test_labels_outlast_the_restoring_of_a_backup_from_before_renames(
    motewise, file, mend, labelled_before
):
    if not labelled_before:
        file.with_name("motewise.db").unlink()
    label(file, "yard", LabelSpans([(1.0, 2.0, "empty")]))
    if labelled_before:
        label(file, "hall", LabelSpans([(3.0, 4.0, "empty")]))
    motewise("backup", "--out", "site.tar.gz")
    for names in (("busy", "x"), ("empty", "busy"), ("x", "empty")):  # they change places
        motewise("rename", *arguments("class", *names))
    motewise("rename", "zone", "hall", "lobby")
    if labelled_before:
        label(file, "lobby", Undo())
    label(file, "lobby", LabelSpans([(5.0, 6.0, "busy"), (7.0, 8.0, "empty")]))
    with tarfile.open(file.with_name("site.tar.gz")) as archive:
        archive.extractall(file.parent)
    if mend == "salvage":
        motewise("salvage")
    site = load_site(file)
    with open_store(site) as store:
        list(LabelCopy(store, site.store.label_copy).reconcile())
        assert store.labels("hall", end=10) == [(5, 6, "empty"), (7, 8, "busy")]
        assert store.labels("yard") == [(1, 2, "empty")]
    motewise("sink", "--check")


def test_a_sink_refuses_at_once_a_restored_site_that_lacks_a_later_class(motewise, file):
    motewise("backup", "--out", "site.tar.gz")
    file.write_text(SITE.replace('"busy"]', '"busy", "party"]'))
    label(file, "hall", LabelSpans([(1.0, 2.0, "party")]))
    with tarfile.open(file.with_name("site.tar.gz")) as archive:
        archive.extractall(file.parent)
    with pytest.raises(InputError, match="'party'.*put it back"), Sink(load_site(file)):
        pass


def test_an_undo_outlasts_the_restoring_of_a_backup_from_before_a_merge(motewise, file):
    motewise("backup", "--out", "site.tar.gz")
    file.write_text(SITE.replace(', "busy"]', ', "other"]'))
    motewise("rename", *arguments("class", "busy", "empty"))
    label(file, "hall", Undo())
    with tarfile.open(file.with_name("site.tar.gz")) as archive:
        archive.extractall(file.parent)
    site = load_site(file)
    with open_store(site) as store:
        list(LabelCopy(store, site.store.label_copy).reconcile())
        assert store.labels("hall") == []


def test_a_rollback_outlasts_a_rename_but_not_the_next_change_of_the_zone(motewise, file):
    def note_after_a_start(at):
        site = load_site(file)
        with Store(site.store.path) as store:
            rig = Rig(site, store, at)
            rig.live("busy", 3)
            rig.gateway.commit(rig.now)
            return store.learning("hall").note

    label(file, "hall", Rollback(1))
    motewise("rename", *arguments("class", "empty", "Vacant"))
    assert "rollback" in note_after_a_start(T0 + 3000)
    file.write_text(file.read_text().replace("below = 22", "below = 23"))
    assert "rollback" not in note_after_a_start(T0 + 4000)


def test_the_api_leads_from_old_names_to_the_present_ones(file):
    def after(now, *renames):
        for kind, old, new, zone in renames:
            begin_rename(file, kind, old, new, zone)
        with open_store(site := load_site(file)) as store:
            gateway = Rig(site, store, now).gateway
            zones = gateway.status(now).zones
            return views.overview(gateway, now)["renamed"], zones

    after(T0 + 2000, ("class", "empty", "Vacant", "hall"))
    after(T0 + 3000, ("zone", "hall", "lobby", None))
    renamed, zones = after(T0 + 4000, ("zone", "lobby", "foyer", None), ("source", "a", "x", None))
    assert renamed == {"hall": "foyer", "lobby": "foyer"} and not zones["yard"].renames
    assert [(r.kind, r.old, r.new, r.at / 1000 - T0) for r in zones["foyer"].renames] == [
        ("source", "a", "x", 4000),
        ("zone", "lobby", "foyer", 4000),
        ("zone", "hall", "lobby", 3000),
        ("class", "empty", "Vacant", 2000),
    ]
    renamed, _ = after(T0 + 5000, ("zone", "foyer", "hall", None))
    assert renamed == {"lobby": "hall", "foyer": "hall"}


@pytest.mark.parametrize(("kind", "old", "new"), RENAMES)
def test_a_rename_keeps_the_models_though_the_names_now_sort_otherwise(
    motewise, file, kind, old, new
):
    motewise("rename", *arguments(kind, old, new))
    site, zone = load_site(file), new if kind == "zone" else "hall"
    with Store(site.store.path) as store:
        version = store.learning(zone).version
        Rig(site, store, T0 + 1000).live("empty", 3, nodes=["b"])
        learning = store.learning(zone)
    assert (learning.version, learning.note) == (version, "no new labels")
