"""Hostile bytes end in an OSError or a count, never in a crash, a hang or a swollen heap."""

import runpy
from pathlib import Path

import pytest

from support.micropython import run_native
from support.node_rig import BOARD

SCRIPTS = Path(__file__).with_name("scripts")


@pytest.fixture
def fuzz(monkeypatch):
    monkeypatch.syspath_prepend(BOARD)
    return runpy.run_path(str(SCRIPTS / "fuzz_runs.py"))


@pytest.mark.parametrize("call", ["fuzz_client(1000)", "fuzz_node(6000)"])
def test_on_micropython_with_a_small_heap(call):
    script = f"import fuzz_runs\nprint(fuzz_runs.{call})"
    assert int(run_native(script, "256K", paths=[BOARD, SCRIPTS])) > 100


def test_messages_on_cpython(fuzz):
    assert fuzz["fuzz_node"](6000) > 1000


def test_oversized_and_retained_messages_are_passed_over(fuzz):
    session, topic = fuzz["SESSION"], fuzz["TOPIC"]
    oversized = b"\x30\xc4\x13" + bytes(2500)  # 0x44 + 0x13 * 128 = 2500
    retained = b"\x31\x1f\x00\x1b" + topic + b"[]"
    fuzz["random"].seed(0)
    delivered = fuzz["run_client"](session[:15] + oversized + retained + session[15:])
    assert [message[:2] for message in delivered] == [(topic.decode(), b"{}")] * 3
