"""Kernels: plain Python over flat arrays, compiled by numba where it is installed.

numba keeps a compiled kernel until the kernel's own file changes. After editing a step or a
constant that lives in another file, touch the kernel's file too.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

try:
    import numba
    from numba.extending import register_jitable
except ImportError:  # there are no 32-bit wheels
    COMPILED = False
else:
    COMPILED = True

# Code that allocates nothing needs no reference counts, which would cost more than its arithmetic.
_LEAN = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call and keep the result on disk; without numba, change nothing."""
    return numba.njit(cache=True, nogil=True)(function) if COMPILED else function


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates no array, returns none and never divides by zero."""
    return numba.njit(cache=True, nogil=True, **_LEAN)(function) if COMPILED else function


def step(function: Function) -> Function:
    """A part of a lean kernel, compiled into its caller."""
    return register_jitable(forceinline=True, **_LEAN)(function) if COMPILED else function
