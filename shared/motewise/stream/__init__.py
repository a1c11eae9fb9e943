"""Learning from a stream, one row at a time. The learners load on first use, as numba is slow."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from motewise.stream.arc import Arc
    from motewise.stream.tree import HoeffdingTree

__all__ = ["Arc", "HoeffdingTree"]
_MODULES = {"Arc": "arc", "HoeffdingTree": "tree"}


def __getattr__(name: str) -> type:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
