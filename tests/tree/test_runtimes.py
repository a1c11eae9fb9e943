"""The tree and ARC without numba, and what importing them costs."""

import runpy
import subprocess
import sys

import numpy as np
import pytest

from motewise.stream.compiled import COMPILED, lean_kernel

SCRIPT = """
import sys
import numpy as np
if sys.argv[1] == "plain":
    sys.modules["numba"] = None
from motewise.stream import Arc, HoeffdingTree, compiled
assert compiled.COMPILED == (sys.argv[1] == "compiled")
assert not {"sklearn", "pandas", "scipy.linalg", "scipy.stats"} & set(sys.modules)

rng = np.random.default_rng(0)
y = rng.integers(0, 3, 3000)
x = np.c_[rng.normal(2 * y), rng.normal(size=3000).cumsum(), (y + (rng.random(3000) < 0.3)) % 3]
x[rng.random(x.shape) < 0.1] = np.nan
x[300, 1] = 500
tree = HoeffdingTree(nominal=[2])
answers = tree.test_then_train(x, y)
values, marks = Arc(3, nominal=[2]).repair(x[:600])
assert tree.n_leaves > 1 and marks[300, 1] == 3
np.savez(sys.argv[2], answers, tree.predict_proba(x[:300]), values, marks)
"""


def test_same_results_without_numba(tmp_path):
    assert COMPILED
    for mode in ("plain", "compiled"):
        command = [sys.executable, "-W", "error::RuntimeWarning", "-c", SCRIPT]
        subprocess.run([*command, mode, tmp_path / mode], check=True)
    with np.load(tmp_path / "plain.npz") as plain, np.load(tmp_path / "compiled.npz") as compiled:
        for name in compiled:
            assert plain[name] == pytest.approx(compiled[name], abs=1e-7, nan_ok=True)


def test_a_kernel_runs_where_numba_has_no_folder_for_its_cache(tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()  # a file, which not even root can use as a folder
    (tmp_path / "doubling.py").write_text("def double(x):\n    return 2 * x\n")
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    double = runpy.run_path(str(tmp_path / "doubling.py"))["double"]
    assert lean_kernel(double)(21) == 42
    assert lean_kernel(double).__wrapped__.stats.cache_path is None
