import sys
import time

import pytest
import tzlocal

from motewise_tools import cli


@pytest.fixture
def rome():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Rome")
        time.tzset()
        tzlocal.reload_localzone()
        yield
    time.tzset()
    tzlocal.reload_localzone()


@pytest.fixture
def motewise(tmp_path, monkeypatch, capsys):
    """Runs the command line in the test's folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["motewise", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = capsys.readouterr()
        assert bool(ended.value.code) == fails, (ended.value.code, out, err)
        return f"{out}{err}{ended.value.code}" if fails else out

    return run
