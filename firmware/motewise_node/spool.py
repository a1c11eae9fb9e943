"""The part of the outbox that is in flash: a queue of files, read from the oldest.

A file is named for the place in the queue of its first frame, so the names tell how many frames
wait. Files are appended to and deleted, never rewritten.
"""

from motewise.core.frames import identify
from motewise_node import packing
from motewise_node.store import Store

FILE_BYTES = 14 * 1024  # a file takes no further batch once it is this long
RESERVE_BYTES = 192 * 1024  # stays free, for a new model and new firmware
MAX_LOST_RANGES = 32
_PREFIX = "outbox-"


class Spool:
    def __init__(self, store: Store) -> None:
        self._store = store
        floor, self.dropped, self.lost = store.load("lost", (0, 0, []))
        names = [name for name in store.names() if name.startswith(_PREFIX)]
        self._files = sorted(int(name[len(_PREFIX) :]) for name in names)
        self._rewind()
        while self._files and self._files[0] < floor:  # given up just before a power cut
            self.remove_oldest()
        self._end = floor
        if self._files:
            with store.open(_name(self._files[-1])) as file:
                self._end = self._files[-1] + sum(map(packing.holds_frame, file))

    def unread(self) -> int:
        return max(0, self._end - self._files[0] - self._taken) if self._files else 0

    def is_full(self) -> bool:
        """Whether the oldest file must go before a batch is written."""
        return bool(self._files and self._needs_file() and self._store.free_bytes() < RESERVE_BYTES)

    def write(self, frames: "list[bytes]") -> None:
        fresh = self._needs_file()
        try:
            self._store.append(_name(self._end if fresh else self._files[-1]), packing.pack(frames))
        except OSError:
            self.note_lost([identify(frame)[:2] for frame in frames])
            return
        if fresh:
            self._files.append(self._end)
        self._end += len(frames)

    def read(self, count: int) -> "list[bytes]":
        """The next frames of the oldest file; none once it has been read through."""
        frames: list[bytes] = []
        with self._store.open(_name(self._files[0])) as file:
            file.seek(self._offset)
            while len(frames) < count:
                line = file.readline()
                if not line:
                    break
                self._offset += len(line)
                frame = self._unpacker.unpack(line)
                if frame:
                    frames.append(frame)
                if packing.holds_frame(line):
                    self._taken += 1
                    self.dropped += frame is None
        return frames

    def has_files(self) -> bool:
        return bool(self._files)

    def remove_oldest(self) -> None:
        self._store.remove(_name(self._files.pop(0)))
        self._rewind()

    def give_up_oldest(self, unconfirmed: "list[tuple[int, int]]") -> None:
        """Drop the oldest file. `unconfirmed` names those of its frames that were read already."""
        self.note_lost(unconfirmed)
        while frames := self.read(8):
            self.note_lost([identify(frame)[:2] for frame in frames])
        floor = self._files[1] if len(self._files) > 1 else self._end
        self._store.save("lost", [floor, self.dropped, self.lost])
        self.remove_oldest()

    def note_lost(self, frames: "list[tuple[int, int]]") -> None:
        self.dropped += len(frames)
        for boot, seq in frames:
            if self.lost and self.lost[-1][0] == boot and self.lost[-1][2] == seq - 1:
                self.lost[-1][2] = seq
            else:
                self.lost = self.lost[1 - MAX_LOST_RANGES :] + [[boot, seq, seq]]

    def _needs_file(self) -> bool:
        return not self._files or self._store.size(_name(self._files[-1])) >= FILE_BYTES

    def _rewind(self) -> None:
        self._offset = self._taken = 0
        self._unpacker = packing.Unpacker()


def _name(place: int) -> str:
    return _PREFIX + str(place)
