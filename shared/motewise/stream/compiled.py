"""Kernels: plain Python over flat arrays, compiled by numba where it is installed."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

try:
    import numba
except ImportError:  # there are no 32-bit wheels
    COMPILED = False
else:
    COMPILED = True


def kernel(function: Function) -> Function:
    """Compile on first call and keep the result on disk; without numba, change nothing."""
    return numba.njit(cache=True, nogil=True)(function) if COMPILED else function
