"""Runs board code on real MicroPython, in the WebAssembly build that has ulab."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import motewise
import motewise_node
from motewise.core.errors import InputError

ULAB_LOADER = Path(__file__).with_name("ulab_loader.cjs")
ULAB_BUILD = ("@micropython/micropython-webassembly-pyscript", "micropython-ulab.wasm")
NO_NODE = (
    "node is not on PATH; install Node.js, and from npm the package"
    " @micropython/micropython-webassembly-pyscript, in a folder that NODE_PATH names"
)


class ScriptError(OSError):
    """A script ended in failure. The message is what the interpreter printed."""


def run_ulab(script: str, *later: str, cwd: Path | None = None, paths: Sequence[Path] = ()) -> str:
    """Run `script`, then each of `later` in the same interpreter, and return what they printed.

    This build collects garbage only between scripts. They work on a copy of `cwd`.
    """
    with start_ulab(script, *later, cwd=cwd, paths=paths) as process:
        return output_of(process)


@contextmanager
def start_ulab(
    *scripts: str,
    cwd: Path | None = None,
    paths: Sequence[Path] = (),
    build: tuple[str, str] = ULAB_BUILD,
) -> Iterator[subprocess.Popen[str]]:
    """As `run_ulab`, in the background until the `with` block ends.

    `build` is an npm package and its wasm file.
    """
    if shutil.which("node") is None:
        raise InputError(NO_NODE)
    with board_library(paths) as library:
        folders = [(str(library), "/lib")] + ([(str(cwd), "/")] if cwd else [])
        job = json.dumps({"build": build, "steps": scripts, "folders": folders})
        with started(["node", str(ULAB_LOADER)], job, None) as process:
            yield process


@contextmanager
def board_library(paths: Sequence[Path]) -> Iterator[Path]:
    """A folder with the board's packages alone: beside them, CPython's would be found too."""
    shared = Path(motewise.__file__).parent
    sources = {
        shared / "core": "motewise/core",
        Path(motewise_node.__file__).parent: "motewise_node",
    }
    with tempfile.TemporaryDirectory() as folder:
        for source, target in (sources | dict.fromkeys(paths, ".")).items():
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(source, Path(folder, target), ignore=ignore, dirs_exist_ok=True)
        shutil.copy(shared / "__init__.py", Path(folder, "motewise"))
        yield Path(folder)


@contextmanager
def started(
    command: list[str], given: str, cwd: Path | None, **variables: str
) -> Iterator[subprocess.Popen[str]]:
    with tempfile.TemporaryFile("w+", encoding="utf-8") as stdin:
        stdin.write(given)
        stdin.seek(0)
        with subprocess.Popen(
            command,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env=os.environ | variables,
            encoding="utf-8",
        ) as process:
            try:
                yield process
            finally:
                process.kill()


def output_of(process: subprocess.Popen[str]) -> str:
    printed, complaint = process.communicate()
    if process.returncode:
        raise ScriptError(f"{printed[-2000:]}{complaint}")
    return printed
