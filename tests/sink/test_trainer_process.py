"""The training process, when it or the sink ends badly."""

import os
import subprocess
import sys
from concurrent.futures import Future
from contextlib import closing, suppress

import psutil
import pytest

from motewise.stream.labels import Piece
from motewise.stream.training.history import Stored, load
from motewise_sink.gateway.training import Job, OutOfMemory
from motewise_sink.labels.commands import LabelSpans
from motewise_sink.runtime.worker import WorkerTrainer
from motewise_sink.store import Store
from support.gateway import T0, Rig, hall
from support.sink import wait_for

JOB = Job("hall", hall().settings(), hall().sources(), T0, None)
# The real process, with another function in the place of the training.
PROCESS = """
import os, signal, sys, time
from motewise.stream.results import Keep
from motewise_sink.runtime import worker
def run(job, store):
    {}
    return Keep(str(job.share))
worker.run = run
worker.main()
"""


def trainer(folder, training):
    Store(folder / "s.db").close()
    worker = WorkerTrainer(folder / "s.db")
    worker._command = [sys.executable, "-c", PROCESS.format(training), str(folder / "s.db")]
    return closing(worker)


def test_a_busy_trainer_ends_when_the_sink_is_killed(tmp_path):
    sink = f"""
import pathlib, runpy
test = runpy.run_path({__file__!r})
with test["trainer"](pathlib.Path(), "open('busy', 'w'); time.sleep(600)") as worker:
    worker.submit(test["JOB"]).result()
"""
    code = f"import sys; sys.path = {sys.path!r}{sink}"
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as process:
        try:
            wait_for((tmp_path / "busy").exists, "the training to begin")
            [child] = psutil.Process(process.pid).children()
        finally:
            process.kill()

    def has_ended():
        with suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    try:
        wait_for(has_ended, "the trainer to end", 20)
    finally:
        with suppress(psutil.NoSuchProcess):
            child.kill()


def test_the_trainer_gives_way_but_is_not_starved(tmp_path):
    with trainer(tmp_path, "return Keep(str(os.nice(0)))") as worker:
        niceness = int(worker.submit(JOB).result(120).note)
    # In Linux each step is a factor of 1.25, so 6 steps leave a fifth of a shared core.
    assert 0 < niceness - os.nice(0) <= 6


@pytest.mark.parametrize("reply", [b"\x40\0\0\0\x82\xa4ty", b"\x02\0\0\0\xc1\xc1"])
def test_a_reply_that_is_cut_off_or_garbled_is_a_failed_training(tmp_path, reply):
    with trainer(tmp_path, f"os.write(1, {reply}); os._exit(3)") as worker:
        error = worker.submit(JOB).exception(120)
    assert isinstance(error, ChildProcessError) and "no whole reply" in str(error)


@pytest.mark.parametrize("end", ["bytearray(1 << 60)", "os.kill(os.getpid(), signal.SIGKILL)"])
def test_a_training_that_ran_out_of_memory_is_tried_on_half_as_much(tmp_path, end):
    with trainer(tmp_path, f"job.share > 0.5 and {end}") as worker:
        with pytest.raises(OutOfMemory, match="ran out of memory"):
            worker.submit(JOB).result(120)
        assert worker.submit(JOB).result(120).note == "0.5"


def test_a_smaller_training_reads_less_even_of_a_short_history():
    def sizes(share):
        samples = [("a", 10.0 * tick + 1, {"x": 1.0}) for tick in range(4000)]
        stored = Stored(lambda spans: samples, 0, 40_000, share=share)
        pieces = [Piece(1000, 2000, "empty"), Piece(3000, 4000, "busy")]
        history = load(JOB.settings, JOB.sources, stored, pieces)
        return len(history.ticks), len(history.labelled), history.classes

    assert sizes(1) == (4000, 2000, ["busy", "empty"])
    ticks, labelled, classes = sizes(0.25)
    assert ticks <= 1000 and 450 <= labelled <= 600 and classes == ["busy", "empty"]


def test_the_wait_after_each_failure_doubles_and_new_labels_do_not_cut_it_short():
    class Failing:
        def submit(self, job):
            tries.append(job.now)
            future = Future()
            future.set_exception(OutOfMemory("it ran out of memory"))
            return future

    tries = []
    rig = Rig(trainer=Failing())
    for name in ("empty", "busy") * 25:
        rig.gateway.command("hall", LabelSpans([(*rig.live(name, 10), name)]), rig.now)
    waits = [later - sooner for sooner, later in zip(tries, tries[1:], strict=False)]
    assert waits == pytest.approx([300, 600, 1200, 2400], abs=20)
    assert [alert.kind for alert in rig.status().alerts] == ["training"]
