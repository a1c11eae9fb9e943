"""The commands that work on a table."""

from collections.abc import Iterator
from pathlib import Path

from motewise_tools.bench.goals import Goal
from motewise_tools.bench.interfaces.costs import LINEAR, growth, of_command
from motewise_tools.bench.interfaces.recording import NODES, recording

ROWS = (300, 2_000, 20_000)
MANY_ROWS = (300, 50_000, 500_000)
_NODES = " ".join(f"--node n{node}=n{node}_*" for node in range(NODES))
COMMANDS = {
    "train": ("train {}.csv --label state --out model", ROWS),
    "classify": ("classify model {}.csv --out answers.csv", MANY_ROWS),
    "evaluate": ("evaluate {}.csv --label state", ROWS),
    "replay": (f"replay {{}}.csv --label state {_NODES} --out answers.csv", ROWS),
}


def measure(folder: Path) -> Iterator[Goal]:
    for rows in {*ROWS, *MANY_ROWS}:
        recording(rows).to_csv(folder / f"{rows}.csv", index=False)
    of_command(folder, COMMANDS["replay"][0].format(ROWS[0]))  # the first run compiles the kernels
    for name, (line, sizes) in COMMANDS.items():
        costs = [of_command(folder, line.format(rows)) for rows in sizes]
        yield growth(name, sizes, "rows", costs, LINEAR)
