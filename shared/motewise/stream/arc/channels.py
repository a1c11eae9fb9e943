"""What ARC keeps for each channel, and the marks that it gives each reading."""

import numpy as np

MEASURED, FILLED, MISSING, OUTLIER = range(4)

LEVEL_RATE = 0.1  # of the moving average that a gap may fall back towards

CHANNEL = np.dtype(
    [
        ("source", "i4"),
        ("partner", "i4"),  # the channel of another source that it follows most closely, or -1
        ("nominal", "i4"),
        ("treated", "i4"),  # are its gaps filled?
        ("age", "i4"),  # rows since the last believed reading
        ("doubts", "i4"),  # readings rejected since then
        ("last", "f8"),
        ("level", "f8"),
        ("lowest", "f8"),
        ("highest", "f8"),
        ("moved", "f8"),  # how far the predictor's estimate has moved during this gap
        ("changes", "f8"),  # steps other than zero, counted until there are enough
        ("step", "f8"),  # their usual size
        ("wander", "f8"),  # the usual distance from `level`
        ("peak", "f8"),  # the largest step of late
        ("jump", "f8"),  # this row's step, with its sign, if it is out of character; or 0
        ("open", "f8"),  # the same for the previous reading, until this one shows if it lasts
        ("origin", "f8"),  # what the channel read before that
        ("bursts", "f8"),  # the share of recent readings that jumped
        ("spikes", "f8"),  # jumps that did not last; this and the next three fade with time
        ("shifts", "f8"),  # jumps that did
        ("largest", "f8"),  # of those
        ("habit", "f8"),  # the largest that has happened on two occasions
        ("home", "f8"),  # where the latest began
        ("calm", "f8"),  # readings since then
    ]
)

# Layers of the notes that screening leaves on each row for filling: the believed readings, and
# the readings before them with the same gaps; then, at each gap, the channel's state.
NOW, BEFORE = range(2)
LAST, LEVEL, AGE, LOWEST, HIGHEST = NOTES = range(5)


def new_channels(sources: np.ndarray, nominal: np.ndarray) -> np.ndarray:
    channels = np.zeros(len(sources), CHANNEL)
    channels["source"], channels["nominal"] = sources, nominal
    channels["partner"], channels["treated"] = -1, True
    channels["last"] = channels["origin"] = channels["home"] = np.nan
    channels["lowest"], channels["highest"] = np.inf, -np.inf
    return channels
