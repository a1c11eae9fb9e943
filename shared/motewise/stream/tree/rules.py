"""A tree in words."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from motewise.stream.tree.arrays import FIRST_LEAF, WEIGHT, Arrays, slots_used

Test = tuple[int, bool, float, int]  # column, is it nominal, threshold or category, branch taken
Units = Callable[[int, float], float]  # a column's threshold, as it should be shown


def describe(
    tree: Arrays, classes: Sequence[object], names: Sequence[str], units: Units
) -> list[str]:
    """One sentence for each leaf that has rows, the busiest first."""
    rules = []
    for slot, path in _paths(tree, units):
        weights = tree.stats[slot, :, WEIGHT]
        if (rows := weights.sum()) < 0.5:
            continue
        columns = dict.fromkeys(test[0] for test in path)
        conditions = " and ".join(
            _condition(names[column], [test for test in path if test[0] == column])
            for column in columns
        )
        commonest = classes[int(weights.argmax())]
        verdict = f"{commonest} ({weights.max() / rows:.0%} of {rows:,.0f} rows)"
        text = f"If {conditions}, then {verdict}" if path else f"No split yet: mostly {verdict}"
        rules.append((-rows, text))
    return [text for _, text in sorted(rules)]


def _paths(tree: Arrays, units: Units) -> Iterator[tuple[int, list[Test]]]:
    root = 0 if slots_used(tree) > FIRST_LEAF + 1 else -FIRST_LEAF
    waiting: list[tuple[int, list[Test]]] = [(root, [])]
    while waiting:
        node, path = waiting.pop()
        if node < 0:
            yield -node, path
            continue
        low, value, column, branches = tree.splits[node].item()
        for side, branch in enumerate(branches):
            waiting.append((branch, [*path, (column, low == value, units(column, value), side)]))


def _condition(name: str, tests: list[Test]) -> str:
    first = [value for _, _, value, side in tests if side == 0]
    second = [value for _, _, value, side in tests if side == 1]
    if tests[0][1]:
        listed = " or ".join(f"{value:.15g}" for value in first or sorted(second))
        return f"{name} is {listed}" if first else f"{name} is not {listed}"
    if first and second:
        return f"{name} is between {_number(max(second))} and {_number(min(first))}"
    if first:
        return f"{name} is at most {_number(min(first))}"
    return f"{name} is above {_number(max(second))}"


def _number(value: float) -> str:
    digits = max(4, len(f"{abs(value):.0f}") + 1)  # a pressure in pascals keeps every digit
    return np.format_float_positional(value, digits, fractional=False, trim="-")
