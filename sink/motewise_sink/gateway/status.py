"""A snapshot of a running sink. It shares nothing that changes, and encodes as JSON."""

from msgspec import Struct

from motewise.stream.hints import HintStatus
from motewise.stream.results import Answer
from motewise_sink.edits.ledger import PastRename
from motewise_sink.gateway.alerts import Alert
from motewise_sink.labels.progress import Progress
from motewise_sink.messages import Health, Readings
from motewise_sink.store.updates import UpdateStatus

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


class SourceStatus(Struct):
    name: str
    kind: str  # node, relay or device
    state: str  # waiting (not heard yet), online, asleep, silent, offline or unreachable
    last_seen: float | None
    readings: Readings
    why: dict[str, str]  # the cause of each gap, where the node gave one
    frames: int  # since the start
    health: Health | None
    model_current: bool | None  # None: the sink has no model for it
    quality: dict[str, float] | None  # of the last quality window
    update: UpdateStatus | None = None  # the last that was left for a node
    units: dict[str, str] = {}  # by channel, where they are known
    on_change: bool = False  # it says nothing while its readings are steady
    health_at: float | None = None
    waiting: int | None = None  # frames that a node holds and the sink lacks, if that is known


class Trouble(Struct):
    source: str | None
    kind: str
    text: str
    since: int  # Unix milliseconds
    alert: bool  # it has lasted long enough to be one


class ZoneStatus(Struct):
    name: str
    classes: list[str]
    colours: dict[str, int]  # a slot for each class, which stays as others come and go
    answer: Answer | None
    sources: list[SourceStatus]
    alerts: list[Alert]
    troubles: list[Trouble]  # the worst first
    renames: list[PastRename]
    label: str | None  # the label that is running
    label_until: float | None
    model_version: int | None
    training: bool
    training_note: str
    learning: Progress
    hints: list[HintStatus]


class SiteStatus(Struct):
    name: str
    now: float
    started: float
    connected: bool
    clock_set: bool
    store_bytes: int
    counters: dict[str, int]
    alerts: list[Alert]  # of the sink itself
    zones: dict[str, ZoneStatus]
