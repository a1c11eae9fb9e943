"""Places a node's frames on the sink's time line.

A frame's uptime is trusted and its wall clock is only a hint. For each boot we keep the offset from
uptime to our time. No frame arrives before it is sampled, so the quickest delivery bounds it.
"""

REMEMBERED_BOOTS = 8
STEADY_FRAMES = 4
STEADY_SPAN_S = 5.0
PACE_TOLERANCE = 0.1


class SourceClock:
    def __init__(self) -> None:
        self._offsets: dict[int, float] = {}
        self._run_least = 0.0
        self._start_run(None, 0.0, 0.0)

    def place(
        self, boot: int, up_s: float, hint_s: float | None, arrival_s: float, live: bool
    ) -> float:
        """The frame's event time; its bare uptime if nothing at all dates it."""
        offset = self._offsets.get(boot)
        if not live:
            at = up_s + offset if offset is not None else up_s if hint_s is None else hint_s
            return min(at, arrival_s)
        latest = arrival_s - up_s
        if offset is None:
            offset = latest if hint_s is None else hint_s - up_s
            if len(self._offsets) == REMEMBERED_BOOTS:
                del self._offsets[next(iter(self._offsets))]
        elif hint_s is not None and hint_s - up_s > offset:
            offset = hint_s - up_s
        offset = self._offsets[boot] = self._follow(boot, up_s, arrival_s, min(offset, latest))
        return up_s + offset

    def _follow(self, boot: int, up_s: float, arrival_s: float, offset: float) -> float:
        """Frames that lag yet keep pace show that a clock moved; a queue would drain faster."""
        if boot != self._run_boot or arrival_s < self._run_arrival:
            self._start_run(boot, up_s, arrival_s)
            return offset
        self._run_frames += 1
        self._run_least = min(self._run_least, arrival_s - up_s)
        span = arrival_s - self._run_arrival
        if self._run_frames >= STEADY_FRAMES and span >= STEADY_SPAN_S:
            if abs(up_s - self._run_up - span) <= PACE_TOLERANCE * span:
                offset = max(offset, self._run_least)
            self._start_run(boot, up_s, arrival_s)
        return offset

    def _start_run(self, boot: int | None, up_s: float, arrival_s: float) -> None:
        self._run_boot, self._run_up, self._run_arrival = boot, up_s, arrival_s
        self._run_frames = 1
        self._run_least = arrival_s - up_s
