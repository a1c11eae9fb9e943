import os
import re
import signal
import subprocess
from contextlib import contextmanager

import httpx

from support.sink import wait_for
from support.sites import MOTEWISE, motewise


@contextmanager
def demo(tmp_path, *words, **variables):
    """Its lines, on an install that has compiled nothing. Ctrl-C must leave nothing behind."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    env = os.environ | {"TMPDIR": str(scratch), "NUMBA_CACHE_DIR": str(tmp_path / "numba")}
    command = [*MOTEWISE, "demo", "--seconds", "240", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env | variables) as run:
        try:
            yield run.stdout
        finally:
            run.send_signal(signal.SIGINT)
            run.communicate()
    assert run.returncode == 0 and not list(scratch.iterdir())


def test_an_answer_widens_as_sensors_die_and_narrows_as_they_return(tmp_path):
    with demo(tmp_path, "--headless") as lines:
        found = (re.search(r" s  office  (.*?) +truth: (\w+) +(.*)", line) for line in lines)
        answers = (match.groups() for match in found if match)
        assert any("training" in why for _, _, why in answers)
        assert any(said == truth and "backed by" in why for said, truth, why in answers)
        assert any(said.count("|") == 2 and "no source" in why for said, _, why in answers)
        assert any(said == truth and "no readings from" not in why for said, truth, why in answers)


def test_the_page_opens_and_its_switches_kill_nodes(tmp_path):
    opened = tmp_path / "opened"
    with demo(tmp_path, BROWSER=f"sh -c 'echo %s > {opened}'") as lines:
        url = wait_for(lambda: opened.exists() and opened.read_text().strip())
        zones = httpx.get(url + "api/zones", timeout=60, trust_env=False).json()["zones"]
        assert not any(zone["learning"]["state"] == "no_labels" for zone in zones)
        flip = {"name": "lab-mic", "alive": False}
        httpx.post(url + "api/switches", json=flip, timeout=60, trust_env=False).raise_for_status()
        assert any("no readings from: lab-mic" in line for line in lines)
        truth = httpx.get(url + "api/zones", timeout=60, trust_env=False).json()["truth"]
        assert truth["lab"] in ("empty", "working", "meeting")
        office = httpx.get(url + "api/zones/office", timeout=60, trust_env=False).json()
        units = {unit for source in office["sources"] for unit in source["units"].values()}
        assert units == {"ppm", "°C", "%", "lx", "dB SPL"}


def test_it_ends_by_itself():
    result = motewise("demo", "--headless", "--seconds", 1)
    assert (result.returncode, result.stderr) == (0, "")
