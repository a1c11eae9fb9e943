"""What a node keeps through deep sleep, in the RTC's memory: a line of state, then frames."""

import json
from binascii import crc32

import machine

from motewise_node import packing
from motewise_node.store import FORMAT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

RTC_BYTES = 2048


def put(state: "dict[str, Any] | None", frames: "list[bytes]") -> bool:
    """Returns whether it fitted."""
    data = b"".join([json.dumps(state).encode()] + packing.pack(frames))
    data = _seal(data) + data
    if len(data) <= RTC_BYTES:
        machine.RTC().memory(data)
    return len(data) <= RTC_BYTES


def take() -> "tuple[dict[str, Any] | None, list[bytes]]":
    """The state, which can be taken once, so that no sequence number is ever used twice.

    The frames stay until the next `put`, in case the watchdog strikes before then.
    """
    memory = machine.RTC().memory()
    seal, data = memory[:9], memory[9:]
    if seal != _seal(data):
        return None, []
    lines = data.split(b"\n")
    unpack = packing.Unpacker().unpack
    frames = [frame for frame in map(unpack, lines[1:]) if frame]
    put(None, frames)
    return json.loads(lines[0]), frames


def _seal(data: bytes) -> bytes:
    return ("%d%08x" % (FORMAT, crc32(data))).encode()
