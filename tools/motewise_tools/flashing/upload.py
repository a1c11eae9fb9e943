"""Brings a board's files up to date. Nothing is replaced until all of it has arrived whole."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from motewise.core.errors import InputError
from motewise_tools.flashing.board import Board
from motewise_tools.flashing.bundle import CERTIFICATE, CONFIG, MAIN, PACKAGES

BLOCK_BYTES = 4096  # the least that littlefs gives a file of any size worth counting
STAGED = ".new"
_OURS = [f"/lib/{package}" for package in PACKAGES] + [
    path + suffix for path in (MAIN, CONFIG, CERTIFICATE) for suffix in ("", STAGED)
]


@dataclass(frozen=True)
class Difference:
    present: dict[str, str]  # digests of what the board has in our places
    changed: list[str]
    stale: list[str]


@dataclass(frozen=True)
class Upload:
    changed: list[str]
    set_aside: list[tuple[str, str]]  # another program's files, and their new names


def compare(board: Board, files: dict[str, bytes]) -> Difference:
    present = board.call("digests", _OURS)
    changed = [path for path, data in files.items() if present.get(path) != _digest(data)]
    return Difference(present, changed, sorted(set(present) - set(files)))


def read_json(board: Board, path: str) -> Any:
    try:
        return json.loads(board.call("read", path) or "")
    except ValueError:
        return None


def installed_config(board: Board) -> dict[str, Any] | None:
    """The board's node.json, unless it is missing or not ours."""
    config = read_json(board, CONFIG)
    return config if isinstance(config, dict) and "flashed_ms" in config else None


def upload(
    board: Board, files: dict[str, bytes], track: Callable[[list[str]], Iterable[str]] = iter
) -> Upload:
    """`track` wraps the paths as they are sent, to show progress."""
    difference = compare(board, files)
    staged = {path + STAGED: files[path] for path in difference.changed}
    wanted = {path: _digest(data) for path, data in staged.items()}
    # An upload that was cut short carries on where it stopped.
    unsent = [path for path in staged if difference.present.get(path) != wanted[path]]
    _check_space(board, [staged[path] for path in unsent])
    folders = {str(folder) for path in unsent for folder in PurePosixPath(path).parents}
    board.call("make_folders", sorted(folders - {"/"}))
    for path in track(unsent):
        board.write(path, staged[path])
    if board.call("digests", list(staged)) != wanted:
        raise InputError(
            "files were damaged on their way to the board, so its firmware is unchanged; "
            "try again, with another cable if this repeats"
        )
    foreign = _foreign(board, difference)
    set_aside = [(path, _spare_name(board, path)) for path in foreign]
    renames = set_aside + [(path + STAGED, path) for path in difference.changed]
    stale = [path for path in difference.stale if path not in staged and path not in foreign]
    board.call("switch", renames, stale)
    return Upload(difference.changed, set_aside)


def _foreign(board: Board, difference: Difference) -> list[str]:
    """Another program's files that ours would replace."""
    paths = [] if installed_config(board) else [CONFIG, CERTIFICATE]
    if not board.call("mentions", MAIN, b"motewise_node"):
        paths.append(MAIN)
    doomed = difference.changed + difference.stale
    return [path for path in paths if path in difference.present and path in doomed]


def _spare_name(board: Board, path: str) -> str:
    while board.call("digests", [path]):
        path += ".old"
    return path


def _check_space(board: Board, contents: list[bytes]) -> None:
    needed = sum(len(data) + BLOCK_BYTES for data in contents)
    free = board.call("free_bytes")
    if needed > free:
        raise InputError(
            f"the upload needs {needed >> 10} KB and the board has {free >> 10} KB free; "
            "remove files of your own from it"
        )


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
