"""A Hoeffding tree (VFDT) that stays honest when readings are missing."""

from motewise.stream.tree.hoeffding import HoeffdingTree

__all__ = ["HoeffdingTree"]
