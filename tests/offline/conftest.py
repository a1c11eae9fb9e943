import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from motewise_tools import cli


@pytest.fixture(scope="session")
def motewise():
    app = cli.build()
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def office():
    """CO2 tells the state, the door hints at it, and the noise says nothing."""
    rng = np.random.default_rng(0)
    busy = rng.permutation(120) < 40
    return pd.DataFrame(
        {
            "co2": rng.normal(450 + 600 * busy, 40).round(),
            "door": np.where(rng.random(120) < 0.2 + 0.6 * busy, "Open", "Shut"),
            "noise": rng.normal(size=120).round(2),
            "label": np.where(busy, "busy", "empty"),
        }
    )
