"""Noticing that the world has changed, from the tree's own errors.

Each class is compared with its own record, so a new mix of classes is no drift. Nor are the errors
that come of fewer readings than usual.
"""

import math

from motewise.stream.compiled import step
from motewise.stream.tree.arrays import TRUNK, WEIGHT, Arrays

# Past this many rows with one label we are inside a block, where a row tests little: its
# neighbours have just been learned, and favouring the present class always pays.
BLOCK = 8
BLOCK_WEIGHT = 0.1
BATCH = 32  # rows of one class that are judged together
MEMORY = 150  # batches
# A CUSUM in standard deviations of one row's error: a false alarm in about e^20 independent rows.
SLACK, ALARM = 0.1, 100.0


@step
def weight_as_test(tree: Arrays, label: int) -> float:
    """Nothing for a row inside a block. The others stand in for those of their class."""
    stream, record = tree.stream[0], tree.records[label]
    if stream["run"] >= BLOCK or tree.stats[TRUNK, label, WEIGHT] < BLOCK:
        return 0.0
    return record["rows"] / (record["openings"] + 1) * stream["openings"] / (stream["rows"] + 1)


@step
def has_drifted(tree: Arrays, label: int, wrong: bool, readings: int) -> bool:
    stream, record = tree.stream[0], tree.records[label]
    stream["rows"] += 1
    stream["run"] = (stream["run"] + 1) * (label == stream["label"])
    stream["label"] = label
    opening = stream["run"] < BLOCK
    stream["openings"] += opening
    record["openings"] += opening
    record["rows"] += 1
    record["errors"] += wrong
    record["readings"] += readings
    if record["rows"] % BATCH:
        return False
    rate = BATCH / record["rows"] if record["rows"] < BATCH * MEMORY else 1 / MEMORY
    record["usual_errors"] += rate * (record["errors"] - record["usual_errors"])
    record["usual_readings"] += rate * (record["readings"] - record["usual_readings"])
    if record["readings"] + 0.1 * BATCH >= record["usual_readings"]:
        usual = record["usual_errors"] / BATCH
        deviation = math.sqrt(abs(usual * (1.0 - usual)) + 0.02)
        excess = (record["errors"] - record["usual_errors"]) / deviation - SLACK * BATCH
        alarm = stream["alarm"] + (1.0 if stream["run"] < BLOCK else BLOCK_WEIGHT) * excess
        stream["alarm"] = alarm if alarm > 0.0 else 0.0
    record["errors"] = record["readings"] = 0
    return stream["alarm"] > ALARM
