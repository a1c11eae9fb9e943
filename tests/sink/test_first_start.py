"""After an install, numba's cache is empty."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import itertools, sys
from pathlib import Path
from numba.core import event
from motewise_sink.config import ZoneConfig
from support.gateway import frame
from support.sink import Observer, make_site, running_sink, wait_for

site = make_site(Path(sys.argv[1]), hall=ZoneConfig(nodes=["a"], tick_s=0.2, wait_s=0))
with (
    event.install_recorder("numba:run_pass") as compiling,
    running_sink(site) as sink,
    Observer(*sink.address) as user,
):
    seqs = itertools.count()
    wait_for(
        lambda: user.publish("motewise/node/a/up/frame", frame(next(seqs)))
        or any(not answer["dead"] for answer in user.answers("hall")),
    )
    was_busy = sink.compiler.is_busy
    wait_for(lambda: not sink.compiler.is_busy, "the kernels")
    user.wait_answer("hall")
print(was_busy, len(compiling.buffer))
"""


def test_a_first_start_answers_while_another_process_compiles(tmp_path):
    paths = [str(Path(__file__).parent.parent), *sys.path]
    env = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": os.pathsep.join(paths)}
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    was_busy, passes_here = subprocess.check_output(command, env=os.environ | env).split()
    assert (was_busy, passes_here) == (b"True", b"0")
