"""A store on a failing SD card: damaged rows and pages, and a file that is cut or gone."""

import random
import shutil
import subprocess
from concurrent.futures import Future
from contextlib import closing

import pytest

from motewise.core.errors import InputError
from motewise_sink.adapters.upkeep import Upkeep
from motewise_sink.config.site_file import load_site
from motewise_sink.gateway.training import Job, run
from motewise_sink.labels.commands import LabelSpans, Redo, Undo, execute
from motewise_sink.sink import Sink, site_adapters
from motewise_sink.store import Store, StoreReader
from motewise_sink.store.label_copy import LabelCopy
from motewise_sink.store.lock import sole_sink
from motewise_sink.store.opening import open_store
from motewise_sink.store.patrol import examine
from motewise_sink.store.rows import LAYOUTS
from motewise_sink.store.salvage import salvage
from motewise_sink.store.schema import PAGE_BYTES
from motewise_tools.site.export import KINDS, Export
from support.gateway import T0, Rig
from support.lived_site import Past, write_site

TICKS = 160


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lived")
    site = write_site(folder)
    with Past(site, start=T0 - 10 * TICKS) as past:
        spans = [past.live(name, TICKS // 8, name) for name in ("empty", "busy") * 4]
    with open_store(site) as store:
        for span in spans:
            execute(store, site, "hall", LabelSpans([span]), T0)
        job = Job("hall", site.zones["hall"].settings(), site.zones["hall"].sources(), T0, None)
        began = store.learning("hall")._replace(trained=T0, action=len(spans))
        store.record_training("hall", began, run(job, store))
    return folder, spans


@pytest.fixture
def site(lived, tmp_path, monkeypatch):
    monkeypatch.setattr("motewise_tools.site.diagnosis._broker", lambda site: ())  # it has none
    return load_site(shutil.copytree(lived[0], tmp_path, dirs_exist_ok=True))


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def spoil(path, text, new):
    overwrite(path, path.read_bytes().index(text), new)


def started(site, seconds=20):
    rig = Rig(site, open_store(site))
    for adapter in site_adapters(rig.gateway):
        rig.gateway.attach(adapter)
    for _ in range(2 * seconds):
        rig.wait(0.5)
    return rig


def labels(site):
    with StoreReader(site.store.path) as history:
        return history.labels("hall")


@pytest.mark.parametrize("byte", [b"\xff", b'"seq":159,"up":1'], ids=["no JSON", "still JSON"])
def test_a_damaged_frame_is_passed_over_and_reported_by_all(site, motewise, byte):
    spoil(site.store.path, b'"seq":159,"up":0', byte)
    rig = started(site)
    [alert] = rig.gateway.alerts.active
    assert (alert.kind, "1 damaged row (1 in frames)" in alert.text) == ("damage", True)
    assert len(list(rig.store.frames("hall"))) == 2 * TICKS - 1
    rig.store.close()
    assert "1 damaged row" in motewise("doctor", fails=True)
    export = subprocess.run(["motewise", "export", "--out", "csv"], capture_output=True, text=True)
    assert (export.returncode, "1 damaged row" in export.stderr) == (0, True)

    motewise("backup", "--out", "site.tar.gz")  # better than none
    assert f"frames: {2 * TICKS - 1}" in motewise("salvage")
    rig = started(site)
    assert (rig.gateway.alerts.active, rig.status().model_version) == ([], 1)


def test_damage_that_comes_later_raises_one_alert_that_stays(site):
    rig = Rig(site, open_store(site))
    keeper, raised = Upkeep(rig.gateway), []
    for hour in range(96):
        if hour == 20:
            with Store(site.store.path) as other:
                other.db.execute("UPDATE frames SET checksum = 1 WHERE rowid = 5")
        keeper.advance(T0 + 3600 * hour)
        raised.append(bool(rig.gateway.alerts.active))
    assert raised == sorted(raised) and (raised[19], raised[48]) == (False, True)


def test_a_damaged_label_is_put_back_from_the_copy(site, lived):
    spoil(site.store.path, b"emptyapi", b"emptx")
    assert len(labels(site)) == 7
    rig = started(site, 1)
    assert labels(site) == lived[1]
    rig.store.close()
    with StoreReader(site.store.path) as history:
        assert not examine(history)


def test_whatever_is_damaged_the_sink_runs_or_says_why_and_salvage_keeps_every_label(site, lived):
    path, chance = site.store.path, random.Random(0)
    whole, copy = path.read_bytes(), site.store.label_copy.read_bytes()
    pages = len(whole) // PAGE_BYTES
    for page in [0, *chance.sample(range(45), 7), *chance.sample(range(45, pages), 4)]:
        for old in path.parent.glob("motewise.db*"):
            old.unlink()
        path.write_bytes(whole)
        site.store.label_copy.write_bytes(copy)
        size = chance.choice([1, 64, PAGE_BYTES]) if page else PAGE_BYTES
        offset = page * PAGE_BYTES + chance.randrange(PAGE_BYTES - size + 1)
        overwrite(path, offset, chance.choice([bytes(size), chance.randbytes(size)]))
        try:
            store = open_store(site)
        except InputError as error:
            assert "motewise salvage" in str(error)
        else:
            with closing(store):
                rig = Rig(site, store, trainer=_Idle())
                rig.gateway.attach(Upkeep(rig.gateway))
                rig.live("busy", 6)
                assert rig.sent("/answer")
                export = Export(store, "hall", site.zones["hall"], (0, T0))
                for kind in KINDS:
                    export.write(kind, path.with_suffix(".csv"))
        kept = salvage(site).rows
        assert labels(site) == lived[1], page
        with StoreReader(path) as history:
            assert not examine(history), page
        assert kept["frames"] + kept["answers"] >= TICKS, page  # a root page takes its table


class _Idle:
    def submit(self, job):
        return Future()


@pytest.mark.parametrize("offset", [0, 100, -PAGE_BYTES // 2], ids=["header", "tables", "cut"])
def test_salvage_reads_a_store_that_sqlite_refuses(site, offset):
    path = site.store.path
    if offset < 0:
        path.write_bytes(path.read_bytes()[: 4 * offset])
    else:
        overwrite(path, offset, bytes(100))
    damaged = path.read_bytes()
    with pytest.raises(InputError, match="motewise salvage"):
        open_store(site)
    done = salvage(site)
    assert (done.rows["frames"], done.old_store.read_bytes()) == (2 * TICKS, damaged)


def test_salvage_reads_the_log_of_a_crashed_store_whose_list_of_tables_is_damaged(site, tmp_path):
    crashed = tmp_path.with_name(tmp_path.name + "-crashed")
    with Past(site, start=T0) as past:
        past.tick = TICKS
        past.live("busy", 20)
        past.commit()
        site = load_site(shutil.copytree(tmp_path, crashed))
    spoil(site.store.path, b"CREATE TABLE frames", bytes(19))
    assert salvage(site).rows["frames"] == 2 * (TICKS + 20)


@pytest.mark.parametrize("lose", [lambda path: path.write_bytes(b""), lambda path: path.unlink()])
def test_a_lost_store_never_becomes_a_new_site_and_its_labels_come_back(
    site, lived, motewise, lose
):
    motewise("backup", "--out", "site.tar.gz")
    lose(site.store.path)
    with pytest.raises(InputError, match="restore a backup"), Sink(site):
        pass
    for command in (["doctor"], ["label", "now", "busy"], ["backup", "--out", "site.tar.gz"]):
        assert "restore a backup" in motewise(*command, fails=True)
    assert "from their copy: 8" in motewise("salvage")
    assert labels(site) == lived[1]
    assert "is kept" in motewise("backup", "--out", "site.tar.gz", fails=True)
    motewise("label", "undo")
    subprocess.run(["tar", "-xzf", "site.tar.gz"], check=True)
    assert len(list(started(site, 1).store.frames("hall"))) == 2 * TICKS
    assert labels(site) == lived[1][:-1]


def test_a_store_that_goes_while_the_sink_runs_is_reported(site):
    rig = started(site)
    site.store.path.unlink()
    rig.wait(10)
    assert ["is gone" in alert.text for alert in rig.gateway.alerts.active] == [True]


def test_what_was_labelled_and_undone_since_a_backup_outlasts_its_restoring(site, lived):
    backup, new = site.store.path.read_bytes(), [(1.0, 2.0, "busy"), (3.0, 4.0, "empty")]
    with open_store(site) as store:
        for command in (Undo(), LabelSpans(new[:1])):
            execute(store, site, "hall", command, T0)
    site.store.path.write_bytes(backup)
    with open_store(site) as store:
        execute(store, site, "hall", LabelSpans(new[1:]), T0)
    started(site, 1)
    assert labels(site) == new + lived[1][:-1]


def test_a_redo_outlasts_a_restart_and_the_restoring_of_an_older_backup(site, lived):
    backups = []
    for command in (Undo(), Redo()):
        with open_store(site) as store:
            execute(store, site, "hall", command, T0)
        backups.append(site.store.path.read_bytes())
    for backup in reversed(backups):
        site.store.path.write_bytes(backup)
        with open_store(site) as store:
            list(LabelCopy(store, site.store.label_copy).reconcile())
        assert labels(site) == lived[1]


@pytest.mark.parametrize("offset", [0, 900, 2 * PAGE_BYTES, -20])
def test_a_damaged_copy_is_made_anew(site, lived, offset):
    copy = site.store.label_copy
    overwrite(copy, offset % copy.stat().st_size, b"\xff" * 16)
    started(site, 2).store.close()
    site.store.path.unlink()
    salvage(site)
    assert labels(site) == lived[1]


def test_salvage_refuses_while_the_sink_runs_and_knows_every_table(site):
    with sole_sink(site.store.path), pytest.raises(InputError, match="stop the sink first"):
        salvage(site)
    with Store() as store:
        tables = store.db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        assert {name for (name,) in tables} == {*LAYOUTS, "sqlite_sequence"}


def test_a_copy_that_cannot_be_kept_is_reported_until_its_disk_is_back(
    site, lived, motewise, tmp_path
):
    file = tmp_path / "site.toml"
    file.write_text(file.read_text().replace("commit_s", 'labels_file = "stick/labels", commit_s'))
    site = load_site(file)
    rig = started(site)
    [alert] = rig.gateway.alerts.active
    assert "copy of the labels" in alert.text and "stick" in alert.text
    assert "copy of the labels" in motewise("doctor", fails=True)
    (tmp_path / "stick").mkdir()
    for _ in range(30):
        rig.wait(0.5)
    assert rig.gateway.alerts.active == []
    rig.store.close()
    site.store.path.unlink()
    salvage(site)
    assert labels(site) == lived[1]


def test_doctor_names_a_lost_store_once(site, motewise):
    site.store.path.write_bytes(b"")
    assert motewise("doctor", fails=True).count("cut to 0 bytes") == 1


def test_a_running_sink_takes_up_a_new_place_for_the_copy(site, lived, tmp_path):
    rig, file = started(site, 1), tmp_path / "site.toml"
    file.write_text(file.read_text().replace("commit_s", 'labels_file = "moved", commit_s'))
    site = load_site(file)
    rig.gateway.reload(site, rig.now, site_adapters)
    for _ in range(4):
        rig.wait(0.5)
    rig.gateway.command("hall", LabelSpans([(1.0, 2.0, "busy")]), rig.now)
    rig.store.close()
    site.store.path.unlink()
    salvage(site)
    assert labels(site) == [(1, 2, "busy"), *lived[1]]


@pytest.mark.parametrize("loss", ["gone", "cut to 0 bytes"])
def test_a_store_that_is_lost_under_a_running_sink_raises_an_alert(site, loss):
    rig = Rig(site, open_store(site))
    site.store.path.unlink() if loss == "gone" else site.store.path.write_bytes(b"")
    Upkeep(rig.gateway).advance(T0)
    assert any(loss in alert.text for alert in rig.gateway.alerts.active)
