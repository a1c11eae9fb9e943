from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motewise.core.errors import InputError
from motewise_tools.simulation.building import building, room
from motewise_tools.simulation.playback import playback
from motewise_tools.tables import read_table
from motewise_tools.tables.options import TableOptions


@pytest.fixture(scope="module")
def week():
    scene = room("hall", ["all"], seed=4)
    moments = list(islice(scene.moments, 5040))
    rows = pd.DataFrame([m.readings["all"] for m in moments], columns=scene.channels["all"])
    return rows.assign(truth=[moment.truth for moment in moments])


@given(st.integers(1, 40), st.integers())
def test_a_building_has_the_nodes_asked_for_and_repeats_with_its_seed(nodes, seed):
    first, again, other = building(nodes, seed), building(nodes, seed), building(nodes, seed + 1)
    assert len({name for scene in first for name in scene.channels}) == nodes
    moments = [list(islice(scenes[-1].moments, 5)) for scenes in (first, again, other)]
    assert moments[0] == moments[1] != moments[2]


def test_readings_are_believable_and_grow_with_the_crowd(week):
    means = week.groupby("truth").mean().loc[["empty", "working", "meeting"]]
    assert means.sound.is_monotonic_increasing and means.motion.is_monotonic_increasing
    assert means.co2.meeting > means.co2.working + 200 and means.light.working > 380
    # Nine people at 100 ppm each, over 420 outdoors.
    assert week.co2.between(370, 1370).all() and week.temperature.between(19, 25).all()
    assert week.sound.between(25, 75).all() and week.humidity.between(30, 55).all()


def test_the_air_lags_with_three_changes_an_hour(week):
    excess = week.co2 - 420
    emptying = (week.truth == "empty") & (excess.shift() > 300)
    kept = (excess / excess.shift())[emptying].mean()
    assert kept == pytest.approx(np.exp(-3 * 120 / 3600), abs=0.01)


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("A_x,A_y,B_door,state\n1.5,2,open,on\n,,shut,\n3.5,,open,off\n")
    return read_table(path, TableOptions(label="state"))


def test_a_table_plays_its_gaps_silences_and_labels(table):
    [scene] = playback(table, ["A=A_*", "B=B_*"])
    first, second, third = scene.moments
    assert scene.channels == {"A": ["A_x", "A_y"], "B": ["B_door"]}
    assert (first.readings["A"], first.truth) == ([1.5, 2.0], "on")
    assert (list(second.readings), second.truth) == (["B"], None)
    assert first.readings["B"] == third.readings["B"] != second.readings["B"]
    assert np.isnan(third.readings["A"][1])


def test_more_nodes_than_a_table_has_fill_further_zones(table):
    scenes = playback(table, ["A=A_*", "B=B_*"], nodes=5)
    assert [list(scene.channels) for scene in scenes] == [["A", "B"], ["A-2", "B-2"], ["A-3"]]
    assert [len(list(scene.moments)) for scene in scenes] == [3, 3, 3]


def test_a_glob_that_matches_nothing_is_refused(table):
    with pytest.raises(InputError, match="A_x"):
        playback(table, ["C=C_*"])
