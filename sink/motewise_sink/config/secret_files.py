"""Files that hold passwords, keys and tokens."""

import os
from pathlib import Path

from motewise.core.errors import InputError
from motewise_sink.config.toml_file import read_text


def check_private(path: Path) -> None:
    """Refuse a secret that anyone but its owner can read."""
    if not path.is_file():
        raise InputError(f"the site names {path}, which is not a file")
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise InputError(f"{path} holds a secret but is open to others; run: chmod 600 {path}")


def read_secret(path: Path) -> str:
    check_private(path)
    return read_text(path).strip("\r\n")
