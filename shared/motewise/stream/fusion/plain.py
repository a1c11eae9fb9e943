"""The paper's voting and the plain combination rules, which learn no discounts."""

from typing import NamedTuple

import numpy as np

from motewise.core import belief


class Combined(NamedTuple):
    proba: list[float]
    chosen: list[bool]
    mass: list[float]


def combine(rule: str, masses: np.ndarray) -> Combined:
    """`masses` is sources by classes. The set is the heaviest subset, and the best class."""
    count = masses.shape[1]
    if rule == "vote":
        votes = np.bincount(masses.argmax(axis=1), minlength=count) / len(masses)
        return Combined(votes.tolist(), (votes == votes.max()).tolist(), votes.tolist())
    sources = [belief.from_list([*mass, max(0.0, 1 - sum(mass))]) for mass in masses.tolist()]
    fused = belief.RULES[rule](sources, count)
    proba = belief.pignistic(fused, count)
    fused.pop(0, None)
    subset = max(fused, key=fused.__getitem__, default=belief.everything(count))
    chosen = [bool(subset >> c & 1) or proba[c] == max(proba) for c in range(count)]
    return Combined(proba, chosen, [fused.get(1 << c, 0.0) for c in range(count)])
