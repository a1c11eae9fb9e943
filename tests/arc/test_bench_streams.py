import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from motewise.core.errors import InputError
from motewise_tools.bench import streams, streams_recorded
from motewise_tools.cli import build


def test_memory_is_flat_over_ten_million_rows():
    [goal] = streams.memory(10_000_000, lambda text: None)
    assert goal.met, goal.text


def test_the_mean_baseline_uses_no_later_row():
    x = np.array([[np.nan], [1], [np.nan], [4], [np.nan]])
    np.testing.assert_equal(streams.by_mean(x).ravel(), [np.nan, 1, 1, 4, 2.5])


def write_recordings(folder, rows=400):
    rng = np.random.default_rng(0)
    walk = rng.normal(size=(rows, 1)).cumsum(0) + rng.normal(0, 0.3, (rows, 4))
    wide = pd.DataFrame(walk, columns=["S1_a", "S1_b", "S2_a", "S3_a"]).assign(time=0, label=1)
    wide.to_csv(folder / "room.csv", index=False)
    wide.to_csv(folder / "ozone.csv", index=False)
    posture = pd.DataFrame(walk[:, :3], columns=list("xyz"))
    posture.assign(sequence="A", node="belt", label="lying").to_csv(folder / "posture.csv")
    ticks = np.arange(rows)
    motes = {"reading": ticks // 2, "mote_id": ticks % 2, "label": 0}
    pd.DataFrame(motes).assign(humidity=ticks, temperature=-ticks).to_csv(folder / "motes.csv")


def test_the_command_runs_every_experiment(tmp_path):
    write_recordings(tmp_path)
    result = CliRunner().invoke(build(), ["bench", "streams", "--data", tmp_path, "--rows", "3000"])
    assert result.exit_code == 0, result.exception
    for words in ("LED7", "ARC, window 750", "model-tree", "by PCA", "62.41%", "room,", "spikes"):
        assert words in result.stdout


def test_a_recording_with_other_columns_is_named(tmp_path):
    (tmp_path / "posture.csv").write_text("sequence,node,x,y,label\n")
    with pytest.raises(InputError, match=r"posture\.csv has no column z"):
        streams_recorded.load(tmp_path)
