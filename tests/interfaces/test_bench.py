import re
from pathlib import Path

import pytest
from typer.main import get_command

from motewise_sink.web.api import Api
from motewise_tools import cli
from motewise_tools.bench import interfaces
from motewise_tools.bench.interfaces import costs, routes
from motewise_tools.bench.interfaces.costs import FLAT, LINEAR, Cost


def test_no_command_or_route_is_left_out():
    source = "".join(file.read_text() for file in Path(interfaces.__file__).parent.glob("*.py"))
    commands = get_command(cli.build()).commands
    names = [*commands.keys() - {"bench"}, *(f"label {n}" for n in commands["label"].commands)]
    assert [name for name in names if not re.search(f'"{name}\\b', source)] == []
    assert sorted(routes.ROUTES) == sorted(route.path for route in Api(None, None).routes())


@pytest.mark.parametrize(
    ("tenfold", "most", "met"),
    [
        (Cost(10, 100, 0), LINEAR, True),
        (Cost(30, 100, 0), LINEAR, False),
        (Cost(10, 300, 0), LINEAR, False),
        (Cost(1.1, 11, 0), FLAT, True),
        (Cost(2, 10, 0), FLAT, False),
    ],
)
def test_growth_in_time_or_in_memory_misses_the_goal(tenfold, most, met):
    measured = [Cost(0.01, 1, 0), Cost(1, 10, 0), tenfold]
    assert costs.growth("it", (1, 2, 20), "rows", measured, most).met == met


def test_a_peak_is_the_works_own_and_not_the_benchmarks(tmp_path):
    held = b"x" * 200_000_000
    assert 50 < costs.of_python(tmp_path, "-c", "b'x' * 50_000_000").peak_mb < 100
    assert costs.of_calls(lambda: held[:5_000_000])[0].peak_mb == pytest.approx(5, abs=0.5)


def test_a_command_that_fails_is_not_taken_for_a_quick_one(tmp_path):
    with pytest.raises(ChildProcessError, match="absent.csv"):
        costs.of_command(tmp_path, "train absent.csv --label state --out model")
