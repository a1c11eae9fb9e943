"""Frames as short, checked lines, for flash and for the memory that survives deep sleep.

A batch opens with a line of every quoted word in its frames. Each frame then takes one line, with
a number in place of each word, so that long channel names cost next to nothing.
"""

from binascii import crc32

_QUOTE = b'"'
_CHECK_LENGTH = 8


def pack(frames: "list[bytes]") -> "list[bytes]":
    words = [b""]
    lines = []
    for frame in frames:
        pieces = frame.split(_QUOTE)
        for at in range(1, len(pieces), 2):
            if pieces[at] not in words:
                words.append(pieces[at])
            pieces[at] = str(words.index(pieces[at])).encode()
        lines.append(_check(frame) + _QUOTE.join(pieces) + b"\n")
    # The first line end keeps this batch apart from one that was cut short.
    return [b"\n" + _QUOTE.join(words) + b"\n"] + lines


def holds_frame(line: bytes) -> bool:
    return len(line) > 1 and not line.startswith(_QUOTE)


class Unpacker:
    """Takes the lines of batches in order."""

    def __init__(self) -> None:
        self._words: list[bytes] = []

    def unpack(self, line: bytes) -> "bytes | None":
        """The line's frame, or None if it holds none or is damaged."""
        line = line.rstrip(b"\n")
        if line.startswith(_QUOTE):
            self._words = line.split(_QUOTE)
            return None
        pieces = line[_CHECK_LENGTH:].split(_QUOTE)
        try:
            for at in range(1, len(pieces), 2):
                pieces[at] = self._words[int(pieces[at])]
        except (ValueError, IndexError):
            return None
        frame = _QUOTE.join(pieces)
        return frame if _check(frame) == line[:_CHECK_LENGTH] else None


def _check(frame: bytes) -> bytes:
    return ("%08x" % crc32(frame)).encode()
