"""What the parts of one gateway share."""

from dataclasses import dataclass, field

from motewise_sink.config import Site
from motewise_sink.messages import Message
from motewise_sink.store import Store

DROPPED = ("malformed", "other_version", "oversized", "over_rate", "unknown_topic")
COUNTERS = (
    "frames",  # stored
    "backlog",  # of those, the ones that came too late for their answer
    "duplicates",
    "unstored",  # heard while the store could not be written; never confirmed
    "answers",
    "commands",
    "commits",
    "trainings",
    *DROPPED,
    "errors",
)


@dataclass
class Context:
    site: Site
    store: Store
    clock_set: bool = True
    backlog_waits: bool = False  # a node is catching up, and sends more only once confirmed
    out: list[Message] = field(default_factory=list)
    counters: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTERS, 0))
