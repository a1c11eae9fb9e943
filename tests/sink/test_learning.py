"""Training, model history and delivery, in virtual time with real nodes."""

import shutil
from concurrent.futures import Future

import numpy as np
import pytest
from msgspec.structs import astuple, replace

from motewise.core.errors import InputError
from motewise.stream.inputs import kinds
from motewise.stream.inputs.past import Request, Rows
from motewise.stream.results import Replace
from motewise_node.node import Node
from motewise_sink.config import Site
from motewise_sink.gateway.training import Job
from motewise_sink.labels.commands import LabelSpans, Rollback, Undo, execute
from motewise_sink.runtime.worker import WorkerTrainer
from motewise_sink.store import Store
from motewise_sink.store.past import ZonePast
from motewise_sink.store.reader import Learning
from motewise_sink.web import views
from support.gateway import T0, Rig, frame, hall


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A store with two versions of models: the second has the classes the wrong way round."""
    path = tmp_path_factory.mktemp("taught") / "s.db"
    rig = Rig(store=Store(path))
    spans = [(*rig.live(name, 15), name) for name in ("empty", "busy") * 3]
    swapped = [(start, end, {"empty": "busy", "busy": "empty"}[name]) for start, end, name in spans]
    for labels in (spans, swapped):
        rig.gateway.command("hall", LabelSpans(labels), rig.now)
        rig.live("busy", 3)
    rig.gateway.commit(rig.now)
    rig.store.close()
    return path, rig.now


class Idle:
    """A trainer whose jobs end when the test says."""

    def __init__(self):
        self.futures = []

    def submit(self, job):
        self.futures.append(Future())
        return self.futures[-1]


@pytest.fixture
def trainer():
    return Idle()


@pytest.fixture
def restart(taught, tmp_path, trainer):
    shutil.copy(taught[0], tmp_path / "s.db")
    return lambda site=None: Rig(site, Store(tmp_path / "s.db"), taught[1] + 2, trainer=trainer)


def test_a_restart_answers_at_once_from_the_stored_models_and_does_not_retrain(restart, trainer):
    rig = restart()
    rig.wait()
    [answer] = rig.sent("/answer")
    assert (answer["best"], answer["t"], answer["dead"]) == ("empty", (rig.now - 12) * 1000, [])
    rig.wait(3600)
    assert trainer.futures == []


def test_a_rollback_from_another_process_changes_the_answers(restart, tmp_path):
    rig = restart()
    assert [(m.version, m.active) for m in rig.store.models("hall")] == [(2, True), (1, False)]
    execute(Store(tmp_path / "s.db"), rig.site, "hall", Rollback(), rig.now)
    rig.live("busy", 3)
    assert (rig.sent("/answer")[-1]["best"], rig.status().model_version) == ("busy", 1)
    assert rig.status().learning.state == "held"
    with pytest.raises(InputError, match="no earlier model"):
        rig.gateway.command("hall", Rollback(), rig.now)
    assert restart().status().model_version == 1


def test_a_node_fetches_its_model_and_then_the_one_rolled_back_to(restart):
    rig, node = restart(), Node("a", ["x"], 99, 10_000)
    node.connected(0)

    def converse():
        for _ in range(60):
            for topic, payload in node.poll(0):
                rig.gateway.receive(topic, payload, rig.now)
            for topic, payload, _ in rig.gateway.advance(rig.now):
                node.receive(topic, payload, 0)
        node.sample([26.0], 0)
        return node.model.classes[max((0, 1), key=node.mass.__getitem__)]

    assert converse() == "empty"
    rig.gateway.command("hall", Rollback(), rig.now)
    assert converse() == "busy"
    assert rig.status().sources[0].model_current


def test_a_node_that_runs_another_model_is_reminded_once_a_minute(restart):
    rig = restart()
    rig.live("busy", 10)
    assert len(rig.sent("a/down/setup")) == 2


def test_a_model_too_large_for_its_node_raises_an_alert(restart):
    rig = restart()
    rig.up("a", "health", {"v": 1, "boot": 7, "up": 0, "max_model": 10})
    rig.live("busy", 70)
    [alert] = rig.status().alerts
    assert (alert.kind, alert.source, "takes 10" in alert.text) == ("model", "a", True)


@pytest.mark.parametrize("change", [{"risk": 0.2}, {"nodes": ["a"]}, {"classes": ["busy", "full"]}])
def test_a_changed_site_file_leads_to_training(restart, trainer, change):
    restart(Site(zones={"hall": hall(**change)})).wait()
    assert len(trainer.futures) == 1


def test_an_undo_while_the_sink_was_down_leads_to_training(restart, trainer, tmp_path):
    rig = restart()
    execute(Store(tmp_path / "s.db"), rig.site, "hall", Undo(), rig.now)
    restart().wait(60)
    assert len(trainer.futures) == 1


@pytest.mark.parametrize(("at", "trainings"), [(T0 + 100, 1), (T0 - 100, 0)])
def test_backlog_leads_to_training_only_in_labelled_time(restart, trainer, at, trainings):
    rig = restart()
    rig.up("a", "backlog", frame(0, boot=1, t=round(at * 1000)))
    rig.live("busy", 4)
    assert len(trainer.futures) == trainings


def test_a_rollback_outranks_the_training_that_was_under_way(restart, trainer, caplog):
    caplog.set_level("INFO")
    rig = restart()
    rig.gateway.command("hall", Undo(), rig.now)
    rig.live("busy", 3)
    rig.gateway.command("hall", Rollback(), rig.now)
    trainer.futures[0].set_result(Replace("better", rig.store.model_data(2)))
    rig.wait(1)
    assert (rig.status().model_version, len(rig.store.models("hall"))) == (1, 2)
    assert "better" not in caplog.text and "rollback" in caplog.text


def test_a_failed_training_keeps_the_models_and_is_tried_again(restart, trainer):
    rig = restart()
    rig.gateway.command("hall", Undo(), rig.now)
    rig.live("busy", 3)
    trainer.futures[0].set_exception(ChildProcessError("out of memory"))
    rig.wait(1)
    state, text, until = astuple(rig.status().learning)
    assert (state, until) == ("failed", rig.now + 300) and "out of memory" in text
    rig.live("busy", 70)
    assert (rig.status().model_version, len(trainer.futures)) == (2, 2)
    assert [alert.kind for alert in rig.status().alerts] == ["training"]
    hall = replace(rig.site.zones["hall"], risk=0.11)
    rig.gateway.reload(replace(rig.site, zones={"hall": hall}), rig.now, lambda gateway: ())
    rig.live("busy", 7)
    assert [alert.kind for alert in rig.status().alerts] == ["training"]
    assert len(trainer.futures) == 3


def test_damaged_models_are_trained_anew(restart, trainer):
    store = restart().store
    good = store.model_data(1)
    store.db.execute("UPDATE models SET data = substr(data, 1, 500)")
    rig = restart()
    rig.wait()
    trainer.futures[0].set_result(Replace("the first models", good))
    rig.wait(1)
    assert rig.status().model_version == 3


def test_each_model_has_figures_to_be_compared_by(restart):
    rig = restart()
    rig.store.write_figures(1, None)  # as of 0.1.0
    new, old = views.models(ZonePast(rig.store, "hall", rig.site.zones["hall"]))["models"]
    # Six stretches of 15 ticks, of two classes that lie 12 deviations apart.
    assert (new["labelled_ms"], new["stretches"]) == (900_000, 6)
    assert (new["hit_rate"], new["commonest_hit_rate"]) == pytest.approx((1, 0.5), abs=0.04)
    assert 1 <= new["set_size"] < 1.2 and set(new["classes"]) == {"empty", "busy"}
    assert old["hit_rate"] is old["set_size"] is old["labelled_ms"] is None
    assert rig.status().learning.state == "current"


def test_ten_versions_are_kept():
    store = Store()
    for _ in range(13):
        store.record_training(
            "hall", Learning(store.learning("hall").version), Replace("", b"models")
        )
    assert [entry.version for entry in store.models("hall")] == list(range(13, 3, -1))
    assert store.value("SELECT count(*) FROM facts WHERE name LIKE 'model %'") == 10


def test_the_worker_reports_a_failure(tmp_path):
    worker = WorkerTrainer(tmp_path / "absent.db")
    try:
        future = worker.submit(Job("hall", hall().settings(), hall().sources(), T0, None))
        with pytest.raises(ChildProcessError, match="there is no store"):
            future.result(120)
    finally:
        worker.close()


def test_undoing_every_label_takes_the_models_out_of_use(taught, tmp_path):
    shutil.copy(taught[0], tmp_path / "s.db")
    rig = Rig(store=Store(tmp_path / "s.db"), now=taught[1] + 2)
    for _ in range(2):
        rig.gateway.command("hall", Undo(), rig.now)
    rig.live("busy", 4)
    answer = rig.sent("hall/answer")[-1]
    assert (answer.get("best"), answer["set"]) == (None, ["empty", "busy"])
    assert rig.status().model_version is None and len(rig.store.models("hall")) == 2


def test_the_memory_of_past_hours_outlasts_a_restart(tmp_path):
    def memory(rig):
        now = np.array([rig.now])
        rows = Rows(now, now, np.full((1, 2), 20.0), np.full((1, 2), 20.0))
        inputs = np.array([[0, kinds.MEAN, 3], [1, kinds.SINCE_EVENT, 0]])
        return rig.gateway.zones["hall"].zone.past.peek(rows, Request(np.arange(2), inputs))

    rig = Rig(store=Store(tmp_path / "s.db"))
    rig.live("busy", 200)
    rig.live("empty", 100)
    rig.wait(2)
    rig.gateway.commit(rig.now)
    before = memory(rig)
    rig.store.close()
    restarted = Rig(store=Store(tmp_path / "s.db"), now=rig.now)
    restarted.wait()
    assert 22 < before[0, 0] < 24 and 990 < before[0, 1] < 1010
    np.testing.assert_allclose(memory(restarted), before, rtol=1e-3)


def test_a_model_is_trained_again_to_the_size_that_its_node_reports():
    rig = Rig()
    spans = [(*rig.live(name, 15), name) for name in ("empty", "busy") * 3]
    rig.gateway.command("hall", LabelSpans(spans), rig.now)
    rig.live("busy", 3)
    limit = rig.sent("a/down/setup")[-1]["size"] - 40
    health = {"v": 1, "boot": 7, "up": 1, "period_ms": 10_000, "channels": ["x"]}
    rig.up("a", "health", health | {"max_model": limit})
    rig.live("busy", 12)
    assert rig.sent("a/down/setup")[-1]["size"] <= limit < rig.sent("b/down/setup")[-1]["size"]
    assert rig.counters["trainings"] == 2


def test_a_changed_unit_raises_an_alert():
    rig = Rig()
    spans = [(*rig.live(name, 170), name) for name in ("empty", "busy") * 3]
    rig.gateway.command("hall", LabelSpans(spans), rig.now)
    for _ in range(100):
        rig.up("a", "frame", frame(round((rig.now - T0) / 10), r={"x": 68.0}))
        rig.live("empty", 1, nodes=["b"])
    [alert] = rig.status().alerts
    assert (alert.kind, alert.source, alert.channel) == ("scale", "a", "x")
    assert rig.sent("/answer")[-1]["best"] == "empty"
