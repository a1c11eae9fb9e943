import csv
import io
import subprocess
import sys

import numpy as np
import pytest

from motewise.core.errors import InputError
from motewise_tools.tables.answers import write_answers
from motewise_tools.tables.output import replacing

PROBA = np.array([[0.75, 0.25], [0.33333, 0.66667]])
SETS = np.array([[True, True], [False, True]])


def written(classes, extra=None):
    stream = io.StringIO()
    write_answers(stream, classes, PROBA, SETS, extra)
    return list(csv.reader(io.StringIO(stream.getvalue())))


def test_columns():
    assert written(["-1", "1"], {"ignorance": [0.123456, np.nan], "why": ['a, "b"\nc', None]}) == [
        ["best", "set", "p_-1", "p_1", "ignorance", "why"],
        ["-1", "-1|1", "0.75", "0.25", "0.1235", 'a, "b"\nc'],
        ["1", "1", "0.3333", "0.6667", "", ""],
    ]


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-2+3", "@SUM(A1)"])
def test_no_cell_is_a_formula(name):
    row = written([name, "b"], {"why": [name, ""]})[1]
    assert row == [f"'{name}", f"'{name}|b", "0.75", "0.25", f"'{name}"]


def test_the_input_is_never_overwritten_even_through_a_link(tmp_path):
    source, link = tmp_path / "in.csv", tmp_path / "link.csv"
    source.write_text("readings")
    link.symlink_to(source)
    with pytest.raises(InputError, match="also an input"):
        write_answers(link, "ab", PROBA, SETS, source=source)
    assert source.read_text() == "readings"


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    target = tmp_path / "answers.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_options_load_without_pandas():
    code = "import sys, motewise_tools.tables.options; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
