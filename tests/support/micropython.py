"""Runs board code on MicroPython's native unix port."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from motewise_tools.bench.interpreters import board_library, output_of, started


def run_native(
    script: str, heap: str | None = None, cwd: Path | None = None, paths: Sequence[Path] = ()
) -> str:
    """Run `script` and return what it printed.

    `heap` is a cap such as "128K". Modules are found in `cwd`, then among ours and in `paths`.
    """
    with start_native(script, heap, cwd, paths) as process:
        return output_of(process)


@contextmanager
def start_native(
    script: str, heap: str | None = None, cwd: Path | None = None, paths: Sequence[Path] = ()
) -> Iterator[subprocess.Popen[str]]:
    """As `run_native`, in the background until the `with` block ends."""
    with board_library(paths) as library:
        main = library / "script" / "main.py"  # its folder comes first on the path, so it is alone
        main.parent.mkdir()
        main.write_text(script, encoding="utf-8")
        options = ["-X", f"heapsize={heap}"] if heap else []
        command = ["micropython", *options, str(main)]
        path = f".:.frozen:{library}" if cwd else f".frozen:{library}"
        with started(command, "", cwd, MICROPYPATH=path) as process:
            yield process
