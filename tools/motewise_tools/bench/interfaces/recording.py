"""A made-up recording: states that last, and sensors that lag, drift and fail."""

import numpy as np
import pandas as pd

SEED = 31
CLASSES = np.array(["idle", "running", "strained", "off"])
NODES, CHANNELS = 4, 3
STATE_ROWS = 25
GAP_SHARE = 0.05


def recording(rows: int) -> pd.DataFrame:
    """The columns are time, n0_c0 and so on, and state."""
    rng = np.random.default_rng(SEED)
    names = [f"n{node}_c{channel}" for node in range(NODES) for channel in range(CHANNELS)]
    centres = rng.normal(size=(len(CLASSES), len(names)))
    truth = rng.integers(len(CLASSES), size=rows // STATE_ROWS + 1).repeat(STATE_ROWS)[:rows]
    levels = pd.DataFrame(centres[truth], columns=names).ewm(halflife=1).mean()
    drift = np.sin(np.arange(rows)[:, None] / (300 + 50 * np.arange(len(names)))) / 2
    units = 10.0 ** (np.arange(len(names)) % CHANNELS)
    table = ((20 + levels + drift + rng.normal(size=levels.shape)) * units).round(2)
    table = table.mask(rng.random(table.shape) < GAP_SHARE)
    table.insert(0, "time", pd.date_range("2026-01-01", periods=rows, freq="30s"))
    return table.assign(state=CLASSES[truth])
