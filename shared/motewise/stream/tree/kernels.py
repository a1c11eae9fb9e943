"""A row's way through the tree. Anything that reshapes the arrays is left to the caller."""

import math

import numpy as np

from motewise.stream.compiled import lean_kernel, step
from motewise.stream.tree.arrays import (
    AHEAD,
    PREPARED,
    TRUNK,
    WEIGHT,
    Arrays,
    Workspace,
)
from motewise.stream.tree.bayes import absorb, refresh, score, tune_trust
from motewise.stream.tree.drift import BLOCK, has_drifted, weight_as_test
from motewise.stream.tree.routing import descend, prepare

DONE, NOVELTY, SPLIT_DUE, DRIFT = range(4)  # why `run` returned

LEAST_SHARE = 0.02  # of a row with gaps, for a leaf to learn from it
YOUTH = 10_000  # rows
STALE = 0.5  # growth in a leaf's classes, summed, that calls for new terms


@step
def _blend(tree: Arrays, work: Workspace, found: int, proba: np.ndarray) -> None:
    """Turn `scores` into odds and sum them over the leaves; with no leaves, give the prior."""
    scores, top, total = work.scores, -math.inf, 0.0
    for k in range(found):
        for label in range(len(proba)):
            top = scores[k, label] if scores[k, label] > top else top
    for label in range(len(proba)):
        proba[label] = 0.0 if found else tree.stats[TRUNK, label, WEIGHT] + 1e-300
        for k in range(found):
            scores[k, label] = math.exp(scores[k, label] - top) + 1e-300
            proba[label] += scores[k, label]
        total += proba[label]
    for label in range(len(proba)):
        proba[label] /= total


@step
def _largest(votes: np.ndarray) -> int:
    best, top = 0, votes[0]
    for index in range(1, len(votes)):
        best, top = (index, votes[index]) if votes[index] > top else (best, top)
    return best


@step
def _tune(tree: Arrays, work: Workspace, vector: np.ndarray, label: int, found: int) -> None:
    """Tune the trust of the row's leaf or of the trunk; in an old tree, on a sample of rows."""
    rows, slot = tree.stream[0]["rows"], work.reached[0]
    lot = rows * 40503 % 65536 // 256  # the golden ratio: not to fall in step with the labels
    if lot >= 8 and rows > YOUTH:
        return
    if lot < 2 or rows <= YOUTH and lot < 85:
        slot = TRUNK
    elif found != 1:
        return
    weight = weight_as_test(tree, label)
    if weight > 0.0:
        spare = work.scores[found]  # no row reaches every slot
        tune_trust(tree.leaves[slot], tree.terms[slot], vector, label, weight, spare)


@step
def _learn(
    tree: Arrays, work: Workspace, vector: np.ndarray, label: int, found: int, wrong: bool
) -> bool:
    """Share the row among its leaves by how likely each is. True if one is due for a split."""
    absorb(tree.stats[TRUNK, label], vector, 1.0)
    # An error inside a block will repeat until the terms catch up.
    hurry = 0.2 * (wrong & (tree.stream[0]["run"] >= BLOCK))
    share, total, due = 1.0, 0.0, False
    for k in range(found if found > 1 else 0):
        total += work.scores[k, label]
    for k in range(found):
        slot = work.reached[k]
        if found > 1:
            share = work.scores[k, label] / total
            if share < LEAST_SHARE:
                continue
        leaf, stats = tree.leaves[np.uint64(slot)], tree.stats[np.uint64(slot), label]
        leaf["seen"] += share
        leaf["stale"] += share / (stats[WEIGHT] + 1.0) + hurry
        absorb(stats, vector, share)
        due |= leaf["seen"] >= leaf["due"]
        if leaf["stale"] > STALE or due:
            refresh(tree, slot, slot + 1)
    stream = tree.stream[0]
    stream["quiet"] += 1
    if stream["quiet"] & (stream["quiet"] - 1) == 0:  # every leaf borrows from the trunk
        refresh(tree, np.int64(TRUNK), stream["slots"])
    return due


@lean_kernel
def run(
    arrays: tuple, x: np.ndarray, labels: bytes, start: int, best: np.ndarray, proba: np.ndarray
) -> tuple[int, int]:
    """Answer rows from `start` on. Returns the next row and the reason to stop.

    With `labels`, write each row's class into `best` and then learn the row; `proba` is one row
    of working space. A novel row is answered but not learned. Without labels, fill `proba`.
    """
    tree = Arrays(*arrays)  # numba takes a microsecond longer to recognise a named tuple
    slots, classes, cells = tree.stats.shape
    coming = len(x) if len(x) < AHEAD else AHEAD
    work = Workspace(
        np.empty(coming, PREPARED),
        np.empty((coming, cells)),
        np.empty(slots, np.int64),
        np.empty((slots, classes)),
    )
    return _run(tree, work, x, labels, start, best, proba)


@step
def _run(
    tree: Arrays,
    work: Workspace,
    x: np.ndarray,
    labels: bytes,
    start: int,
    best: np.ndarray,
    proba: np.ndarray,
) -> tuple[int, int]:
    learning = len(labels) > 0
    for index in range(start, len(x)):
        row, label = x[np.uint64(index)], labels[index] if learning else 0
        place = (index - start) % AHEAD
        if place == 0:
            prepare(tree, work, x, index)
        ahead, vector = work.ahead[place], work.vectors[place]
        found = descend(tree, row, ahead["node"], work.reached) if ahead["readings"] else 0
        # Leaves can be weighed against each other only at one trust.
        trust = tree.leaves[work.reached[0] if found == 1 else TRUNK]["trust"]
        for k in range(found):
            score(tree.terms[np.uint64(work.reached[k])], vector, trust, work.scores[k])
        votes = work.scores[0]
        if found != 1 or not learning:
            votes = proba[0 if learning else index]
            _blend(tree, work, found, votes)
        if learning:
            best[index] = answer = _largest(votes)
            if ahead["novel"] or label >= len(tree.records):
                return index, NOVELTY
            drifted = has_drifted(tree, label, answer != label, ahead["readings"])
            _tune(tree, work, vector, label, found)
            if _learn(tree, work, vector, label, found, answer != label) or drifted:
                return index + 1, DRIFT if drifted else SPLIT_DUE
    return len(x), DONE
