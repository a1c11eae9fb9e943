"""How anything beyond our own nodes plugs into the gateway."""

import math
from collections.abc import Iterable, Sequence

from motewise_sink.messages import AnswerMessage, Message


class Adapter:
    """Override what you need, and pass the object to `Gateway.attach`.

    Every method runs on the gateway's thread, must not block, and returns messages to publish.
    An adapter keeps the gateway to call `feed`, `set_offline`, `command` and `status` on it.
    """

    filters: Sequence[str] = ()
    # Whether the broker should keep messages while the sink is away. Only messages that carry
    # their own time can bear that; any other would be taken for the present.
    queued = False
    due = math.inf  # when `advance` is next called

    def connected(self, now: float) -> Iterable[Message]:
        """The sink has connected to the broker, for the first time or again."""
        return ()

    def receive(self, topic: str, payload: bytes, now: float, retained: bool) -> Iterable[Message]:
        """A message matched one of `filters`. Raise InputError to have it counted as malformed."""
        return ()

    def answered(self, zone: str, answer: AnswerMessage, now: float) -> Iterable[Message]:
        return ()

    def advance(self, now: float) -> Iterable[Message]:
        """`due` has come. Move it on."""
        return ()
