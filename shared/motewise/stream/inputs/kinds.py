"""The inputs that can be formed of each channel, and of the zone as a whole."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from motewise.stream.settings import Channel

DAY_S = 86_400
SCALES = 6  # half-lives
(
    READING,
    REPAIRED,
    MEAN,
    CHANGE,
    TREND,
    SPREAD,
    STEP,
    RISE,
    FALL,
    SINCE_EVENT,
    EVENT_LAG,
    EVENT_LATEST,
    EVENT_RANK,
    SILENT_FOR,
    QUIET_FOR,
    TIME_OF_DAY,
    WEEKEND,
) = range(17)


class Kind(NamedTuple):
    words: str  # of a channel and a half-life
    scales: Sequence[int] = (0,)


OF_A_CHANNEL = {
    READING: Kind("{0}"),
    REPAIRED: Kind("{0}, repaired"),
    MEAN: Kind("the {1} mean of {0}", range(4)),
    CHANGE: Kind("{0} less its {1} mean", range(SCALES)),
    TREND: Kind("the {1} trend of {0}", range(1, 5)),
    SPREAD: Kind("the {1} spread of {0}", range(3)),
    STEP: Kind("the {1} mean step of {0}", range(3)),
    RISE: Kind("the rise of {0} from its {1} low", range(1, SCALES)),
    FALL: Kind("the fall of {0} from its {1} high", range(1, SCALES)),
    SINCE_EVENT: Kind("the time in seconds since {0} jumped"),
    EVENT_LAG: Kind("the time in seconds from the last jump of {0} to the zone's last"),
    EVENT_LATEST: Kind("the nearness (0 to 1) of the last jump of {0} to the zone's last"),
    EVENT_RANK: Kind("the number of channels that have jumped since {0} did"),
    SILENT_FOR: Kind("the time in seconds that {0} has been silent"),
}
OF_THE_ZONE = {
    QUIET_FOR: Kind("the time in seconds since any channel jumped"),
    TIME_OF_DAY: Kind("the distance in hours from {2:02}:00", range(4)),
    WEEKEND: Kind("the weekend flag"),
}
ANCHOR_HOURS = 3  # between the times of day from which distances are measured

LEVELS = (READING, MEAN, SPREAD, STEP)
WINDOWED = (MEAN, CHANGE, TREND, SPREAD, STEP, RISE, FALL)
DURATIONS = (SINCE_EVENT, EVENT_LAG, SILENT_FOR, QUIET_FOR)
CLOCK = (TIME_OF_DAY, WEEKEND)

NO_CHANNEL = -1
CHANNEL, KIND, SCALE = range(3)  # the columns of a table of inputs


def half_lives_s(tick_s: float) -> np.ndarray:
    """From two ticks, by fours. The last is a day at least."""
    ladder = 2 * tick_s * 4.0 ** np.arange(SCALES)
    ladder[-1] = max(ladder[-1], DAY_S)
    return ladder


def all_inputs(channels: int) -> np.ndarray:
    owners = [*((c, OF_A_CHANNEL) for c in range(channels)), (NO_CHANNEL, OF_THE_ZONE)]
    return np.array(
        [(c, k, scale) for c, kinds in owners for k, kind in kinds.items() for scale in kind.scales]
    )


def in_words(inputs: np.ndarray, channels: Sequence[Channel], tick_s: float) -> list[str]:
    spans = [_span(seconds) for seconds in half_lives_s(tick_s).tolist()]
    kinds = OF_A_CHANNEL | OF_THE_ZONE
    return [
        kinds[kind].words.format(" ".join(channels[channel]), spans[scale], ANCHOR_HOURS * scale)
        for channel, kind, scale in inputs.tolist()
    ]


def _span(seconds: float) -> str:
    for unit, length in (("day", DAY_S), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{round(seconds / length)}-{unit}"
    return f"{seconds:g}-second"
