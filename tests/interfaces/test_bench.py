import shlex
from types import SimpleNamespace

import pytest

from motewise_sink.web.api import Api
from motewise_tools.bench.interfaces import costs, history, live, routes, start, tables
from motewise_tools.bench.interfaces.costs import FLAT, LINEAR, Cost
from support.manual_reader import COMMAND_LINE, find_command, parse


def test_no_command_or_route_is_left_out():
    broker = SimpleNamespace(host="127.0.0.1", port=1883)
    lines = [
        start.DEMO,
        *(line.format(count=1, nodes="") for line in start.COMMANDS.values()),
        *(line.format(broker, 1) for line in live.COMMANDS.values()),
        *(line for line, _ in tables.COMMANDS.values()),
        *(history.COMMANDS | history.OF_ALL_HISTORY).values(),
    ]
    timed = set()
    for words in map(shlex.split, lines):
        parse(words)
        timed.add(find_command(words)[0])
    labelling = COMMAND_LINE.commands["label"].commands
    commands = COMMAND_LINE.commands | {f"label {name}": own for name, own in labelling.items()}
    left_out = {name for name, command in commands.items() if command not in timed}
    # Two groups, one that needs a board, and one that has a benchmark of its own.
    assert left_out == {"label", "bench", "flash", "import"}
    assert sorted(routes.ROUTES) == sorted(route.path for route in Api(None, None, None).routes())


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


@pytest.mark.parametrize(
    ("cost", "met"), [(Cost(1, 10, 9), True), (Cost(1.1, 10, 0), False), (Cost(1, 11, 0), False)]
)
def test_an_input_of_one_size_is_held_to_its_budget(cost, met):
    assert costs.fixed("it", cost, most_s=1, most_mb=10).met == met


def test_a_peak_is_the_works_own_and_not_the_benchmarks(tmp_path):
    held = b"x" * 200_000_000
    assert 50 < costs.of_python(tmp_path, "-c", "b'x' * 50_000_000").peak_mb < 100
    assert costs.of_calls(lambda: held[:5_000_000])[0].peak_mb == pytest.approx(5, abs=0.5)


def test_a_command_that_fails_is_not_taken_for_a_quick_one(tmp_path):
    with pytest.raises(ChildProcessError, match="absent.csv"):
        costs.of_command(tmp_path, "train absent.csv --label state --out model")
