"""A row's way through the tree. Anything that reshapes the arrays is left to the caller."""

import math

import numpy as np

from motewise.stream.compiled import lean_kernel, step
from motewise.stream.readings import LARGEST
from motewise.stream.tree.arrays import FIRST_LEAF, MAX_CATEGORIES, NUMERIC, TRUNK, WEIGHT, Arrays
from motewise.stream.tree.bayes import absorb, largest, refresh, score, tune_trust

DONE, NEW_CLASS, NEW_CATEGORY, SPLIT_DUE, DRIFT = range(5)  # why `run` returned

# Past this many rows with one label we are inside a block, where a row tests little: its
# neighbours have just been learned, and favouring the present class always pays.
BLOCK = 8
LEAST_SHARE = 0.02  # of a row with gaps, for a leaf to learn from it
STALE_LEAF, STALE_TRUNK = 0.25, 0.9
# A CUSUM of errors, in standard deviations: at most one false alarm in about e^20 rows.
DRIFT_SLACK, DRIFT_ALARM, RECORD_ROWS = 0.1, 100.0, 5000.0


@step
def _gather(tree: Arrays, row: np.ndarray) -> tuple[int, int, int]:
    """Take a row in hand. Returns its bounds in `cells`, and a column with a new category or -1."""
    numbers, kinds, novel = 0, len(row), -1
    for index in range(len(row)):
        value = row[index]
        if not abs(value) < LARGEST:
            continue
        start, size = tree.columns[index]["start"], tree.columns[index]["categories"]
        if size == NUMERIC:
            tree.cells[numbers], tree.values[numbers] = start, value
            numbers += 1
            continue
        place = int(value) if 0.0 <= value < size else 0  # right at once for the codes 0, 1, 2...
        if size == 0 or tree.categories[start + place] != value:
            place = 0
            while place < size and tree.categories[start + place] != value:
                place += 1
        if place < size:
            kinds -= 1
            tree.cells[kinds] = start + place
        elif size < MAX_CATEGORIES:
            novel = index
    return numbers, kinds, novel


@step
def _descend(tree: Arrays, row: np.ndarray) -> int:
    """List in `reached` every leaf that agrees with the row, and count them."""
    tree.reached[0] = 0 if tree.stream[0]["slots"] > FIRST_LEAF + 1 else -FIRST_LEAF
    done, found = 0, 1
    while done < found:
        node = tree.reached[done]
        while node >= 0:
            split = tree.splits[node]
            value = row[split["column"]]
            if not abs(value) < LARGEST:
                tree.reached[found] = split["branch"][1]
                found += 1
                node = split["branch"][0]
            elif split["nominal"]:
                node = split["branch"][int(value != split["value"])]
            else:
                node = split["branch"][int(value > split["value"])]
        tree.reached[done] = -node
        done += 1
    return found


@step
def _score(tree: Arrays, found: int, numbers: int, kinds: int) -> None:
    # Leaves can be weighed against each other only at one trust.
    trust = tree.leaves[tree.reached[0] if found == 1 else TRUNK]["trust"]
    for k in range(found):
        score(tree, tree.reached[k], trust, numbers, kinds, tree.scores[k])


@step
def _blend(tree: Arrays, found: int, proba: np.ndarray) -> None:
    """Turn `scores` into odds and sum them over the leaves; with no leaves, give the prior."""
    scores, top, total = tree.scores, -math.inf, 0.0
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
def _has_drifted(tree: Arrays, label: int, wrong: bool, readings: int) -> bool:
    """Compare each class with its own record, so that a new mix of classes is no drift."""
    stream, record = tree.stream[0], tree.records[label]
    stream["rows"] += 1
    stream["run"] = (stream["run"] + 1) * (label == stream["label"])
    stream["label"] = label
    record["rows"] += record["rows"] < RECORD_ROWS
    excess = wrong - record["error"]
    record["error"] += excess / record["rows"]
    memory = stream["rows"] if stream["rows"] < 4 * RECORD_ROWS else 4 * RECORD_ROWS
    stream["readings"] += (readings - stream["readings"]) / memory
    if readings + 0.25 >= stream["readings"]:  # errors that come of gaps are no drift either
        deviation = math.sqrt(record["error"] * (1.0 - record["error"]) + 0.02)
        weight = 1.0 if stream["run"] < BLOCK else 0.1
        alarm = stream["alarm"] + weight * (excess / deviation - DRIFT_SLACK)
        stream["alarm"] = alarm if alarm > 0.0 else 0.0
    return stream["alarm"] > DRIFT_ALARM


@step
def _tune(tree: Arrays, label: int, found: int, numbers: int, kinds: int) -> None:
    """Tune the trust of the row's leaf and of the trunk: on a sample of rows, once they are old."""
    stream, slot = tree.stream[0], tree.reached[0]
    if stream["run"] >= BLOCK or tree.stats[TRUNK, label, WEIGHT] < BLOCK:
        return
    if found == 1 and (stream["rows"] % 11 == 0 or tree.leaves[slot]["seen"] < 300):
        tune_trust(tree, slot, label, tree.scores[0])
    if stream["rows"] % 53 == 0 or stream["rows"] < 1000:
        spare = tree.scores[found]  # the trunk has a slot but is never reached
        score(tree, TRUNK, tree.leaves[TRUNK]["trust"], numbers, kinds, spare)
        tune_trust(tree, TRUNK, label, spare)


@step
def _learn(tree: Arrays, label: int, found: int, numbers: int, kinds: int) -> bool:
    """Share the row among its leaves by how likely each is. True if one is due for a split."""
    absorb(tree, TRUNK, label, 1.0, numbers, kinds)
    total, due = 0.0, False
    for k in range(found):
        total += tree.scores[k, label]
    for k in range(found):
        slot = tree.reached[k]
        share = 1.0 if found == 1 else tree.scores[k, label] / total
        if share >= LEAST_SHARE:
            absorb(tree, slot, label, share, numbers, kinds)
            leaf = tree.leaves[slot]
            due |= leaf["seen"] >= leaf["due"]
            if leaf["stale"] > STALE_LEAF:
                refresh(tree, slot, slot + 1)
    if tree.leaves[TRUNK]["stale"] > STALE_TRUNK:  # every leaf borrows from it
        refresh(tree, np.int64(TRUNK), tree.stream[0]["slots"])
    return due


@lean_kernel
def run(
    tree: Arrays, x: np.ndarray, labels: bytes, start: int, best: np.ndarray, proba: np.ndarray
) -> tuple[int, int, int]:
    """Answer rows from `start` on. Returns the next row, the reason to stop and a column.

    With `labels`, write each row's class into `best` and then learn the row; `proba` is one row
    of working space. Without, fill `proba`.
    """
    learning = len(labels) > 0
    for index in range(start, len(x)):
        label = labels[index] if learning else 0
        if label >= len(tree.records):
            return index, NEW_CLASS, 0
        numbers, kinds, novel = _gather(tree, x[index])
        if learning and novel >= 0:
            return index, NEW_CATEGORY, novel
        readings = numbers + x.shape[1] - kinds
        found = _descend(tree, x[index]) if readings else 0
        _score(tree, found, numbers, kinds)
        votes = tree.scores[0]
        if found != 1 or not learning:
            votes = proba[0 if learning else index]
            _blend(tree, found, votes)
        if learning:
            best[index] = answer = largest(votes)
            drifted = _has_drifted(tree, label, answer != label, readings)
            _tune(tree, label, found, numbers, kinds)
            due = _learn(tree, label, found, numbers, kinds)
            if drifted or due:
                return index + 1, DRIFT if drifted else SPLIT_DUE, 0
    return len(x), DONE, 0
