"""Keeps numba's compiler, which takes many seconds after an install, off the gateway's thread.

A kernel that is not in numba's cache runs as plain Python, while a child process compiles it into
the cache. A thread would not do: the compiler is Python, and would compete for the interpreter.
"""

import importlib
import logging
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

from motewise.stream.compiled import COMPILED, kernel_caller

log = logging.getLogger(__name__)


class _NotCompiled(Exception):
    """Its one argument is the types that the kernel was called with."""


if COMPILED:
    from numba.core import event

    class _Veto(event.Listener):
        """numba announces a compilation only once it has looked in its cache."""

        def on_start(self, compilation: Any) -> None:
            if kernel_caller.get():
                raise _NotCompiled(compilation.data["args"])

        def on_end(self, compilation: Any) -> None:
            pass

    event.register("numba:compile", _Veto())


class BackgroundCompiler:
    def __init__(self) -> None:
        self._interpreted: set[Any] = set()
        self._wanted: SimpleQueue[tuple[Any, tuple] | None] = SimpleQueue()
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._serve, name="compiler", daemon=True)

    @property
    def is_busy(self) -> bool:
        return bool(self._interpreted)

    @contextmanager
    def sparing_this_thread(self) -> Iterator[None]:
        token = kernel_caller.set(self._call)
        try:
            yield
        finally:
            kernel_caller.reset(token)

    def close(self) -> None:
        with self._starting:
            self._closed = True
            if self._child:
                self._child.kill()
        self._wanted.put(None)
        if self._thread.ident:
            self._thread.join()

    def _call(self, kernel: Any, arguments: tuple) -> Any:
        if kernel not in self._interpreted:
            try:
                return kernel(*arguments)
            except _NotCompiled as miss:
                self._interpreted.add(kernel)
                self._wanted.put((kernel, *miss.args))
                if not self._thread.ident:
                    log.info("compiling, once after an install; until then answers take more CPU")
                    self._thread.start()
        return kernel.py_func(*arguments)

    def _serve(self) -> None:
        while first := self._wanted.get():
            batch = [
                first,
                *filter(None, (self._wanted.get() for _ in range(self._wanted.qsize()))),
            ]
            self._fill_cache([(k.__module__, k.__name__, types) for k, types in batch])
            for kernel, types in batch:
                if self._closed:
                    return
                kernel.compile(types)  # only loads it, unless no folder can hold the cache
                self._interpreted.remove(kernel)

    def _fill_cache(self, kernels: list[tuple[str, str, tuple]]) -> None:
        with self._starting:
            if self._closed:
                return
            command = [sys.executable, "-P", "-m", __name__]
            # In a group of its own, as Ctrl-C is for the sink.
            self._child = subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0)
        self._child.communicate(pickle.dumps(kernels))  # numba's types have no other form


def main() -> None:
    for module, name, types in pickle.load(sys.stdin.buffer):
        getattr(importlib.import_module(module), name).__wrapped__.compile(types)


if __name__ == "__main__":
    main()
