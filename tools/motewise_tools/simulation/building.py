"""A building whose rooms are in use round the clock.

No one sensor tells the whole story. Light and motion show at once that somebody is there, but
hardly how many. Sound shows talk, and the corridor too. The air counts heads, but late.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from random import Random

from motewise_tools.simulation.scene import Moment, Scene

CLASSES = ("empty", "working", "meeting")
ROOMS = ("office", "lab")
KINDS = {
    "air": ["co2", "temperature", "humidity"],
    "ceiling": ["light", "motion"],
    "mic": ["sound"],
}
STEP_S = 120.0
DAY_S = 86400
FIRST_HOUR = 6
STAY_S = (1800, 5400)
TOUR_STEPS = 10
FULL_ROOM = 7  # people
OUTDOOR_PPM = 420
PPM_A_PERSON = 100  # 5 mL/s each, into 60 m³ of air that is changed three times an hour
AIR_LAG_S, WARMTH_LAG_S, WEATHER_LAG_S = 1200, 2400, 5400
LAMP_TIMER_S = 240
NOISE = {"co2": 12, "temperature": 0.05, "humidity": 0.4, "light": 6, "motion": 0, "sound": 1}


def building(
    nodes: int = 6, seed: int = 0, step_s: float = STEP_S, tour: bool = False
) -> list[Scene]:
    """Rooms of three nodes each. `step_s` of the building's time pass between moments."""
    scenes = []
    for number, first in enumerate(range(0, nodes, len(KINDS))):
        name = ROOMS[number] if number < len(ROOMS) else f"room{number + 1}"
        names = [f"{name}-{kind}" for kind in KINDS][: nodes - first]
        scenes.append(room(name, names, CLASSES, seed, step_s, tour))
    return scenes


def room(
    zone: str,
    nodes: Sequence[str],
    classes: Sequence[str] = CLASSES,
    seed: int = 0,
    step_s: float = STEP_S,
    tour: bool = False,
) -> Scene:
    """The first class is the empty room, and each further one is busier.

    Nodes take the kinds of sensor in turn. Fewer than three share all the kinds among them.
    A `tour` keeps the first stay in each class short, so that a new sink soon has labels of all.
    """
    channels: dict[str, list[str]] = {node: [] for node in nodes}
    for _, node, kind in zip(
        range(max(len(nodes), len(KINDS))), cycle(nodes), cycle(KINDS), strict=False
    ):
        channels[node] += KINDS[kind]
    moments = _moments(channels, classes, Random(f"{seed} room {zone}"), step_s, tour)
    return Scene(zone, list(classes), channels, moments)


def _moments(
    channels: dict[str, list[str]], classes: Sequence[str], rng: Random, step_s: float, tour: bool
) -> Iterator[Moment]:
    physics = _Physics(rng, step_s)
    for stay, level in enumerate(_levels(len(classes), rng)):
        bustle = level / max(len(classes) - 1, 1)
        people = level and max(1, round(FULL_ROOM * bustle**2 * rng.uniform(0.7, 1.3)))
        steps = math.ceil(rng.uniform(*STAY_S) / step_s)
        for _ in range(TOUR_STEPS if tour and stay < len(classes) else steps):
            values = physics.step(people, talk=0.9 * bustle**4)
            readings: dict[str, list[float | None]] = {
                node: [round(max(0, rng.gauss(values[name], NOISE[name])), 2) for name in names]
                for node, names in channels.items()
            }
            yield Moment(readings, classes[level])


def _levels(count: int, rng: Random) -> Iterator[int]:
    """Every class once, in a random order, again and again."""
    while True:
        yield from rng.sample(range(count), count)


class _Physics:
    def __init__(self, rng: Random, step_s: float) -> None:
        self._rng, self._step_s = rng, step_s
        self._clock_s = FIRST_HOUR * 3600.0
        self._window_lux = rng.uniform(120, 280)
        self._clouds = self._lamp_s = 0.0
        self._co2, self._temperature, self._humidity = float(OUTDOOR_PPM), 20.0, 40.0

    def step(self, people: int, talk: float) -> dict[str, float]:
        """`talk` is the chance that somebody speaks."""
        self._clock_s += self._step_s
        kept = math.exp(-self._step_s / WEATHER_LAG_S)
        self._clouds = kept * self._clouds + self._rng.gauss(0, math.sqrt(1 - kept**2))
        height = max(0.0, -math.cos(2 * math.pi * self._clock_s / DAY_S))
        sun = height / (1 + math.exp(self._clouds))
        self._lamp_s = LAMP_TIMER_S if people else self._lamp_s - self._step_s
        return self._air(people, sun) | {
            "light": self._window_lux * sun + (380 if self._lamp_s > 0 else 2),
            "motion": float(self._rng.random() < (0.95 - 0.3 / people if people else 0.02)),
            "sound": self._sound_db(people, talk),
        }

    def _air(self, people: int, sun: float) -> dict[str, float]:
        air, warmth = (-math.expm1(-self._step_s / lag) for lag in (AIR_LAG_S, WARMTH_LAG_S))
        self._co2 += air * (OUTDOOR_PPM + PPM_A_PERSON * people - self._co2)
        self._humidity += air * (40 + 0.8 * people + 1.5 * self._clouds - self._humidity)
        self._temperature += warmth * (20 + 0.3 * people + 1.5 * sun - self._temperature)
        return {"co2": self._co2, "temperature": self._temperature, "humidity": self._humidity}

    def _sound_db(self, people: int, talk: float) -> float:
        rng = self._rng
        levels = [33.0] + [rng.gauss(30, 3) for _ in range(people)]
        if rng.random() < talk:
            levels.append(rng.gauss(57, 3))
        if rng.random() < 0.1:  # the corridor
            levels.append(rng.gauss(42, 4))
        return 10 * math.log10(sum(10 ** (level / 10) for level in levels))
