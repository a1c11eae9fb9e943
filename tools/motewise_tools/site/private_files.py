"""Writing a file that only its owner can read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from motewise.core.errors import InputError
from motewise_tools.tables.output import replacing


@contextmanager
def replacing_privately(target: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `target` if the block ends well."""
    with replacing(target) as draft:
        if not draft.is_file():
            raise InputError(f"{target} is not a plain file: name a file to write")
        draft.unlink()  # whoever has opened a file can read on after a chmod
        draft.touch(0o600, exist_ok=False)
        yield draft
