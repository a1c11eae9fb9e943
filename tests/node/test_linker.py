"""The other tests of the whole firmware run it joined. These cover the joining's own edges."""

import ast
import builtins
import dis

import pytest

from motewise_tools.flashing import linker
from motewise_tools.flashing.linker.joining import Joiner
from motewise_tools.flashing.linker.pruning import prune
from support.micropython import run_native
from support.node_rig import BOARD, flash, last_json

DRIVERS = ["analog", "bh1750", "bme280", "dht22", "digital", "ds18b20", "scd4x", "sht3x", "sht4x"]
READ_TWICE = """
import fake_board, json
from fake_board import Done, network
network.router_up = False
fake_board.wire_sensors()
def each_step(board):
    if board.node.seq == 2:
        print(board.node.outbox.recent[-1].frame.decode())
        raise Done
fake_board.run_firmware(each_step)
"""


def test_every_driver_reads_the_same_joined_and_apart(tmp_path):
    sensors = [
        {"driver": name, "pin": 12 + number, "sda": 30 + number, "scl": 22}
        for number, name in enumerate(DRIVERS)
    ]
    flash(tmp_path, 1, sensors=sensors)
    config = last_json((tmp_path / "node.json").read_text())
    joined = last_json(run_native(READ_TWICE, cwd=tmp_path, paths=[BOARD]))
    (tmp_path / linker.TARGET).unlink()
    (tmp_path / "motewise_node").rmdir()
    apart = last_json(run_native(READ_TWICE, cwd=tmp_path, paths=[BOARD]))
    assert joined["r"] == apart["r"] and None not in joined["r"].values()
    assert len(linker.link(config, stock_drivers=False)) < len(linker.link(config))


@pytest.mark.parametrize(
    "entry", ["start", "battery", "tls", *(f"drivers.{name}" for name in DRIVERS)]
)
def test_no_path_of_the_joined_code_names_a_global_that_is_gone(entry):
    joiner = Joiner((linker.BACK_ENDS,))
    kept = {ast.unparse(name) for name in joiner.add(f"motewise_node.{entry}").values()}
    program = ast.Module(joiner.body, [])
    prune(program, kept)
    top = compile(ast.unparse(ast.fix_missing_locations(program)), "joined", "exec")
    defined = {op.argval for op in dis.get_instructions(top) if op.opname == "STORE_NAME"}
    assert globals_read(top) <= defined | set(dir(builtins))


def globals_read(code):
    names = {op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"}
    return names.union(*(globals_read(part) for part in code.co_consts if hasattr(part, "co_code")))
