import re
import subprocess
import sys

from motewise_tools.tables.spelling import matches


def motewise(*arguments):
    return subprocess.run(["motewise", *arguments], capture_output=True, text=True, check=True)


def test_the_version_and_short_help():
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", motewise("--version").stdout)
    assert "Usage: motewise label now" in motewise("label", "now", "-h").stdout


def test_a_ctrl_c_that_python_would_drop_is_raised_again():
    script = """
import signal, sys, time
from motewise_tools import cli
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
sys.unraisablehook = cli._keep_interrupt
class Callback:
    def __del__(self):
        raise KeyboardInterrupt
try:
    Callback()
    for _ in range(3000):
        time.sleep(0.01)
except KeyboardInterrupt:
    print("stopped")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("stopped\n", "")


def test_a_glob_takes_spaces_and_underscores_alike():
    assert matches("S1 Light", ["s1_*"]) and not matches("S10 Light", ["s1_*"])
