"""Joins the firmware's modules into one small one, which stands in for `motewise_node.start`.

A board keeps all loaded code on its heap, with every name in it, and loads it again after each
deep sleep. Joined, the code takes a third less heap and is one file to open.
"""

import ast
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mpy_cross

from motewise_tools.flashing.linker.joining import Joiner
from motewise_tools.flashing.linker.pruning import prune

ENTRY = "motewise_node.start"
TARGET = "motewise_node/start.mpy"  # under /lib
DRIVERS = "motewise_node.drivers"
BACK_ENDS = "motewise.core.arrays_"  # one is chosen on the board, so they stay modules


def link(config: dict[str, Any], stock_drivers: bool = True) -> bytes:
    """The bytecode for a node with this node.json. It offers `run`, and its classes.

    A node that has a user's own driver needs `stock_drivers=False`: drivers then stay modules.
    """
    wanted = {
        "motewise_node.tls": config["broker"]["tls"],
        "motewise_node.battery": config.get("battery"),
        DRIVERS: stock_drivers,
    }
    joiner = Joiner((BACK_ENDS, *(module for module, used in wanted.items() if not used)))
    ending = [f"run = {ast.unparse(joiner.add(ENTRY)['run'])}"]
    if stock_drivers:
        ending += _register_drivers(joiner, {sensor["driver"] for sensor in config["sensors"]})
    program = ast.Module(joiner.body + ast.parse("\n".join(ending)).body, [])
    prune(program, keep={"run"})
    return _compile(ast.unparse(ast.fix_missing_locations(program)), "node")


def install(config: dict[str, Any], folder: Path) -> None:
    """Put the joined firmware where an interpreter that starts in `folder` finds it first."""
    target = folder / TARGET
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(link(config))


def _register_drivers(joiner: Joiner, drivers: set[str]) -> Iterator[str]:
    """Code by which importing a driver by its name finds a stand-in for its module."""
    yield f"import sys\nsys.modules['{DRIVERS}'] = object"
    for driver in sorted(drivers):
        names = joiner.add(f"{DRIVERS}.{driver}")
        parts = ", ".join(f"'{key}': {ast.unparse(names[key])}" for key in ("Driver", "CHANNELS"))
        yield f"sys.modules['{DRIVERS}.{driver}'] = type('', (), {{{parts}}})"


def _compile(source: str, name: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in.py")
        path.write_text(source, encoding="utf-8")
        # -O3 leaves out line numbers, which would be those of a file that nobody has.
        compiler = mpy_cross.run("-O3", "-s", name, path, stderr=subprocess.PIPE, text=True)
        if complaint := compiler.communicate()[1]:
            raise RuntimeError(f"the joined firmware does not compile: {complaint}")
        return path.with_suffix(".mpy").read_bytes()
