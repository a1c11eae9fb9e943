import os
import signal
import zlib
from pathlib import Path

import mpy_cross
import pytest

from motewise_tools.bench.mosquitto import Mosquitto
from support.board.fake_sink import FakeSink
from support.micropython import start_native
from support.node_rig import BOARD, flash, serving, trained_model, wait_for

SCRIPT = Path(__file__).with_name("scripts") / "soak_run.py"
# The fakes share the node's heap, and this part has the smallest.
SENSORS = [{"driver": "digital", "name": f"in{pin}", "pin": pin} for pin in range(12, 20)]
CHANNELS = tuple(spec["name"] for spec in SENSORS)


def precompile(sources, folder):
    """The compiler would need more of the small heap than the fakes themselves do."""
    for source in sources:
        assert mpy_cross.run("-O3", "-o", folder / f"{source.stem}.mpy", source).wait() == 0


@pytest.mark.timeout(900)
def test_100000_samples_in_128k_through_every_fault(tmp_path):
    models = [trained_model(0, CHANNELS), trained_model(1, CHANNELS)]
    sink, heap = FakeSink(ack_every=5), {}
    precompile([SCRIPT, *BOARD.glob("*.py")], tmp_path)
    with (
        Mosquitto(tmp_path, "allow_anonymous true\nset_tcp_nodelay true") as broker,
        serving(sink, broker.port) as subscribed,
    ):
        flash(tmp_path, broker.port, period_ms=1000, sensors=SENSORS)
        faults = {
            "kill": lambda: (broker.kill(), wait_for(lambda: not subscribed.is_set())),
            "start": lambda: (broker.start(), wait_for(subscribed.is_set)),
            # A frozen broker keeps its sockets open and says nothing: they are half-open.
            "freeze": lambda: os.kill(broker._process.pid, signal.SIGSTOP),
            "thaw": lambda: os.kill(broker._process.pid, signal.SIGCONT),
            "first model": lambda: setattr(sink, "model", models[0]),
            "second model": lambda: setattr(sink, "model", models[1]),
        }
        printed = ""
        with start_native("import soak_run", "128K", tmp_path) as node:
            for line in node.stdout:
                printed += line
                word, _, rest = line.strip().partition(" ")
                if word == "heap":
                    seq, used, sockets, resets = map(int, rest.split())
                    heap[seq] = (used, sockets)
                    assert not resets, printed
                elif word == "ask":
                    faults[rest]()
                    (tmp_path / rest).touch()
            assert node.wait() == 0, printed + node.stderr.read()

    print(printed)
    frames = [frame for _, frame in sorted(sink.frames.items())][:100_000]
    assert [frame["seq"] for frame in frames] == list(range(100_000))
    assert {frame["up"] // 1000 - frame["seq"] for frame in frames} == {0}  # the ticks have wrapped
    assert "does not answer" in printed.split("ask freeze")[1]
    assert heap[15_000][1] == heap[95_000][1]  # one connection, so its packet ids have wrapped
    assert [frames[seq]["model"] for seq in (99_400, 99_900)] == [
        zlib.crc32(m[:-4]) for m in models
    ]
    for early, late in [(4000, 95_000), (15_000, 95_000), (99_250, 100_000)]:
        assert heap[late][0] - heap[early][0] < 3000
