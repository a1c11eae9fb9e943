"""The last update that `motewise flash` has left for each node: a file each, beside the store.

A file is a line of JSON, and then the bytes that the node fetches.
"""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal

import msgspec
from msgspec import Struct, structs

from motewise_sink.messages import Count, Health, millis

MAX_HEAD_BYTES = 1024


class Update(Struct, frozen=True):
    """As `setup` offers it."""

    id: Count
    size: Count
    signature: bytes


class _Head(Struct):
    v: Literal[1]
    update: Update


class UpdateStatus(Struct, omit_defaults=True):
    id: int
    state: Literal["waiting", "sending", "trying", "done", "failed"]
    share: float | None = None  # that has been sent
    cause: str | None = None
    text: str = ""
    at: int | None = None  # when it last moved on, in Unix milliseconds


def folder_of(store: Path) -> Path:
    return store.with_name(store.name + "-updates")


def file_contents(update: Update, data: bytes) -> bytes:
    return msgspec.json.encode(_Head(1, update)) + b"\n" + data


def read_update(path: Path) -> Update | None:
    """None if there is none that this version can read."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        update = _head(file)
        # One that is cut short is offered as it is, so that its node refuses it and says so.
        left = path.stat().st_size - file.tell()
        return structs.replace(update, size=left) if left else None
    return None


def read_chunk(path: Path, update: Update, offset: int, size: int) -> bytes:
    """Empty past the end, or if the file is no longer that update's."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        if _head(file).id == update.id:
            file.seek(offset, 1)
            return file.read(size)
    return b""


def status_of(
    update: Update | None, health: Health | None, sent: int = 0, moved_at: float | None = None
) -> UpdateStatus | None:
    """None as well if the node has been flashed over USB since."""
    if update is None or health is None or health.flashed_ms is None:
        return None
    if health.flashed_ms > update.id:
        return None
    # An update's id is the time at which it was made.
    status = partial(UpdateStatus, update.id, at=max(update.id, millis(moved_at or 0)))
    if health.flashed_ms == update.id and health.trial:
        return status("trying", text="It has restarted with the update, and is trying it.")
    if health.flashed_ms == update.id:
        return status("done", text="It runs the update.")
    if health.failed and health.failed[0] == update.id:
        cause = health.failed[1][:400]
        text = f"The update failed, and it runs on as before: {cause.rstrip('.')}."
        return status("failed", cause=cause, text=text)
    if sent >= update.size:
        return status("trying", text="It has all of the update, and restarts to try it.")
    if sent:
        share = round(sent / update.size, 3)
        return status("sending", share, text=f"The update is being sent: {share:.0%} so far.")
    when = "at its next call" if health.batch_ms else "as soon as it asks"
    return status("waiting", text=f"An update is waiting, and it gets it {when}.", at=update.id)


def _head(file: BinaryIO) -> Update:
    return msgspec.json.decode(file.readline(MAX_HEAD_BYTES), type=_Head).update
