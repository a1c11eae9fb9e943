"""Runs board code on real MicroPython: the native unix port, or the wasm build that has ulab."""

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
MISSING = {
    "micropython": "micropython is not on PATH; install it from conda-forge",
    "node": "node is not on PATH; install Node.js, and from npm the package "
    "@micropython/micropython-webassembly-pyscript, in a folder that NODE_PATH names",
}


class ScriptError(OSError):
    """A script ended in failure. The message is what the interpreter printed."""


def run_native(
    script: str, heap: str | None = None, cwd: Path | None = None, paths: Sequence[Path] = ()
) -> str:
    """Run `script` and return what it printed.

    `heap` is a cap such as "128K". Modules are found in `cwd`, then among ours and in `paths`.
    """
    with start_native(script, heap, cwd, paths) as process:
        return _output(process)


def run_ulab(script: str, *later: str, cwd: Path | None = None, paths: Sequence[Path] = ()) -> str:
    """Run `script`, then each of `later` in the same interpreter, and return what they printed.

    This build collects garbage only between scripts. They work on a copy of `cwd`.
    """
    with start_ulab(script, *later, cwd=cwd, paths=paths) as process:
        return _output(process)


@contextmanager
def start_native(
    script: str, heap: str | None = None, cwd: Path | None = None, paths: Sequence[Path] = ()
) -> Iterator[subprocess.Popen[str]]:
    """As `run_native`, in the background until the `with` block ends."""
    with _library(paths) as library:
        main = library / "script" / "main.py"  # its folder comes first on the path, so it is alone
        main.parent.mkdir()
        main.write_text(script, encoding="utf-8")
        options = ["-X", f"heapsize={heap}"] if heap else []
        command = ["micropython", *options, str(main)]
        path = f".:.frozen:{library}" if cwd else f".frozen:{library}"
        with _start(command, "", cwd, MICROPYPATH=path) as process:
            yield process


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
    with _library(paths) as library:
        folders = [(str(library), "/lib")] + ([(str(cwd), "/")] if cwd else [])
        job = json.dumps({"build": build, "steps": scripts, "folders": folders})
        with _start(["node", str(ULAB_LOADER)], job, None) as process:
            yield process


@contextmanager
def _library(paths: Sequence[Path]) -> Iterator[Path]:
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
def _start(
    command: list[str], given: str, cwd: Path | None, **variables: str
) -> Iterator[subprocess.Popen[str]]:
    if shutil.which(command[0]) is None:
        raise InputError(MISSING[command[0]])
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


def _output(process: subprocess.Popen[str]) -> str:
    printed, complaint = process.communicate()
    if process.returncode:
        raise ScriptError(f"{printed[-2000:]}{complaint}")
    return printed
