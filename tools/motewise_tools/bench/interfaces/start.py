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
    lines = {
        "init": lambda n: f"init site{n} " + " ".join(f"--node hall/n{i}" for i in range(n)),
        "sink --check": lambda n: f"sink site{n} --check",
    }
    for name, line in lines.items():
        yield growth(name, NODES, "nodes", [of_command(folder, line(n)) for n in NODES], LINEAR)
    node = folder / "node.toml"
    node.write_text((BOARDS / "examples/room.toml").read_text())
    node.chmod(0o600)
    cost = of_python(folder, "-c", BEFORE_UPLOAD, str(node))
    yield fixed("flash, and doctor on a node, up to where they need a board", cost)
    yield fixed("demo for 5 s", of_command(folder, "demo --headless --seconds 5"))
