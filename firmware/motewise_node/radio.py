"""When a node on a battery should spend energy on its radio."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHANGE = 0.3  # the share of the mass that must have moved
FIRST_RETRY_MS = 60_000


class Radio:
    """Is due for a batch, or when the belief is no longer the one that the sink holds."""

    def __init__(self, batch_ms: int, state: "list[Any] | None" = None) -> None:
        self._batch_ms = batch_ms
        self._told: list[float] | None = state[0] if state else None
        self._due_ms: int = state[1] if state else 0
        self._retry_ms: int = state[2] if state else 0

    def state(self) -> "list[Any]":
        return [self._told, self._due_ms, self._retry_ms]

    def is_due(self, mass: "list[float] | None", up_ms: int) -> bool:
        if up_ms >= self._due_ms:
            return True
        if self._retry_ms or mass is None:
            return False
        if self._told is None or len(self._told) != len(mass):
            return True
        return sum(abs(now - told) for now, told in zip(mass, self._told)) / 2 > CHANGE

    def succeeded(self, mass: "list[float] | None", up_ms: int) -> None:
        self._told = mass and [round(share, 3) for share in mass]
        self._due_ms, self._retry_ms = up_ms + self._batch_ms, 0

    def failed(self, up_ms: int) -> None:
        self._retry_ms = min(2 * self._retry_ms or FIRST_RETRY_MS, self._batch_ms)
        self._due_ms = up_ms + self._retry_ms
