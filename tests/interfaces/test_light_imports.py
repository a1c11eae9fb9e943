"""A library that takes a second to import is loaded only by what uses it."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import motewise_tools.cli as cli; cli.build()", {"numpy", "msgspec", "paho"}),
        ("import motewise_tools.site.labelling", {"numba", "pandas", "sklearn"}),
        ("import motewise_tools.offline.classifying", {"numba", "sklearn", "scipy"}),
    ],
)
def test_light_work_loads_no_heavy_library(code, unwanted):
    command = [sys.executable, "-c", f"{code}\nimport sys\nprint(*sys.modules)"]
    assert not unwanted & set(subprocess.check_output(command, text=True).split())
