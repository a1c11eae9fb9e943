"""What each interface costs, and how that grows. Each part is a module with a `measure`."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from motewise_tools.bench.goals import Goal


def measure(folder: Path, parts: Iterable[str], progress: Callable[[str], None]) -> Iterator[Goal]:
    for part in parts:
        progress(f"Measuring: {part}")
        (folder / part).mkdir()
        yield from importlib.import_module(f"{__name__}.{part}").measure(folder / part)
