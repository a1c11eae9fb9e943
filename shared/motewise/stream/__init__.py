"""Learning from a stream, one row at a time."""

from motewise.stream.arc import Arc
from motewise.stream.tree import HoeffdingTree

__all__ = ["Arc", "HoeffdingTree"]
