"""Evens out bursts between a lower and an upper rate. Surplus is delayed, never dropped."""


class Smoother:
    """Counts rows: those offered always equal those released plus those `waiting`."""

    def __init__(self, lower: int, upper: int) -> None:
        self.lower, self.upper = lower, upper
        self.waiting = 0

    def release(self, arrived: int) -> int:
        """How many rows go on in a step in which `arrived` came in."""
        self.waiting += arrived
        released = min(self.waiting, self.upper, max(arrived, self.lower))
        self.waiting -= released
        return released
