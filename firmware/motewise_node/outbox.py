"""Frames that the sink has not confirmed: the newest in RAM, the rest in the spool.

While the sink keeps up, no frame reaches flash. A frame is sent again when the sink has confirmed
others since, so a sink that is down is not flooded through the broker's queue.
"""

from motewise.core.frames import identify
from motewise_node.spool import Spool
from motewise_node.store import Store

RESEND_MS = 5000


class Entry:
    def __init__(self, frame: bytes, boot: int, seq: int, up_ms: int) -> None:
        self.frame = frame
        self.boot = boot
        self.seq = seq
        self.up_ms = up_ms
        self.sent_ms: int | None = None


class Outbox:
    """RAM holds up to `ram_frames` frames, none older than `ram_ms` when the next is added.

    `window` bounds the backlog frames that are on their way at one time.
    """

    def __init__(
        self, store: Store, ram_frames: int = 256, ram_ms: int = 1 << 50, window: int = 64
    ) -> None:
        self.spool = Spool(store)
        self.recent: list[Entry] = []
        self._loaded: list[Entry] = []  # read from the spool's oldest file
        self._ram_frames = ram_frames
        self._ram_ms = ram_ms
        self._window = window

    def __len__(self) -> int:
        return len(self.recent) + len(self._loaded) + self.spool.unread()

    def add(self, entry: Entry) -> None:
        recent = self.recent
        if recent and (
            len(recent) >= self._ram_frames or entry.up_ms - recent[0].up_ms >= self._ram_ms
        ):
            self.spill()
        self.recent.append(entry)

    def spill(self) -> None:
        """Move what is in RAM to flash, giving up the oldest frames if there is no room."""
        if not self.recent:
            return
        while self.spool.is_full():
            unconfirmed = [(entry.boot, entry.seq) for entry in self._loaded]
            self._loaded = []
            self.spool.give_up_oldest(unconfirmed)
        self.spool.write([entry.frame for entry in self.recent])
        self.recent = []

    def confirm(self, boot: int, first: int, last: int) -> None:
        self.recent = _without(self.recent, boot, first, last)
        self._loaded = _without(self._loaded, boot, first, last)

    def forget_sending(self) -> None:
        for entry in self.recent + self._loaded:
            entry.sent_ms = None

    def backlog(self, heard_ms: int) -> "list[Entry]":
        """What to send now, given that the sink last confirmed something at `heard_ms`."""
        self._load()
        overdue_ms = heard_ms - RESEND_MS
        return [
            entry
            for entry in self._loaded + self.recent[: self._window - len(self._loaded)]
            if entry.sent_ms is None or entry.sent_ms <= overdue_ms
        ]

    def _load(self) -> None:
        while self.spool.has_files() and len(self._loaded) <= self._window // 2:
            frames = self.spool.read(self._window - len(self._loaded))
            self._loaded += [Entry(frame, *identify(frame)) for frame in frames]
            if self._loaded:
                return
            self.spool.remove_oldest()


def _without(entries: "list[Entry]", boot: int, first: int, last: int) -> "list[Entry]":
    return [entry for entry in entries if not (first <= entry.seq <= last and entry.boot == boot)]
