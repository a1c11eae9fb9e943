"""Training, calibration and scores. The estimators load on first use, as scikit-learn is slow."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from motewise.learn.credal import CredalClassifier
    from motewise.learn.interval import IntervalClassifier

__all__ = ["CredalClassifier", "IntervalClassifier"]
_MODULES = {"CredalClassifier": "credal", "IntervalClassifier": "interval"}


def __getattr__(name: str) -> type:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
