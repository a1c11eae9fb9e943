import re
import subprocess

import numpy as np
import pandas as pd
import pytest

from motewise_tools.simulation.timing import timing_of
from support.scenes import CLASSES, scene

NODES = ["--node", "door=door *", "--node", "desk=desk *"]


def recording(rows):
    readings, truth = scene(rows, seed=0, nodes=2, noise=0.5)
    columns = ["door light", "door heat", "desk light", "desk heat"]
    table = pd.DataFrame(readings.reshape(rows, -1), columns=columns)
    return table.assign(label=np.array(CLASSES, object)[truth])


def run(folder, table, *options):
    table.to_csv(folder / "in.csv", index=False)
    command = ["motewise", "replay", "in.csv", "--label", "label", "--out", "out.csv", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def replay(folder, table):
    done = run(folder, table, *NODES)
    assert (done.returncode, done.stderr) == (0, "") and done.stdout.startswith("Wrote")
    return pd.read_csv(folder / "out.csv")


def test_a_recording_is_answered_row_by_row_from_its_past_alone(tmp_path):
    table = recording(500)
    truth = table.label.copy()
    table.loc[300:, "label"] = None
    table.iloc[400:450, :2] = np.nan
    table.iloc[460, :4] = np.nan
    answers = replay(tmp_path, table)
    assert len(answers) == 500
    assert (answers.best == truth)[300:].mean() > 0.9
    assert answers.reason[420].endswith("backed by desk; no readings from: door")
    assert sorted(answers.set[460].split("|")) == sorted(CLASSES)

    changed = table[:251].copy()
    changed.loc[250, "label"] = next(name for name in CLASSES if name != truth[250])
    pd.testing.assert_frame_equal(replay(tmp_path, changed), answers[:251], atol=2e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--node", "door"], "write NAME=GLOB"),
        (["--node", "door=gate*"], "matches no reading"),
        (["--node", "a/b=door*"], "letters, digits"),
        (["--node", "a=door*", "--node", "b=*heat"], "matches both a and b"),
        (["--rule", "best"], "must be one of"),
        (["--risk", "2"], "--risk must be"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, message):
    done = run(tmp_path, recording(20), *options)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "out.csv").exists()


def test_a_state_that_only_the_time_of_day_tells_is_learned_from_the_tables_own_times(tmp_path):
    rng = np.random.default_rng(0)
    times = pd.date_range("2026-03-02", periods=96 * 12, freq="15min")
    times = times[(rng.random(len(times)) < 0.8) & (times.day != 9)]  # rows are no measure of time
    truth = np.where(times.hour < 8, "night", "day")
    table = pd.DataFrame({"time": times, "door x": rng.normal(size=len(times)).round(2)})
    table["label"] = np.where(times.day < 8, truth, None)
    assert run(tmp_path, table).returncode == 0
    answers = pd.read_csv(tmp_path / "out.csv")
    assert len(answers) == len(table) and (answers.best == truth)[times.day > 9].mean() > 0.95


@pytest.mark.parametrize(
    ("times", "groups", "ticks"),
    [
        ([0, 10, 20, 50, 60], None, [0, 1, 2, 5, 6]),
        ([0, 10, 10, 20, 50], None, [0, 1, 2, 3, 5]),
        ([0, 10, 20, 15, 40], None, [0, 1, 2, 3, 4]),
        ([0, 10, 20, 30], ["a", "a", "b", "b"], [0, 1, 60_482, 60_483]),  # a week is 60,480
        ([0, 10, 20, 20 + 52 * 604_800], None, [0, 1, 2, 60_482]),
    ],
)
def test_each_row_gets_a_tick_near_its_time(times, groups, ticks):
    timing = timing_of(np.array(times, float), groups and np.array(groups), len(times), "UTC")
    assert (timing.ticks.tolist(), timing.tick_s, timing.timezone) == (ticks, 10, None)


def test_a_pause_trains_at_once_when_most_of_the_labels_are_new(tmp_path):
    def trainings(table):
        return int(re.search(r"Trainings: (\d+)", run(tmp_path, table, *NODES).stdout)[1])

    table = recording(260)
    table.loc[200:, "label"] = None
    assert trainings(table) == trainings(table[:200]) + 1
