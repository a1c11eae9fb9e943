import subprocess

import numpy as np
import pandas as pd
import pytest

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
    assert answers.reason[420].endswith("backed by desk; dead: door")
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
