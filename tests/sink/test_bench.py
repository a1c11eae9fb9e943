"""The fault benchmark, in small."""

from motewise_tools.bench import faults


def test_kills_lose_nothing(tmp_path):
    goals = list(faults.kills(tmp_path, 2, seed=1, progress=print))
    assert [goal.met for goal in goals] == [True, True], goals


def test_a_flood_stops_nothing(tmp_path):
    [goal] = faults.flood(tmp_path, 2000, seed=1, progress=print)
    assert goal.met, goal
