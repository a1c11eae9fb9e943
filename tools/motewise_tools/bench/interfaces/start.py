"""The commands that a user meets first."""

from collections.abc import Iterator
from pathlib import Path

from motewise_tools.bench.goals import Goal
from motewise_tools.bench.interfaces.costs import (
    LINEAR,
    REPEATS,
    fixed,
    growth,
    of_command,
    of_python,
)
from motewise_tools.flashing.profiles import BOARDS

MAX_HELP_S = 0.3
NODES = (1, 10, 100)
COMMANDS = {"init": "init site{count} {nodes}", "sink --check": "sink site{count} --check"}
DEMO = "demo --headless --seconds 5"
BEFORE_UPLOAD = """
import pathlib, sys
from motewise_tools import cli
from motewise_tools.flashing import bundle, node_file, visits
cli.build()
bundle.build(node_file.load_node(pathlib.Path(sys.argv[1])), 0)
"""


def measure(folder: Path) -> Iterator[Goal]:
    wall_s = min(of_command(folder, "--help").wall_s for _ in range(REPEATS))
    yield Goal(f"--help: {wall_s:.2f} s on the clock (goal: {MAX_HELP_S})", wall_s <= MAX_HELP_S)
    options = [f"--node hall/n{i}" for i in range(max(NODES))]
    for name, line in COMMANDS.items():
        costs = [
            of_command(folder, line.format(count=n, nodes=" ".join(options[:n]))) for n in NODES
        ]
        yield growth(name, NODES, "nodes", costs, LINEAR)
    node = folder / "node.toml"
    node.write_text((BOARDS / "examples/room.toml").read_text())
    node.chmod(0o600)
    cost = of_python(folder, "-c", BEFORE_UPLOAD, str(node))
    yield fixed("flash, and doctor on a node, up to where they need a board", cost, 3, 150)
    yield fixed("demo for 5 s", of_command(folder, DEMO), 12, 400)
