"""Telling spikes from news.

A reading is rejected only if it jumps far beyond its channel's recent steps and nothing speaks
for it: not a habit of jumping, not a neighbour, not the reading before. So a real change is held
back for one row at first, and for two at the very most.
"""

import math
from typing import Any

import numpy as np

from motewise.stream.arc.channels import (
    AGE,
    BEFORE,
    HIGHEST,
    LAST,
    LEVEL,
    LEVEL_RATE,
    LOWEST,
    MEASURED,
    MISSING,
    NOW,
    OUTLIER,
)
from motewise.stream.compiled import lean_kernel, step
from motewise.stream.readings import LARGEST

ENOUGH_CHANGES = 12  # a channel that has hardly ever moved has no character to be out of
STEP_MEMORY = 50  # changes
USUAL_STEPS, PEAK_STEPS = 8.0, 2.0  # a jump exceeds both
PEAK_FADING, ROUGH_PEAK_FADING = 0.95, 0.999  # for each change
BURSTY, BURST_RATE = 0.04, 1 / 256
FADING = 1 - 1 / 20_000  # of a channel's record of jumps, for each reading
OCCASION = 50  # readings that part one occasion from the next
MOST_DOUBTS = 2
OLDEST = 1 << 30


@step
def _is_rough(channel: Any) -> bool:
    """Does one reading say little about the next? Then only a long record shows what is rare."""
    return channel["wander"] < 1.3 * channel["step"]


@step
def _close_jump(channel: Any, value: float) -> bool:
    """Record whether the previous reading's jump has lasted."""
    size = abs(channel["open"])
    lasted = (value - channel["origin"]) / channel["open"] > 0.2
    channel["open"] = 0.0
    if not lasted:
        channel["spikes"] += 1.0
        return False
    if channel["calm"] > OCCASION:
        repeated = size if size < channel["largest"] else channel["largest"]
        channel["habit"] = max(repeated, channel["habit"])
    channel["shifts"] += 1.0
    channel["largest"] = max(size, channel["largest"])
    channel["peak"] = max(size, channel["peak"])
    channel["home"], channel["calm"], channel["origin"] = channel["origin"], 0.0, channel["last"]
    return True


@step
def _jump(channel: Any, value: float) -> float:
    if channel["nominal"] or channel["changes"] < ENOUGH_CHANGES or not abs(value) < LARGEST:
        return 0.0
    if channel["open"] != 0.0 and _close_jump(channel, value):
        return 0.0
    change = value - channel["origin"]
    usual = USUAL_STEPS * channel["step"] * (1.0 + channel["age"] - channel["doubts"])
    tails = channel["peak"] / (3.0 * channel["step"]) if _is_rough(channel) else 0.0
    rare = channel["peak"] * max(tails, PEAK_STEPS)  # normal noise has tails of about 1.5
    return change if abs(change) > usual and abs(change) > rare else 0.0


@step
def _has_precedent(channel: Any, value: float) -> bool:
    size = abs(channel["jump"])
    habitual = size < 2.0 * channel["habit"] and 3.0 * channel["shifts"] > channel["spikes"]
    returning = abs(value - channel["home"]) < 0.1 * size
    return habitual or returning or channel["bursts"] > BURSTY


@step
def _is_confirmed(channels: np.ndarray, index: int, sources: np.ndarray) -> bool:
    """A source cannot confirm itself: a bad frame or a brown-out upsets all its channels."""
    partner = channels[index]["partner"]
    if partner >= 0 and channels[partner]["jump"] != 0.0:
        return True
    for source in range(len(sources)):
        sources[source] = False
    witnesses = 0
    for other in channels:
        if other["jump"] != 0.0 and other["source"] != channels[index]["source"]:
            witnesses += not sources[other["source"]]
            sources[other["source"]] = True
    others = len(sources) - 1
    return witnesses >= 2 and 4 * witnesses >= others or witnesses == others == 1


@step
def _believe(channel: Any, value: float) -> None:
    if math.isnan(channel["origin"]):
        channel["level"] = channel["origin"] = value
    if channel["jump"] == 0.0 and abs(value - channel["origin"]) > 1e-30:
        size = abs(value - channel["origin"]) / math.sqrt(1.0 + channel["age"] - channel["doubts"])
        channel["changes"] += channel["changes"] < STEP_MEMORY
        channel["step"] += (size - channel["step"]) / channel["changes"]
        distance = abs(value - channel["level"])
        channel["wander"] += (distance - channel["wander"]) / channel["changes"]
        fading = ROUGH_PEAK_FADING if _is_rough(channel) else PEAK_FADING
        channel["peak"] = max(size, channel["peak"] * fading)
        channel["origin"] = value
    channel["spikes"] *= FADING
    channel["shifts"] *= FADING
    channel["largest"] *= FADING
    channel["habit"] *= FADING
    channel["calm"] += 1.0
    channel["level"] += LEVEL_RATE * (value - channel["level"])
    channel["lowest"] = min(value, channel["lowest"])
    channel["highest"] = max(value, channel["highest"])
    channel["last"], channel["age"], channel["doubts"] = value, 0, 0


@step
def _judge(channels: np.ndarray, index: int, value: float, sources: np.ndarray) -> int:
    channel = channels[index]
    if not abs(value) < LARGEST:
        return MISSING
    channel["open"] = channel["jump"]
    channel["bursts"] += BURST_RATE * ((channel["jump"] != 0.0) - channel["bursts"])
    if (
        channel["jump"] == 0.0
        or channel["doubts"] >= MOST_DOUBTS
        or _has_precedent(channel, value)
        or _is_confirmed(channels, index, sources)
    ):
        return MEASURED
    channel["doubts"] += 1
    return OUTLIER


@lean_kernel
def screen(
    channels: np.ndarray,
    sources: np.ndarray,
    window: np.ndarray,
    seen: int,
    values: np.ndarray,
    marks: np.ndarray,
    pairs: np.ndarray,
    notes: np.ndarray,
) -> int:
    """Blank the outliers in `values` and add the rows to the window. Returns the number of gaps.

    `sources` is working space, one flag for each.
    """
    gaps = 0
    for row in range(len(values)):
        for index in range(len(channels)):
            channels[index]["jump"] = _jump(channels[index], values[row, index])
        slot = (seen + row) % len(window)
        for index in range(len(channels)):
            channel, value, before = channels[index], values[row, index], channels[index]["last"]
            marks[row, index] = _judge(channels, index, value, sources)
            if marks[row, index] == MEASURED:
                _believe(channel, value)
            else:
                gaps += 1
                channel["age"] += channel["age"] < OLDEST
                notes[row, LAST, index], notes[row, LEVEL, index] = before, channel["level"]
                notes[row, AGE, index] = channel["age"]
                notes[row, LOWEST, index] = channel["lowest"]
                notes[row, HIGHEST, index] = channel["highest"]
                value = before = math.nan
            values[row, index] = window[slot, index] = value
            pairs[2 * row + NOW, index], pairs[2 * row + BEFORE, index] = value, before
    return gaps
