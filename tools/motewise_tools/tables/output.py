"""Writing a result file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from motewise.core.errors import InputError


def check_target(target: str | Path, *sources: str | Path | None) -> None:
    """Refuse a place that cannot or must not be written. Call it before the work begins."""
    path = Path(target)
    if path.is_dir():
        raise InputError(f"{target} is a folder: name a file to write")
    if not path.resolve().parent.is_dir():
        raise InputError(f"cannot write {target}: its folder does not exist")
    if path.is_file() and any(s and Path(s).exists() and path.samefile(s) for s in sources):
        raise InputError(f"{target} is also an input, and would be lost: name another file")


@contextmanager
def replacing(
    target: str | Path, *sources: str | Path | None, private: bool = False
) -> Iterator[Path]:
    """Yield a path to write to, which becomes `target` if the block ends well.

    With `private`, only its owner can ever read it.
    """
    check_target(target, *sources)
    if Path(target).exists() and not Path(target).is_file():  # a pipe or a device
        if private:
            raise InputError(f"{target} is not a plain file: name a file to write")
        yield Path(target)
        return
    path = Path(target).resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.unlink(missing_ok=True)  # whoever has opened a leftover could read on
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        if path.exists() and not private:
            shutil.copymode(path, draft)
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
