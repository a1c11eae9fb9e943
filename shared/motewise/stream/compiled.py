"""Kernels: plain Python over flat arrays, compiled by numba where it is installed."""

import zlib
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

from motewise.stream import readings

Function = TypeVar("Function", bound=Callable[..., Any])

try:
    import numba
    from numba.extending import overload, register_jitable
except ImportError:  # there are no 32-bit wheels
    COMPILED = False
else:
    COMPILED = True

# Sums may be reordered, so that they run in vector registers; NaN keeps its meaning.
_LEAN: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}

# On a thread that must not wait for the compiler, this is given each kernel and its arguments.
kernel_caller: ContextVar[Callable[[Any, tuple], Any] | None] = ContextVar("caller", default=None)


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that returns no array and never divides by zero.

    It is compiled on its first call and kept on disk; without numba, it runs as it is.
    numba's cache notices changes to a kernel's own file alone. Steps and array layouts live in
    the files beside it, so a checksum of those goes into the name under which it is kept.
    """
    folder = Path(function.__code__.co_filename).parent
    sources = [*sorted(folder.glob("*.py")), Path(__file__), Path(readings.__file__)]
    function.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}"
    if not COMPILED:
        return function
    try:
        kernel = numba.njit(cache=True, nogil=True, **_LEAN)(function)
    except RuntimeError:  # no folder can be written, so each run compiles anew
        kernel = numba.njit(nogil=True, **_LEAN)(function)

    @wraps(kernel, updated=())
    def call(*arguments: Any) -> Any:
        caller = kernel_caller.get()
        return kernel(*arguments) if caller is None else caller(kernel, arguments)

    options: Any = _LEAN
    overload(call, jit_options=options, strict=False)(lambda *types: function)  # for other kernels
    return call


def step(function: Function) -> Function:
    """A part of a lean kernel, compiled into its caller.

    It allocates no array, so it needs no reference counts, which would cost more than its
    arithmetic. `register_jitable` documents `_nrt=False` for that.
    """
    if not COMPILED:
        return function
    return register_jitable(_nrt=False, forceinline=True, **_LEAN)(function)
