"""Who is dead when, in the demo."""

import math
from collections.abc import Iterable
from itertools import cycle

from motewise_tools.simulation.fleet import Fleet
from motewise_tools.simulation.scene import Scene

STAGE_S = 2.0
REST_S = 6.0  # between rooms


class Switches:
    """Room by room, the nodes die one by one and come back, until a person takes over.

    `states` and `set` are the live page's, and safe on its threads.
    """

    def __init__(self, fleet: Fleet, scenes: Iterable[Scene]) -> None:
        self._fleet = fleet
        self._taken_over = False
        self._due = math.inf
        self._stages = cycle([stage for scene in scenes for stage in _stages(scene)])

    def states(self) -> dict[str, bool]:
        return {name: self._fleet.alive(name) for name in self._fleet.nodes}

    def set(self, name: str, alive: bool) -> None:
        self._fleet.switch(name, alive)
        self._taken_over = True

    def begin(self, now: float) -> None:
        if self._due == math.inf:
            self._due = now + STAGE_S

    def advance(self, now: float) -> None:
        if now >= self._due and not self._taken_over:
            name, alive, pause_s = next(self._stages)
            self._fleet.switch(name, alive)
            self._due = now + pause_s


def _stages(scene: Scene) -> list[tuple[str, bool, float]]:
    air, ceiling, mic = scene.channels
    deaths = [(name, False, STAGE_S) for name in (mic, ceiling, air)]
    return [*deaths, (ceiling, True, STAGE_S), (mic, True, STAGE_S), (air, True, REST_S)]
