import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from motewise_tools.bench.mosquitto import Mosquitto

TOOLS = Path(__file__).parent.parent / ".tools"
PROGRAM_FOLDERS = [Path(sys.executable).parent, TOOLS / "conda/bin", TOOLS / "conda/sbin"]
os.environ["PATH"] = os.pathsep.join([*map(str, PROGRAM_FOLDERS), os.environ["PATH"]])
os.environ["NODE_PATH"] = str(TOOLS / "node_modules")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def mosquitto(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("mosquitto")) as broker:
        yield broker
