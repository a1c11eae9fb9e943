"""The experiments of Zhang et al., "Classification of Incomplete Data Based on Evidence Theory and
an Extreme Learning Machine in Wireless Sensor Networks" (Sensors, 2018), and our speed goals."""

from collections.abc import Iterator
from pathlib import Path

from motewise_tools.bench.goals import Goal
from motewise_tools.bench.papers import accuracy, speed, transformer
from motewise_tools.bench.papers.published import TABLE_2
from motewise_tools.bench.papers.trials import read
from motewise_tools.terminal import working


def measure(folder: Path) -> Iterator[Goal]:
    """Print the tables, then give the goals."""
    data = {name: read(folder, name) for name in TABLE_2}
    gases = transformer.read_gases(folder)
    results = {}
    for name, (x, y) in data.items():
        with working(f"Cross-validating on {name}"):
            results[name] = accuracy.measure(name, x, y)
    print(accuracy.table_2(results), accuracy.table_3(results), sep="\n\n", end="\n\n")
    with working("Diagnosing transformers"):
        report = transformer.measure(*gases)
    print(report, end="\n\n")
    yield from accuracy.goals(results)
    with working("Timing"):
        timed = [*speed.training(data), *speed.classifying(data), speed.fusion()]
    yield from timed
